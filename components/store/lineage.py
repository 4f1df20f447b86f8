"""The pairs that a version was made from, as hashes. They are stored in its folder, so a warm start needs no more."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from components.corpus.hashing import digest_of
from components.tables import no_hashes, read_arrays, write_arrays
from serving.files import Place

_WEIGHTS_FILE = "pair_weights.npz"  # Apart from the hashes, since earlier releases refuse any further array there.


@dataclass(frozen=True)
class PairWeights:
    """The pairs whose weight in `data.train` is not 1, in ascending order, and their weights."""

    pairs: np.ndarray = field(default_factory=no_hashes)
    weights: np.ndarray = field(default_factory=lambda: np.empty(0, "float32"))

    @classmethod
    def highest(cls, pairs: np.ndarray, weights: np.ndarray) -> Self:
        """A pair that occurs in several entries has the highest of their weights."""
        order = np.argsort(-weights, kind="stable")
        pairs, firsts = np.unique(pairs[order], return_index=True)
        weights = weights[order][firsts].astype("float32")
        return cls(pairs[weights != 1], weights[weights != 1])

    def of(self, pairs: np.ndarray) -> np.ndarray:
        """Returns the weight of each of these pairs."""
        if not len(self.pairs):
            return np.ones(len(pairs), "float32")
        rows = np.searchsorted(self.pairs, pairs).clip(max=len(self.pairs) - 1)
        return np.where(self.pairs[rows] == pairs, self.weights[rows], np.float32(1))

    def digest(self) -> str:
        """Returns a digest that depends neither on the order of entries nor on the names of files."""
        return digest_of(self.pairs * (2 * self.weights.view("uint32").astype("uint64") + 1))


@dataclass(frozen=True)
class Lineage:
    """The hashes of the pairs that a version trained on and held out, and of all that its weights have seen."""

    train: np.ndarray = field(default_factory=no_hashes)  # Its training pairs.
    held_out: np.ndarray = field(default_factory=no_hashes)  # The pairs that were held out beside them.
    seen_pairs: np.ndarray = field(default_factory=no_hashes)  # Every pair that its weights ever trained on.
    seen_keys: np.ndarray = field(default_factory=no_hashes)  # The keys of their sources, plain and masked.
    weights: PairWeights = field(default_factory=PairWeights)

    @classmethod
    def read(cls, path: Place) -> Self:
        weights = path.with_name(_WEIGHTS_FILE)
        return cls(**read_arrays(path), weights=PairWeights(**read_arrays(weights) if weights.exists() else {}))

    def write(self, path: Place) -> None:
        write_arrays(path, {name: hashes for name, hashes in vars(self).items() if name != "weights"})
        if len(self.weights.pairs):
            write_arrays(path.with_name(_WEIGHTS_FILE), vars(self.weights))
