"""Where one name's state lives. Nothing that a run needs depends on where the workspace is, so it can be moved."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from components.settings import Job
from model.errors import InputError
from serving.files import place, write_json
from serving.version import VersionFolder, versions_in

FORMAT_VERSION = 1


class Workspace:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.name = job.name
        self.root = place(job.workspace)
        self.serving = self.root / "serving" / job.name
        self.state = self.root / "state" / job.name

        # What cannot be made again.
        self.records = self.state / "runs"
        self.candidates = self.state / "candidates"
        self.ledger = self.state / "ledger.parquet"
        self.intent = self.state / "publishing.json"
        # For people, and for as many runs as `keep.runs` says.
        self.dropped = self.state / "dropped"
        self.reports = self.state / "reports"
        # What the latest run found.
        self.current_inputs = self.state / "current_inputs.json"
        self.current_pairs = self.state / "current_pairs.npz"
        self.selected_pairs = self.state / "selected_pairs.npz"
        self.latest_attempt = self.state / "latest_attempt.json"
        # Caches.
        self.downloads = self.state / "downloads"
        self.snapshots = self.state / "snapshots"
        self.surveys = self.state / "surveys"
        self.pairs = self.state / "pairs"
        self.tokens = self.state / "tokens"
        self.checkpoints = self.state / "checkpoints"

        # A lock, a log and SQLite need a real file system. TFX itself can reach only that and gs://.
        self.on_this_machine = self.state if isinstance(self.state, Path) else _cache_folder(str(self.state))
        self.logs = self.on_this_machine / "logs"
        self.curves = self.on_this_machine / "curves"
        self.metadata = self.on_this_machine / "metadata.sqlite"
        self.artifacts = (self.state if job.workspace.startswith("gs://") else self.on_this_machine) / "artifacts"

        self._marker = self.root / "workspace.json"
        if self._marker.is_file():
            found = json.loads(self._marker.read_bytes())["format_version"]
            if found > FORMAT_VERSION:
                raise InputError(
                    f"The workspace {self.root} has format {found}, and this transloom reads {FORMAT_VERSION}. "
                    "Upgrade transloom."
                )

    def create(self) -> None:
        if not self._marker.exists():
            write_json(self._marker, {"format_version": FORMAT_VERSION})

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Excludes other writers of this name on this machine. The system drops the lock when its process dies."""
        try:
            self.on_this_machine.mkdir(parents=True, exist_ok=True)
            self.create()
            held = filelock.FileLock(self.on_this_machine / "lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"Another command is at work on {self.name} in {self.root}. Wait for it.") from None
        except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
            raise InputError(f"{self.root}: cannot be written ({error}). Set `workspace` to another place.") from error
        with held:
            yield

    def served_version(self) -> int | None:
        return max(versions_in(self.serving), default=None)

    def version(self, number: int) -> VersionFolder:
        return VersionFolder(self.serving / str(number))


def _cache_folder(uri: str) -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return caches / "transloom" / hashlib.sha256(uri.encode()).hexdigest()[:16]
