"""Packs several pairs into each row, so that batches have a few fixed shapes and little padding."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from model.data.batching import Batch, TokenPairs

CANDIDATES = 24  # How many waiting pairs a row chooses from at a time.
PAIRS_IN_A_ROW = 4  # With fewer, rows do not fill up.
LENGTH_STEP = 8
# A CPU pays more for attention over long rows, and its steps leave the packer time to fill shorter ones.
CPU_CANDIDATES = 96
CPU_ROW_LENGTH = 80
CPU_LENGTH_STEP = 2
FEWEST_PAIRS_IN_A_CPU_ROW = 2
_MOST_SHORTENED = 0.8  # Rows for a batch of very few tokens keep this share of their length.
WORTH_ANOTHER_SHAPE = 1.5  # With fixed shapes, rows grow by up to this factor before a second shape is added.

# These score a candidate pair by the room that it would leave in a row. See `_Packer._fill`.
_ROWS_SAMPLED = 64  # The mean pair length is estimated from the candidates of this many rows.
_USABLE_ROOM = 0.75  # Room of at least this share of the mean pair length can probably still be filled.
_USABLE_ROOM_DIVISOR = 3  # Leaving such room costs that threshold divided by this,
_IMBALANCE_DIVISOR = 4  # plus the difference between the two sides' room divided by this.


class BatchShape(NamedTuple):
    """The number of rows in a batch, and the lengths of its source and target rows."""

    rows: int
    source: int
    target: int


@dataclass(frozen=True)
class Layout:
    """The hardware's requirements on the size and shape of batches."""

    tokens: int  # On the target side of a batch, padding included.
    row_length: int = 32  # The shortest row that is efficient. Attention costs in proportion to it.
    parts: int = 1  # The number of rows must be a multiple of this.
    fixed: bool = False  # Whether every shape is compiled. If so, there are two shapes at most.
    allows_short_rows: bool = True  # They suit a CPU, and are taken only where shapes are not fixed.

    @property
    def has_short_rows(self) -> bool:
        return self.allows_short_rows and not self.fixed

    @property
    def candidates(self) -> int:
        return CPU_CANDIDATES if self.has_short_rows else CANDIDATES

    def shapes(self, mean: np.ndarray, longest: np.ndarray) -> list[BatchShape]:
        """Returns the batch shapes for a corpus, shortest first.

        mean, longest: [2], the mean and the greatest length of the source and of the target.
        """
        # Both sides fill up evenly if their rows are in the same proportion as their mean lengths.
        length, step = max(self.row_length, PAIRS_IN_A_ROW * mean.max()), LENGTH_STEP
        if self.has_short_rows:
            length, step = self._cpu_length(mean, length), CPU_LENGTH_STEP
        rooms = [np.maximum(np.round(length * mean / mean.max() / step), 1) * step]
        while (needed := (longest / rooms[-1]).max()) > 1:
            wanted = np.minimum(rooms[-1] * (needed if self.fixed else min(needed, 2)), longest.max())
            room = np.ceil(np.maximum(wanted, rooms[-1]) / step) * step
            rooms = [room] if self.fixed and needed < WORTH_ANOTHER_SHAPE else [*rooms, room]
        return [BatchShape(self._rows(target), int(source), int(target)) for source, target in rooms]

    def _rows(self, target_length: float) -> int:
        return max(1, round(self.tokens / target_length / self.parts)) * self.parts

    def _cpu_length(self, mean: np.ndarray, most: float) -> float:
        """Returns the length of the longer side's rows, at which a whole number of them has the batch's tokens."""
        length = np.clip(CPU_ROW_LENGTH, FEWEST_PAIRS_IN_A_CPU_ROW * mean.max(), most)
        target = length * mean[1] / mean.max()
        return length * max(self.tokens / self._rows(target) / target, _MOST_SHORTENED)


