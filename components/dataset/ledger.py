"""Every pair ever read, in the order first seen, with the split that its source was given. Rows never change."""

import math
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
SMALL_DROP = round(1 / HELD_OUT_SHARE)  # In a drop with fewer pairs, the held-out share is less than one pair.
UNKNOWN_KEY = 0  # Of a pair that was restored from its hash alone, until it is read again.


class Split(IntEnum):
    TRAIN = 0
    DEV = 1
    TEST = 2


def _positions(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Returns the index of each of `values` in `among`, which must hold them all."""
    order = np.argsort(among)
    return order[np.searchsorted(among, values, sorter=order)]


@dataclass(frozen=True)
class Ledger:
    """A row for each pair: its hash, its source's key, its split, and the run that first read it."""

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

    def runs_of(self, pairs: np.ndarray) -> np.ndarray:
        """Returns the run that first read each pair, or 0 for a pair that has no row."""
        runs, is_known = np.zeros(len(pairs), "uint32"), is_among(pairs, self.pair)
        runs[is_known] = self.run[self.rows_of(pairs[is_known])]
        return runs

    @classmethod
    def holding_out(cls, pairs: np.ndarray) -> Self:
        """Returns a ledger that knows only that these pairs are held out. Half become dev pairs and half test pairs."""
        splits = np.where(np.arange(len(pairs)) % 2, Split.DEV, Split.TEST).astype("uint8")
        return cls(pairs, np.full(len(pairs), UNKNOWN_KEY, "uint64"), splits, np.zeros(len(pairs), "uint32"))

    def extended(
        self,
        pairs: np.ndarray,
        keys: np.ndarray,
        run: int,
        hold_out: Sequence[Split],
        trained_keys: np.ndarray,
        masked_keys: np.ndarray | None = None,
    ) -> Self:
        """Returns the ledger with those of the distinct `pairs` added that it lacks.

        Pairs with the same key or the same masked key go to one split. None in `trained_keys` is held out.
        """
        masked_keys = keys if masked_keys is None else masked_keys
        unseen, known_keys = ~is_among(pairs, self.pair), self.key.copy()
        if (known_keys == UNKNOWN_KEY).any():
            known_keys[self.rows_of(pairs[~unseen])] = keys[~unseen]
        settled = np.concatenate([trained_keys, masked_keys[~unseen]])
        pairs, keys, masked_keys = pairs[unseen], keys[unseen], masked_keys[unseen]
        splits = np.full(len(pairs), Split.TRAIN, "uint8")
        known = is_among(keys, known_keys)
        splits[known] = self.split[_positions(keys[known], known_keys)]

        free = ~known & ~is_among(keys, trained_keys) & ~is_among(masked_keys, settled)
        groups, sizes = np.unique(masked_keys[free], return_counts=True)  # In order of hash: as good as a shuffle.
        for split in hold_out:
            quota = self._quota(split, int(free.sum()))
            taken = _fill(sizes, quota)
            if quota and not taken and len(sizes) > len(hold_out) and split not in self.split:
                taken = [int(sizes.argmin())]  # Every group of twins is over the quota, and the gate needs a set.
            splits[is_among(keys, keys[free & is_among(masked_keys, groups[taken])])] = split
            groups, sizes = np.delete(groups, taken), np.delete(sizes, taken)

        before = (self.pair, known_keys, self.split, self.run)
        added = (pairs, keys, splits, np.full(len(pairs), run, "uint32"))
        return type(self)(*map(np.concatenate, zip(before, added, strict=True)))

    def _quota(self, split: Split, new_pairs: int) -> int:
        """Returns how many of the new pairs go to this split.

        A small drop also makes up for the fractions of a pair that earlier drops could not hold out.
        """
        if new_pairs >= SMALL_DROP:
            return min(int(HELD_OUT_SHARE * new_pairs), MOST_HELD_OUT)
        firsts = np.unique(self.key, return_index=True)[1]  # Only a source's first pair could have been held out.
        runs, run_of = np.unique(self.run[firsts], return_inverse=True)
        sources, held_out = np.bincount(run_of), np.bincount(run_of, self.split[firsts] == split, len(runs))
        # In twentieths of a pair. The first run is left out, since the user's own sets may have stood in for its share.
        shortfalls = np.clip(sources - SMALL_DROP * held_out, -5 * SMALL_DROP, SMALL_DROP - 1)[1:]
        owed = (shortfalls.sum() + new_pairs) // SMALL_DROP
        return int(np.clip(owed, 0, math.ceil(new_pairs / 4)))  # Most of a drop is always trained on.


def _fill(sizes: np.ndarray, room: int) -> list[int]:
    """Returns the indices of the first groups of pairs that fit into `room`. A group is never split."""
    taken = []
    for index, size in enumerate(sizes):
        if not room:
            break
        if size <= room:
            taken.append(index)
            room -= size
    return taken
