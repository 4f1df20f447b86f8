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

from model.data.batching import Batch, TokenPairs
from model.data.packing import Layout, packed_batches

SIDES = ["source", "target"]
ROW_GROUP = 8_192  # Pairs in a Parquet row group, for files that are streamed.
POOL_TOKENS = 2_000_000
# The fewest batches in a pool if shapes are fixed, since its last rows leave half a batch empty.
FEWEST_FIXED_BATCHES = 64


@dataclass(frozen=True)
class Source:
    """A Parquet file with `source` and `target` columns of id lists, in random order. It is read cyclically."""

    path: Path
    weight: float  # How often each of its pairs occurs in a pass.
    pairs: int
    tokens: np.ndarray  # int [2]: of the source and of the target, with their ENDs
    longest: np.ndarray  # int [2]

    @classmethod
    def measured(cls, path: Path, weight: float = 1.0) -> Self:
        """Reads the file once to count its pairs and tokens and to find its longest sentences."""
        file, tokens, longest = pq.ParquetFile(path), np.zeros(2, int), np.zeros(2, int)
        for group in range(file.num_row_groups):
            table = file.read_row_group(group, SIDES)
            lengths = np.stack([pc.list_value_length(table[side]).to_numpy() + 1 for side in SIDES])
            tokens, longest = tokens + lengths.sum(axis=1), np.maximum(longest, lengths.max(axis=1, initial=0))
        return cls(path, weight, file.metadata.num_rows, tokens, longest)

    def read(self, start: int, count: int) -> pa.Table:
        """Returns `count` pairs from row `start` on, wrapping around at the end of the file."""
        file = pq.ParquetFile(self.path)
        sizes = np.array([file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)])
        rows = (start + np.arange(count)) % self.pairs
        groups = np.searchsorted(sizes.cumsum(), rows, side="right")
        is_read = np.isin(np.arange(len(sizes)), groups)
        table = file.read_row_groups(np.flatnonzero(is_read).tolist(), SIDES, use_threads=False)
        return table.take(rows - np.cumsum(sizes * ~is_read)[groups])


class BatchStream:
    """An endless iterator of packed batches, made from one pool of pairs at a time.

    Each pool takes its share from every source and depends only on its number, so the stream can resume at any position
    without reading what came before.

    opening: the first pools are of this source alone, which is read once.
    """

    def __init__(self, sources: Sequence[Source], layout: Layout, seed: int, opening: Source | None = None) -> None:
        self._sources = [source for source in sources if source.pairs and source.weight]
        if not self._sources:
            raise ValueError("There are no pairs to train on.")
        self._seed, self._layout = seed, layout
        tokens = np.sum([source.weight * source.tokens for source in self._sources], axis=0)
        pairs = sum(source.weight * source.pairs for source in self._sources)
        longest = np.max([source.longest for source in [*self._sources, *filter(None, [opening])]], axis=0)
        self.shapes = layout.shapes(tokens / pairs, longest)
        self._opening, self._opening_pools = opening, math.ceil(opening.tokens[1] / POOL_TOKENS) if opening else 0
        least = FEWEST_FIXED_BATCHES * layout.tokens if layout.fixed else 0
        self._passes_per_pool = max(min(tokens[1], max(POOL_TOKENS, 8 * layout.tokens)), least) / tokens[1]
        self._packer = ThreadPoolExecutor(1, "packer")
        self._pools: dict[int, Future[list[Batch]]] = {}
        self.position = (0, 0)  # The next batch's pool, and its index in that pool. It may be set.

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Batch:
        pool, index = self.position
        # The next pool is packed while this one is trained on.
        self._pools = {
            number: self._pools.get(number) or self._packer.submit(self._pool, number) for number in (pool, pool + 1)
        }
        batches = self._pools[pool].result()
        self.position = (pool, index + 1) if index + 1 < len(batches) else (pool + 1, 0)
        return batches[index] if index < len(batches) else next(self)

    def _tables(self, number: int) -> list[pa.Table]:
        if (opening := self._opening) and number < self._opening_pools:
            start, end = (opening.pairs * pool // self._opening_pools for pool in (number, number + 1))
            return [opening.read(start, end - start)]
        tables = []
        for index, source in enumerate(self._sources):
            offset = np.random.default_rng([self._seed, 0, index]).random() * source.pairs
            step = self._passes_per_pool * source.weight * source.pairs
            start, end = (math.floor(offset + pool * step) for pool in (number, number + 1))
            tables += [source.read(start, end - start)] if end > start else []
        return tables

    def _pool(self, number: int) -> list[Batch]:
        if not (tables := self._tables(number)):
            return []
        pairs = TokenPairs.from_arrow(pa.concat_tables(tables))
        random = np.random.default_rng([self._seed, 1, number])
        batches = packed_batches(pairs, self.shapes, random, self._layout.candidates)
        rows = {shape[1:]: shape.rows for shape in self.shapes}
        if self._layout.fixed:
            return [batch.padded(rows[batch.source.shape[1], batch.labels.shape[1]]) for batch in batches]
        return batches
