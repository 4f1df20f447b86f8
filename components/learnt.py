"""Which pairs a version was made from, as hashes. Its folder holds them, so it is enough for a warm start."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np


def no_hashes() -> np.ndarray:
    return np.empty(0, "uint64")


@dataclass(frozen=True)
class Learnt:
    train: np.ndarray = field(default_factory=no_hashes)  # Its training pairs.
    held_out: np.ndarray = field(default_factory=no_hashes)  # The pairs that were held out of that material.
    seen_pairs: np.ndarray = field(default_factory=no_hashes)  # All that its weights ever trained on,
    seen_keys: np.ndarray = field(default_factory=no_hashes)  # and the keys of their sources.

    @classmethod
    def read(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(**arrays)

    def write(self, path: Path) -> None:
        np.savez(path, **vars(self))
