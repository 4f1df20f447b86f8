"""Where one name's state lives. Nothing that a run needs depends on where the workspace is, so it can be moved."""

import json
import socket
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import filelock

from components.settings import Job
from components.workspace import lease
from components.workspace.own_places import cache_folder
from components.workspace.privacy import close_once
from model.errors import InputError
from serving.files import Place, create_exclusively, make_private_folder, place, reading, write_json
from serving.version import VersionFolder, versions_in

FORMAT_VERSION = 1


class Workspace:
    """The paths and the locks of one name's state in a workspace."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.name = job.name
        self.root = place(job.workspace)
        self.serving = self.root / "serving" / job.name
        self.state = self.root / "state" / job.name
        self.suggestions = suggestions_in(self.root, job.name)

        # What cannot be made again.
        self.records = self.state / "runs"
        self.candidates = self.state / "candidates"
        self.ledger = self.state / "ledger.parquet"
        self.kept_breaches = self.state / "kept_breaches.json"
        # The pretrained models, which can be fetched again as long as their publishers keep them.
        self.pretrained = self.state / "pretrained"
        self.pretrained_choice = self.state / "pretrained.json"
        # What a command or a run that is under way has claimed.
        self.intent = self.state / "publishing.json"
        self.staged = self.state / "staged"
        self.leases = self.state / "leases"
        self.footing = self.state / "footing.json"
        # For people, and for as many runs as `keep.runs` says.
        self.dropped = self.state / "dropped"
        self.reports = self.state / "reports"
        # What the latest run found.
        self.current_inputs = self.state / "current_inputs.json"
        self.current_pairs = self.state / "current_pairs.npz"
        self.held = self.state / "held.json"
        self.selected_pairs = self.state / "selected_pairs.npz"
        self.current_second_models = self.state / "current_second_models.json"
        self.latest_attempt = self.state / "latest_attempt.json"
        self.invocation = self.state / "invocation.json"
        # Kubeflow's artifacts, and which of its runs is in progress.
        self.kubeflow = self.state / "kubeflow"
        self.kubeflow_run = self.state / "kubeflow_run.json"
        # Caches.
        self.run_index = self.state / "run_index.json"
        self.downloads = self.state / "downloads"
        self.snapshots = self.state / "snapshots"
        self.file_hashes = self.state / "surveys"
        self.pairs = self.state / "pairs"
        self.tokens = self.state / "tokens"
        self.translations = self.state / "translations"
        self.graphs = self.state / "graphs"
        self.texts = self.state / "texts"
        self.second_models = self.state / "second_models"
        self.second_checkpoints = self.state / "second_checkpoints"
        self.checkpoints = self.state / "checkpoints"

        # A lock, a log and SQLite need a real file system. TFX itself can reach only that and gs://.
        self.on_this_machine = self.state if isinstance(self.state, Path) else cache_folder(str(self.state))
        self.logs = self.on_this_machine / "logs"
        self.curves = self.on_this_machine / "curves"
        self.metadata = self.on_this_machine / "metadata.sqlite"
        self.artifacts = (self.state if job.workspace.startswith("gs://") else self.on_this_machine) / "artifacts"

        self._marker = self.root / "workspace.json"
        if self._marker.is_file():
            with reading(self._marker, "Delete it. The next run writes it again."):
                found = json.loads(self._marker.read_bytes())["format_version"]
            if found > FORMAT_VERSION:
                raise InputError(
                    f"The workspace {self.root} has format {found}, and this transloom reads {FORMAT_VERSION}. "
                    "Upgrade transloom."
                )

    def create(self) -> None:
        make_private_folder(self.root)
        if isinstance(self.root, Path):
            close_once(self.root)
        else:
            make_private_folder(self.on_this_machine)
        if not self._marker.exists():
            write_json(self._marker, {"format_version": FORMAT_VERSION})

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Excludes every other writer of this name, and refuses while an orchestrator's run is under way."""
        with self.running(), self.publishing():
            yield

    @contextmanager
    def running(self) -> Iterator[None]:
        """Does the same as `locked`, but lets corrections be published meanwhile."""
        with self._file_lock():
            if isinstance(self.state, Path):  # Whoever can reach a disk can see its lock, so it needs no lease.
                lease.require_free(self.leases)
                yield
                return
            held = lease.acquire(self.leases, lease.of_a_command(self._machine), self._machine)
            try:
                with held.renewing():
                    yield
            finally:
                held.release()

    def publishing(self) -> AbstractContextManager:
        """Waits until no other process on this machine plans, publishes or prunes. A thread may hold it repeatedly."""
        return self._short_lock("publishing.lock")

    def storing(self) -> AbstractContextManager:
        """Waits until no one else writes the project's corrections and removals."""
        return self._short_lock("storing.lock")

    def _short_lock(self, name: str) -> filelock.BaseFileLock:
        if not self.on_this_machine.is_dir():
            self.create()
        return filelock.FileLock(self.on_this_machine / name, is_singleton=True)

    def lease_for_run(self, attempt: str, orchestrator: str, starts_run: bool) -> lease.Held:
        """Takes or renews the lease that an orchestrator's run keeps from its first task to its last."""
        with self._file_lock(seconds=10):  # Another task of the run may be doing the same.
            wanted = lease.of_a_run(attempt, orchestrator)
            return lease.acquire(self.leases, wanted, self._machine, succeeds=orchestrator if starts_run else None)

    def end_lease_of_run(self, orchestrator: str, attempt: str | None = None) -> None:
        """Releases the lease if that run has it. Without an attempt, any run of the orchestrator counts."""
        held = lease.current(self.leases)
        if held and held.lease.orchestrator == orchestrator and attempt in (None, held.lease.holder):
            held.release()

    @property
    def _machine(self) -> str:
        """A name that is the same for all the processes that share the file lock."""
        token = self.on_this_machine / "machine"  # Containers and cloned machines may share a host name.
        create_exclusively(token, uuid.uuid4().hex.encode())
        return f"{socket.gethostname()}:{token.read_text(errors='replace')}"

    @contextmanager
    def _file_lock(self, seconds: float = 0) -> Iterator[None]:
        """Holds the lock of this machine, waiting up to `seconds` for it. The system drops it if the process dies."""
        try:
            self.create()
            self.on_this_machine.mkdir(parents=True, exist_ok=True)
            held = filelock.FileLock(self.on_this_machine / "lock").acquire(seconds)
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


def suggestions_in(root: Place, name: str) -> Place:
    """Returns the file to which a server appends people's suggestions. It is the user's, and no command prunes it."""
    return root / "suggestions" / f"{name}.jsonl"


def sent_glossaries_in(root: Place) -> Place:
    """Returns the folder for the glossaries that a server's clients send. They belong to keys, and to no one name."""
    return root / "state" / "_glossaries"


def unused_files_in(root: Place, name: str) -> Place:
    """Returns the list of the files that a name's latest run could not use. It exists only if there are any."""
    return root / "state" / name / "unused_files.json"
