"""What a version says about the corrections that are stored in its project."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from components.tables import no_hashes, read_arrays, write_arrays
from components.workspace.folders import Workspace
from serving.files import DamagedFileError, Place, remove
from serving.version import VersionFolder


@dataclass(frozen=True)
class Stamp:
    """An amendment is a version that only corrections and removals have made. It belongs to no run, and has no record.

    The amendments of a version follow it without a gap, so any number between the two is an amendment too.
    """

    stored: np.ndarray = field(default_factory=no_hashes)  # The pair of each stored correction that it was made from.
    amends: int = 0  # If it is an amendment, the last version that has a record.

    @classmethod
    def of(cls, version: VersionFolder | None) -> Self:
        if not version or not _path(version).exists():
            return cls()
        arrays = read_arrays(_path(version))
        return cls(arrays["stored"], int(arrays["amends"]))

    def write(self, version: VersionFolder) -> None:
        if self.amends or len(self.stored):
            write_arrays(_path(version), {"stored": self.stored, "amends": np.array(self.amends)})
        else:
            remove(_path(version))


def recorded_version(workspace: Workspace, number: int) -> int:
    """Returns the version that this one amends, or else itself."""
    with suppress(DamagedFileError):  # `history` and `rollback` must work on a damaged version too.
        return Stamp.of(workspace.version(number)).amends or number
    return number


def only_amended(workspace: Workspace, earlier: int | None, later: int | None) -> bool:
    """Whether the later version is the earlier one, but for corrections and removals that no run has published."""
    if earlier == later or earlier is None or later is None:
        return earlier == later
    return recorded_version(workspace, later) <= earlier < later


def _path(version: VersionFolder) -> Place:
    return version.assets / "stored_corrections.npz"
