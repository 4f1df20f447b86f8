"""The lease that keeps other writers off a name where a file lock cannot: between machines, and between tasks.

Leases are numbered files, and the highest number counts. Taking one means creating the next number with a conditional
write, so only one of two machines succeeds.
"""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from model.errors import InputError
from serving.files import DamagedFileError, Place, children, create_exclusively, read_json, remove, to_json, write_json

COMMAND_TERM = timedelta(minutes=10)
RUN_TERM = timedelta(hours=24)  # A task may wait for hours in a queue, and nothing renews the lease meanwhile.
RENEWAL_SECONDS = 60


@dataclass(frozen=True)
class Lease:
    """Who may write to a name's state, and until when."""

    holder: str  # The attempt, for an orchestrator's run.
    expires: datetime
    orchestrator: str | None = None
    machine: str | None = None  # Of a command.

    def renewed(self) -> "Lease":
        return replace(self, expires=datetime.now(UTC) + (RUN_TERM if self.orchestrator else COMMAND_TERM))


def of_a_command(machine: str) -> Lease:
    return Lease(uuid.uuid4().hex[:12], datetime.now(UTC), machine=machine).renewed()


def of_a_run(attempt: str, orchestrator: str) -> Lease:
    return Lease(attempt, datetime.now(UTC), orchestrator).renewed()


@dataclass(frozen=True)
class Held:
    """A lease that this process has, and its file."""

    path: Place
    lease: Lease

    @contextmanager
    def renewing(self) -> Iterator[None]:
        """Keeps the lease from expiring while the block runs."""
        done = threading.Event()

        def renew() -> None:
            while not done.wait(RENEWAL_SECONDS):
                with suppress(Exception):  # The store may answer next time, and the term allows for several misses.
                    self._rewrite(self.lease.renewed())

        thread = threading.Thread(target=renew, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def release(self) -> None:
        """Marks the lease as expired. Its file stays, so that its number is not taken again."""
        with suppress(Exception):  # It expires by itself, and this must not hide the error that ended the work.
            self._rewrite(replace(self.lease, expires=datetime.fromtimestamp(0, UTC)))

    def _rewrite(self, lease: Lease) -> None:
        """Leaves the file alone if someone has broken this lease, and perhaps taken another, in the meantime."""
        if read_json(self.path, Lease).holder == lease.holder:
            write_json(self.path, lease)


def current(folder: Place) -> Held | None:
    """Returns the lease that is in force, whoever has it."""
    return _in_force(_files(folder))


def require_free(folder: Place) -> None:
    """Raises `InputError` if a lease is in force."""
    if held := current(folder):
        raise _taken(held)


def acquire(folder: Place, wanted: Lease, machine: str, succeeds: str | None = None) -> Held:
    """Takes the lease, or renews it if its holder has it already. The caller must hold the file lock of `machine`.

    succeeds: an orchestrator that has started a new run, and so has given up any earlier one.
    """
    earlier = _files(folder)
    if held := _in_force(earlier):
        if held.lease.holder == wanted.holder:
            write_json(held.path, wanted)
            return Held(held.path, wanted)
        is_dead = held.lease.machine == machine  # If it were alive, it would have the file lock.
        if not is_dead and not (succeeds and held.lease.orchestrator == succeeds):
            raise _taken(held)
    path = folder / f"{int(earlier[-1].stem) + 1 if earlier else 1:09d}.json"
    if not create_exclusively(path, to_json(wanted)) or _files(folder)[-1] != path:
        if (held := current(folder)) and held.lease.holder == wanted.holder:  # Another task of the same run was first.
            return held
        raise InputError(f"Another command has just begun work in {folder.parent}. Wait for it.")
    for file in earlier:
        remove(file)
    return Held(path, wanted)


def _files(folder: Place) -> list[Place]:
    return [file for file in children(folder) if file.suffix == ".json" and file.stem.isdecimal()]


def _in_force(files: list[Place]) -> Held | None:
    with suppress(DamagedFileError):  # A damaged lease counts as none.
        if files and (lease := read_json(files[-1], Lease)).expires > datetime.now(UTC):
            return Held(files[-1], lease)
    return None


def _taken(held: Held) -> InputError:
    lease = held.lease
    host = (lease.machine or "").partition(":")[0]
    who = f"The {lease.orchestrator} run {lease.holder}" if lease.orchestrator else f"Another command, on {host},"
    return InputError(
        f"{who} is at work on {held.path.parent.parent.name}. Wait for it. If it was stopped, its lease ends by itself "
        f"at {lease.expires:%Y-%m-%d %H:%M} UTC, or at once if you delete {held.path}."
    )
