"""Corrections and removals that are served before a version has them. Imports no TensorFlow."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from serving.version import VersionFolder


class Correction(NamedTuple):
    """An approved translation that overrules every other one of its source in the same sense."""

    source: str
    target: str
    context: str = ""
    plural_form: str = ""


class Lacking(NamedTuple):
    """How one version differs from what its project has stored."""

    corrections: Sequence[Correction] = ()  # Oldest first, and none that is held or removed.
    removed: Sequence[int] = ()  # The entries of its memory that must no longer answer.


class Contents(NamedTuple):
    """What a version was made from, as the hashes of pairs."""

    entries: np.ndarray  # uint64 [entries]
    stored: np.ndarray  # uint64 [lines]: the project's stored corrections at that time


class ProjectCorrections(Protocol):
    """The corrections and removals in the files of one model's project. Any thread may call it."""

    def store(self, corrections: Sequence[Correction] = (), removals: Sequence[tuple[str, str]] = ()) -> list[str]:
        """Stores them for good, and returns why each correction is held, or "". Raises `InputError` for a bad one."""

    def stamp(self) -> Hashable:
        """Returns a value that changes whenever the files do."""

    def contents_of(self, version: VersionFolder) -> Contents: ...

    def lacking_in(self, contents: Contents) -> Lacking: ...

    def publishing_command(self) -> list[str]:
        """Returns the command that publishes what is stored as a version."""
