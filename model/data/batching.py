"""Groups pairs of similar length into batches of a given number of tokens (section 5.1)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from model.tokens import END, PAD, START

# Sources cost much less than targets, which pay for the output layer, so they may fill a batch this many times over.
SOURCE_ALLOWANCE = 2


class Batch(NamedTuple):
    """A batch of token ids. Each row holds one pair or, if it is packed, several one after another."""

    source: np.ndarray  # int32 [batch, source], ending in END
    prefix: np.ndarray  # int32 [batch, target], starting with START
    labels: np.ndarray  # int32 [batch, target], ending in END

    @property
    def target_tokens(self) -> int:
        return int(np.count_nonzero(self.labels != PAD))

    @classmethod
    def of(cls, source: np.ndarray, labels: np.ndarray) -> "Batch":
        """Builds a batch whose decoder input is the labels shifted right, with START before each sentence."""
        before = np.insert(labels[:, :-1], 0, END, axis=1)
        return cls(source, np.where(labels == PAD, PAD, np.where(before == END, START, before)), labels)

    def padded(self, rows: int, source: int | None = None, target: int | None = None) -> "Batch":
        """Returns the batch padded to that many rows and, where they are given, to those lengths."""

        def pad(ids: np.ndarray, length: int | None) -> np.ndarray:
            missing = [(0, rows - len(ids)), (0, length - ids.shape[1] if length else 0)]
            return np.pad(ids, missing, constant_values=PAD) if np.any(missing) else ids

        return Batch(*map(pad, self, (source, target, target)))

    def in_rows_of(self, multiple: int) -> "Batch":
        """Returns the batch with empty rows added, so that the number of rows is a multiple of `multiple`."""
        return self.padded(-(-len(self.labels) // multiple) * multiple)

    def split(self, parts: int) -> list["Batch"]:
        return list(map(Batch, *(np.array_split(ids, parts) for ids in self)))


@dataclass(frozen=True)
class Sentences:
    """Token ids of many sentences. Sentence i is ids[offsets[i]:offsets[i + 1]], without START or END."""

    ids: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_arrow(cls, column: pa.ChunkedArray) -> Self:
        lists = column.cast(pa.large_list(pa.int32())).combine_chunks()
        return cls(lists.values.to_numpy(), lists.offsets.to_numpy())

    @cached_property
    def lengths(self) -> np.ndarray:
        """The length of each sentence, counting the END that a batch adds."""
        return np.diff(self.offsets) + 1

    def in_rows(self, members: np.ndarray, rows: np.ndarray, length: int) -> np.ndarray:
        """Lays sentences end to end in their rows, each followed by END.

        members: int [pairs], sorted by their `rows`. Returns int32 [rows, length].
        """
        lengths = self.lengths[members]
        before = np.cumsum(lengths) - lengths
        starts = rows * length + before - before[np.searchsorted(rows, rows)]
        sizes = lengths - 1
        within = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        flat = np.full((rows[-1] + 1) * length, PAD, "int32")
        flat[np.repeat(starts, sizes) + within] = self.ids[np.repeat(self.offsets[members], sizes) + within]
        flat[starts + sizes] = END
        return flat.reshape(-1, length)


@dataclass(frozen=True)
class TokenPairs:
    """A tokenized parallel corpus in memory."""

    source: Sentences
    target: Sentences

    @classmethod
    def from_arrow(cls, table: pa.Table) -> Self:
        """Reads a table whose `source` and `target` columns hold lists of ids."""
        return cls(Sentences.from_arrow(table["source"]), Sentences.from_arrow(table["target"]))

    def __len__(self) -> int:
        return len(self.source.offsets) - 1

    def batch(self, rows: np.ndarray) -> Batch:
        """Returns these pairs in a row each. rows: int [batch]."""
        sides = self.source, self.target
        return Batch.of(*(side.in_rows(rows, np.arange(len(rows)), side.lengths[rows].max()) for side in sides))


def group_by_length(pairs: TokenPairs, rows: np.ndarray, batch_tokens: int) -> list[np.ndarray]:
    """Splits `rows` into groups of at most `batch_tokens` target tokens, padding included, or of one longer pair."""
    source, target = pairs.source.lengths[rows], pairs.target.lengths[rows]
    sizes = np.maximum(target, -(-source // SOURCE_ALLOWANCE))
    order = np.lexsort((source, sizes))  # Stable, so pairs of one length stay in the order given.
    rows, sizes = rows[order], sizes[order]
    groups = []
    start = 0
    while start < len(rows):
        ahead = sizes[start : start + batch_tokens // sizes[start]]
        count = max(1, int(np.count_nonzero(ahead * np.arange(1, len(ahead) + 1) <= batch_tokens)))
        groups.append(rows[start : start + count])
        start += count
    return groups


def one_pass(pairs: TokenPairs, batch_tokens: int) -> Iterator[Batch]:
    """Returns unpacked batches that hold every pair once, shortest first."""
    return map(pairs.batch, group_by_length(pairs, np.arange(len(pairs)), batch_tokens))
