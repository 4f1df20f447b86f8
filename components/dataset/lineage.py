"""The pairs that a version was made from, as hashes. They are stored in its folder, so a warm start needs no more."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa

from components.corpus.hashing import digest_of, distinct, is_among
from components.corpus.texts import keys_of
from components.tables import no_hashes, read_arrays, write_arrays
from model.data.stream import SIDES
from serving.files import Place

# Apart from the hashes, since earlier releases refuse any further array there.
_WEIGHTS_FILE, _TEXTS_FILE = "pair_weights.npz", "text_hashes.npz"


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
class SeenTexts:
    """The lines of monolingual text from which some weights' synthetic pairs were made."""

    hashes: np.ndarray = field(default_factory=no_hashes)
    keys: np.ndarray = field(default_factory=no_hashes)  # Plain and masked.

    def with_more(self, other: Self) -> Self:
        return type(self)(distinct(self.hashes, other.hashes), distinct(self.keys, other.keys))

    def has_a_side_of(self, pairs: pa.Table, pattern: str) -> np.ndarray:
        """Returns, for each pair, whether its source or its target is among them."""
        if not len(self.keys):
            return np.zeros(len(pairs), bool)
        return np.any([is_among(keys, self.keys) for side in SIDES for keys in keys_of(pairs[side], pattern)], axis=0)


@dataclass(frozen=True)
class Lineage:
    """The hashes of the pairs that a version trained on and held out, and of all that its weights have seen."""

    train: np.ndarray = field(default_factory=no_hashes)  # Its training pairs.
    held_out: np.ndarray = field(default_factory=no_hashes)  # The pairs that were held out beside them.
    seen_pairs: np.ndarray = field(default_factory=no_hashes)  # Every pair that its weights ever trained on.
    seen_keys: np.ndarray = field(default_factory=no_hashes)  # The keys of their sources, plain and masked.
    weights: PairWeights = field(default_factory=PairWeights)
    texts: SeenTexts = field(default_factory=SeenTexts)

    @classmethod
    def read(cls, path: Place) -> Self:
        files = path.with_name(_WEIGHTS_FILE), path.with_name(_TEXTS_FILE)
        weights, texts = (read_arrays(file) if file.exists() else {} for file in files)
        return cls(**read_arrays(path), weights=PairWeights(**weights), texts=SeenTexts(**texts))

    def write(self, path: Place) -> None:
        write_arrays(path, {name: hashes for name, hashes in vars(self).items() if isinstance(hashes, np.ndarray)})
        if len(self.weights.pairs):
            write_arrays(path.with_name(_WEIGHTS_FILE), vars(self.weights))
        if len(self.texts.hashes):
            write_arrays(path.with_name(_TEXTS_FILE), vars(self.texts))

    def unseen(self, pairs: pa.Table, pattern: str) -> pa.Table:
        """Returns the test pairs that the weights have not trained on. pairs: as a `Selection` has them."""
        is_seen = np.isin(pairs["key"], self.seen_keys) | np.isin(pairs["masked_key"], self.seen_keys)
        return pairs.filter(~is_seen & ~self.texts.has_a_side_of(pairs, pattern))
