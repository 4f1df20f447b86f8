"""An endless stream of packed batches from Parquet files, of which only a pool of pairs is in memory at a time."""

import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from model.batching import Batch, TokenPairs
from model.packing import Layout, packed_batches

SIDES = ["source", "target"]
ROW_GROUP = 8_192  # For files that are streamed.
POOL_TOKENS = 2_000_000
FEWEST_FIXED_BATCHES = 64  # In a pool, whose last rows leave half a batch empty.


@dataclass(frozen=True)
class Source:
    """A file with `source` and `target` columns of id lists, in random order. It is read round and round."""

    path: Path
    weight: float  # How often each of its pairs occurs in a pass.
    pairs: int
    tokens: np.ndarray  # int [2]: of the source and of the target, with their ENDs
    longest: np.ndarray  # int [2]

    @classmethod
    def measured(cls, path: Path, weight: float = 1.0) -> Self:
        file, tokens, longest = pq.ParquetFile(path), np.zeros(2, int), np.zeros(2, int)
        for group in range(file.num_row_groups):
            table = file.read_row_group(group, SIDES)
            lengths = np.stack([pc.list_value_length(table[side]).to_numpy() + 1 for side in SIDES])
            tokens, longest = tokens + lengths.sum(axis=1), np.maximum(longest, lengths.max(axis=1, initial=0))
        return cls(path, weight, file.metadata.num_rows, tokens, longest)

    def read(self, start: int, count: int) -> pa.Table:
        file = pq.ParquetFile(self.path)
        sizes = np.array([file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)])
        rows = (start + np.arange(count)) % self.pairs
        groups = np.searchsorted(sizes.cumsum(), rows, side="right")
        is_read = np.isin(np.arange(len(sizes)), groups)
        table = file.read_row_groups(np.flatnonzero(is_read).tolist(), SIDES, use_threads=False)
        return table.take(rows - np.cumsum(sizes * ~is_read)[groups])


class BatchStream:
    """Each pool takes its share from every source, and depends only on its number, so any position is found at once."""

    def __init__(self, sources: Sequence[Source], layout: Layout, seed: int) -> None:
        self._sources = [source for source in sources if source.pairs and source.weight]
        if not self._sources:
            raise ValueError("There are no pairs to train on.")
        self._seed, self._fixed = seed, layout.fixed
        tokens = np.sum([source.weight * source.tokens for source in self._sources], axis=0)
        pairs = sum(source.weight * source.pairs for source in self._sources)
        self.shapes = layout.shapes(tokens / pairs, np.max([source.longest for source in self._sources], axis=0))
        least = FEWEST_FIXED_BATCHES * layout.tokens if layout.fixed else 0
        self._passes_per_pool = max(min(tokens[1], max(POOL_TOKENS, 8 * layout.tokens)), least) / tokens[1]
        self._packer = ThreadPoolExecutor(1, "packer")
        self._pools: dict[int, Future[list[Batch]]] = {}
        self.position = (0, 0)  # Of the next batch: its pool, and its place in that. It may be set.

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Batch:
        pool, place = self.position
        # The next pool is packed while this one is trained on.
        self._pools = {
            each: self._pools.get(each) or self._packer.submit(self._pool, each) for each in (pool, pool + 1)
        }
        batches = self._pools[pool].result()
        self.position = (pool, place + 1) if place + 1 < len(batches) else (pool + 1, 0)
        return batches[place] if place < len(batches) else next(self)

    def _pool(self, number: int) -> list[Batch]:
        tables = []
        for index, source in enumerate(self._sources):
            offset = np.random.default_rng([self._seed, 0, index]).random() * source.pairs
            step = self._passes_per_pool * source.weight * source.pairs
            start, end = (math.floor(offset + each * step) for each in (number, number + 1))
            tables += [source.read(start, end - start)] if end > start else []
        if not tables:
            return []
        pairs = TokenPairs.from_arrow(pa.concat_tables(tables))
        batches = packed_batches(pairs, self.shapes, np.random.default_rng([self._seed, 1, number]))
        rows = {shape[1:]: shape.rows for shape in self.shapes}
        if self._fixed:
            return [each.padded(rows[each.source.shape[1], each.labels.shape[1]]) for each in batches]
        return batches
