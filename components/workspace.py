"""Where one name's state lives. Nothing stored depends on where the workspace is, so it can be moved."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import filelock

from components.settings import Job
from model.errors import InputError
from serving.stored import write_json
from serving.version import VersionFolder, versions_in

FORMAT_VERSION = 1


class Workspace:
    def __init__(self, job: Job) -> None:
        self.root = job.workspace
        self.name = job.name
        self.serving = self.root / "serving" / job.name
        self.state = self.root / "state" / job.name
        self.records = self.state / "runs"
        self.logs = self.state / "logs"
        self.artifacts = self.state / "artifacts"
        self.metadata = self.state / "metadata.sqlite"
        self.downloads = self.state / "downloads"
        self.surveys = self.state / "surveys"
        self.pairs = self.state / "pairs"
        self.tokens = self.state / "tokens"
        self.ledger = self.state / "ledger.parquet"
        self.current_pairs = self.state / "current_pairs.npy"
        self._marker = self.root / "workspace.json"
        if self._marker.is_file():
            found = json.loads(self._marker.read_bytes())["format_version"]
            if found > FORMAT_VERSION:
                raise InputError(
                    f"The workspace {self.root} has format {found}, and this transloom reads {FORMAT_VERSION}. "
                    "Upgrade transloom."
                )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Excludes other writers of this name. The system drops the lock when its process dies."""
        try:
            self.state.mkdir(parents=True, exist_ok=True)
            if not self._marker.exists():
                write_json(self._marker, {"format_version": FORMAT_VERSION})
            held = filelock.FileLock(self.state / "lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"Another command is at work on {self.name} in {self.root}. Wait for it.") from None
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise InputError(f"{self.root}: {error.strerror}. Set `workspace` to a writable folder.") from error
        with held:
            yield

    def served_version(self) -> int | None:
        return max(versions_in(self.serving), default=None)

    def version(self, number: int) -> VersionFolder:
        return VersionFolder(self.serving / str(number))
