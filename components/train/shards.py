"""Sorts the training pairs into files of one weight each, from which the stream takes each file's share."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from sentencepiece import SentencePieceProcessor

from components.train.lessons import SAMPLED_PAIRS, with_lessons
from model.stream import ROW_GROUP, SIDES


@dataclass
class Shard:
    name: str
    weight: float
    is_new: bool
    pairs: int = 0
    target_tokens: int = 0  # With their ENDs.


def write_shards(tables: Iterable[pa.Table], processor: SentencePieceProcessor, seed: int, folder: Path) -> list[Shard]:
    """tables: the rows that Tokenize writes, in order. Adds the lessons. A pass has as many pairs as the corpus."""
    head: list[pa.Table] = []

    def keeping_the_first() -> Iterator[pa.Table]:
        for table in tables:
            if (missing := SAMPLED_PAIRS - sum(map(len, head))) > 0:
                head.append(table.slice(0, missing))
            yield table

    real = _write(keeping_the_first(), folder, "pairs")
    sample = pa.concat_tables(head)
    lessons = _write([with_lessons(sample, processor, seed).slice(len(sample))], folder, "lessons")
    for shard in lessons:
        shard.weight *= _total_weight(real) / float(sample["weight"].to_numpy().sum(dtype="float64"))
    # Weights are relative, and must not lengthen the training.
    scale = sum(shard.pairs for shard in real) / _total_weight(real + lessons)
    for shard in real + lessons:
        shard.weight *= scale
    return real + lessons


def _total_weight(shards: list[Shard]) -> float:
    return sum(shard.weight * shard.pairs for shard in shards)


def _write(tables: Iterable[pa.Table], folder: Path, prefix: str) -> list[Shard]:
    shards: dict[tuple[float, bool], tuple[Shard, pq.ParquetWriter]] = {}
    with ExitStack() as stack:
        for table in tables:
            weights, is_new = table["weight"].to_numpy(), table["new"].to_numpy()
            for kind in ((weight, new) for weight in np.unique(weights).tolist() for new in (False, True)):
                if not len(part := table.select(SIDES).filter((weights == kind[0]) & (is_new == kind[1]))):
                    continue
                if kind not in shards:
                    shard = Shard(f"{prefix}-{len(shards)}.parquet", *kind)
                    writer = pq.ParquetWriter(folder / shard.name, part.schema, compression="zstd")
                    shards[kind] = shard, stack.enter_context(writer)
                shard, writer = shards[kind]
                writer.write_table(part, ROW_GROUP)
                shard.pairs += len(part)
                shard.target_tokens += pc.sum(pc.list_value_length(part["target"])).as_py() + len(part)
    return [shard for shard, _ in shards.values()]
