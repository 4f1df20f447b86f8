"""The files that arrived, and that a run could not use. The latest run's are kept where a monitor finds them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from components.workspace.folders import Workspace, unused_files_in
from serving.files import DamagedFileError, Place, read_json, remove, write_json

_MOST_NAMED = 3


@dataclass(frozen=True)
class UnusedFile:
    file: str
    reason: str  # It names the file, the cause and the fix.


def summary_of(files: Sequence[UnusedFile]) -> str:
    """Returns one sentence that names the files, or "" if there are none."""
    names = [PurePosixPath(unused.file).name for unused in files[:_MOST_NAMED]] + ["others"] * (
        len(files) > _MOST_NAMED
    )
    return f"{len(files):,} file(s) could not be used: {', '.join(names)}." if files else ""


def note_unused_files(workspace: Workspace, files: list[UnusedFile]) -> None:
    path = unused_files_in(workspace.root, workspace.name)
    write_json(path, files) if files else remove(path)


def latest_unused_files(root: Place, name: str) -> list[UnusedFile]:
    """Returns those of the latest run of a name in the workspace at `root`."""
    try:
        return read_json(unused_files_in(root, name), list[UnusedFile])
    except (DamagedFileError, PermissionError):  # A server may be allowed to read only the versions.
        return []
