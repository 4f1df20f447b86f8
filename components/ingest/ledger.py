"""Every pair ever read, in the order first seen, with the split that its source was given. Rows never change."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
import pyarrow as pa

from components.corpus.hashing import is_among
from components.tables import read_table, write_table
from serving.files import Place

HELD_OUT_SHARE = 0.05
MOST_HELD_OUT = 1_000


class Split(IntEnum):
    TRAIN = 0
    DEV = 1
    TEST = 2


def _positions(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each of `values` stands in `among`, which must hold them all."""
    order = np.argsort(among)
    return order[np.searchsorted(among, values, sorter=order)]


@dataclass(frozen=True)
class Ledger:
    pair: np.ndarray
    key: np.ndarray
    split: np.ndarray
    run: np.ndarray

    @classmethod
    def read(cls, path: Place) -> Self:
        if not path.exists():
            return cls(*(np.empty(0, dtype) for dtype in ("uint64", "uint64", "uint8", "uint32")))
        table = read_table(path)
        return cls(**{name: table[name].to_numpy() for name in table.column_names})

    def write(self, path: Place) -> None:
        write_table(path, pa.table(vars(self)))

    def rows_of(self, pairs: np.ndarray) -> np.ndarray:
        return _positions(pairs, self.pair)

    def extended(
        self, pairs: np.ndarray, keys: np.ndarray, run: int, hold_out: Sequence[Split], trained_keys: np.ndarray
    ) -> Self:
        """Adds those of the distinct `pairs` that it lacks. A source in `trained_keys` is never held out."""
        unseen = ~is_among(pairs, self.pair)
        pairs, keys = pairs[unseen], keys[unseen]
        splits = np.full(len(pairs), Split.TRAIN, "uint8")
        known = is_among(keys, self.key)
        splits[known] = self.split[_positions(keys[known], self.key)]

        free = ~known & ~is_among(keys, trained_keys)
        quota = min(int(HELD_OUT_SHARE * free.sum()), MOST_HELD_OUT)
        candidates, sizes = np.unique(keys[free], return_counts=True)  # Sorted by hash, which is as good as a shuffle.
        for split in hold_out:
            taken = _fill(sizes, quota)
            splits[is_among(keys, candidates[taken])] = split
            candidates, sizes = np.delete(candidates, taken), np.delete(sizes, taken)

        added = (pairs, keys, splits, np.full(len(pairs), run, "uint32"))
        return type(self)(*map(np.concatenate, zip(vars(self).values(), added, strict=True)))


def _fill(sizes: np.ndarray, room: int) -> list[int]:
    """The first sources whose pairs fit. All translations of one source go to one split."""
    taken = []
    for index, size in enumerate(sizes):
        if not room:
            break
        if size <= room:
            taken.append(index)
            room -= size
    return taken
