"""The pairs that wait for a reviewer, and are neither served nor trained on until then."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from components.corpus.hashing import is_among, pair_hash
from components.corpus.readers import Pair
from components.tables import no_hashes, read_arrays, write_arrays
from components.workspace.folders import Workspace
from serving.files import DamagedFileError, Place, read_json, remove, write_json


@dataclass(frozen=True)
class HeldPair:
    source: str
    target: str
    file: str
    line: int
    reason: str  # A sentence for the reviewer.
    context: str = ""
    plural_form: str = ""

    @property
    def hash(self) -> int:
        return pair_hash(Pair(self.source, self.target))


@dataclass(frozen=True)
class Checked:
    """What the check has found for pairs that no version has, so that none is scored twice. It holds no text."""

    pairs: np.ndarray = field(default_factory=no_hashes)
    doubts: np.ndarray = field(default_factory=lambda: np.empty(0, "uint8"))  # Why each is held, or 0 if it passed.

    @classmethod
    def read(cls, workspace: Workspace) -> Self:
        """If the file is lost or damaged, its pairs are checked again."""
        try:
            return cls(**read_arrays(_checked_path(workspace)))
        except DamagedFileError:
            return cls()

    def write(self, workspace: Workspace) -> None:
        write_arrays(_checked_path(workspace), vars(self))

    def where(self, chosen: np.ndarray) -> Self:
        return type(self)(self.pairs[chosen], self.doubts[chosen])

    def with_more(self, pairs: np.ndarray, doubts: np.ndarray) -> Self:
        return type(self)(np.concatenate([self.pairs, pairs]), np.concatenate([self.doubts, doubts]))


def _checked_path(workspace: Workspace) -> Place:
    return workspace.held.with_name("checked.npz")


def read_held(workspace: Workspace) -> list[HeldPair]:
    """Returns the corpus's pairs that the latest run held."""
    remedy = "Delete it. The next run that has new pairs lists the held ones again."
    return read_json(workspace.held, list[HeldPair], remedy) if workspace.held.exists() else []


def write_held(workspace: Workspace, held: Sequence[HeldPair]) -> None:
    write_json(workspace.held, held) if held else remove(workspace.held)


def forget_settled(workspace: Workspace, wanted: np.ndarray, corrections: np.ndarray) -> list[HeldPair]:
    """Takes the pairs that are approved or no longer wanted off the list, and returns the rest."""
    held = read_held(workspace)
    hashes = np.array([pair.hash for pair in held], "uint64")
    waiting = list(itertools.compress(held, is_among(hashes, wanted) & ~is_among(hashes, corrections)))
    if len(waiting) < len(held):
        write_held(workspace, waiting)
    return waiting


def counts_by_file(held: Sequence[HeldPair]) -> dict[str, int]:
    return dict(Counter(pair.file for pair in held))