def packed_batches(
    pairs: TokenPairs, shapes: list[BatchShape], random: np.random.Generator, candidates: int = CANDIDATES
) -> list[Batch]:
    """Packs every pair once into shuffled batches. Each batch has one shape's lengths and at most its rows."""
    packer, batches = _Packer.of(pairs, random, candidates), []
    for shape, shorter in reversed(list(zip(shapes, [None, *shapes], strict=False))):
        row_of = packer.fill_shortest(shape) if shorter is None else packer.fill_longer(shape, shorter)
        if rows := row_of.max() + 1:
            members = np.flatnonzero(row_of >= 0)
            row_of = random.permutation(rows)[row_of[members]]
            order = np.argsort(row_of, kind="stable")
            sides = ((pairs.source, shape.source), (pairs.target, shape.target))
            whole = Batch.of(*(side.in_rows(members[order], row_of[order], length) for side, length in sides))
            batches += whole.split(-(-rows // shape.rows))
    return [batches[index] for index in random.permutation(len(batches))]


@dataclass
class _Packer:
    """Fills many rows at once, since a loop over pairs would not keep up with a GPU."""

    lengths: np.ndarray  # int32 [2, pairs]
    is_waiting: np.ndarray  # bool [pairs]
    random: np.random.Generator
    candidates: int

    @classmethod
    def of(cls, pairs: TokenPairs, random: np.random.Generator, candidates: int) -> Self:
        lengths = np.stack([pairs.source.lengths, pairs.target.lengths]).astype("int32")
        return cls(lengths, np.ones(len(pairs), "bool"), random, candidates)

    def fill_longer(self, shape: BatchShape, shorter: BatchShape) -> np.ndarray:
        """Packs the pairs that are too long for `shorter` into whole batches, and fills them up with other pairs.

        Returns each pair's row, or -1 for a pair that this call did not pack.
        """
        excess = (self.lengths / np.array(shorter[1:])[:, None]).max(axis=0) * self.is_waiting
        rows = -(-np.count_nonzero(excess > 1) // shape.rows) * shape.rows
        row_of = np.full(len(excess), -1)
        self._fill(shape, np.argsort(-excess, kind="stable")[: min(rows, self.is_waiting.sum())], row_of)
        return row_of

    def fill_shortest(self, shape: BatchShape) -> np.ndarray:
        """Packs all the remaining pairs. Returns each pair's row, or -1 for a pair that was packed earlier."""
        shares = self.lengths / np.array(shape[1:])[:, None]
        longest_first = np.argsort(-shares.max(axis=0), kind="stable")
        row_of = np.full(len(longest_first), -1)
        while len(waiting := longest_first[self.is_waiting[longest_first]]):
            # Only half of the rows needed are opened at a time, so that they have pairs to choose from.
            self._fill(shape, waiting[: int(shares[:, waiting].sum(axis=1).max() / 2) + 1], row_of)
        return row_of

    def _fill(self, shape: BatchShape, firsts: np.ndarray, row_of: np.ndarray) -> None:
        """Opens a row for each pair in `firsts`, and adds pairs to it until none of its random candidates fits."""
        rows = np.arange(len(firsts)) + row_of.max() + 1
        row_of[firsts], self.is_waiting[firsts] = rows, False
        size = np.array(shape[1:], "float32")[:, None]
        shares = self.lengths.astype("float32") / size
        room = size.astype("int32") - self.lengths[:, firsts]
        while len(rows) and len(waiting := np.flatnonzero(self.is_waiting)):
            offered = waiting[self.random.integers(len(waiting), size=(len(rows), self.candidates))]
            left = (room[:, :, None] - self.lengths[:, offered]).astype("float32") / size[:, :, None]
            least, most = left.min(axis=0), left.max(axis=0)
            # Each row takes the candidate that wastes least. Room too small for a typical pair is all waste. Room that
            # can still be filled costs only a little, and more if one side has much more of it than the other.
            usable = shares[:, offered[:_ROWS_SAMPLED]].mean() * _USABLE_ROOM
            waste_if_usable = usable / _USABLE_ROOM_DIVISOR + (most - least) / _IMBALANCE_DIVISOR
            waste = np.where(least < 0, np.inf, np.where(least < usable, least + most, waste_if_usable))
            best = waste.argmin(axis=1)[:, None]
            fits = np.isfinite(np.take_along_axis(waste, best, 1)[:, 0])
            rows, room, chosen = rows[fits], room[:, fits], np.take_along_axis(offered, best, 1)[fits, 0]
            # Of several rows that chose the same pair, the first gets it and the others choose again.
            chosen, winners = np.unique(chosen, return_index=True)
            row_of[chosen], self.is_waiting[chosen] = rows[winners], False
            room[:, winners] -= self.lengths[:, chosen]
