"""Which pairs a version was made from, as hashes. Its folder holds them, so it is enough for a warm start."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from components.tables import read_arrays, write_arrays
from serving.files import Place


def no_hashes() -> np.ndarray:
    return np.empty(0, "uint64")


@dataclass(frozen=True)
class Learnt:
    train: np.ndarray = field(default_factory=no_hashes)  # Its training pairs.
    held_out: np.ndarray = field(default_factory=no_hashes)  # The pairs that were held out of that material.
    seen_pairs: np.ndarray = field(default_factory=no_hashes)  # All that its weights ever trained on,
    seen_keys: np.ndarray = field(default_factory=no_hashes)  # and the keys of their sources.

    @classmethod
    def read(cls, path: Place) -> Self:
        return cls(**read_arrays(path))

    def write(self, path: Place) -> None:
        write_arrays(path, vars(self))
