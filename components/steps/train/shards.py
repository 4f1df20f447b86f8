"""Sorts the training pairs into files of one weight each, from which the stream takes each file's share."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from components.steps.train.match_examples import copy_examples, has_matches, with_and_without_matches
from components.steps.train.span_augmentation import SAMPLED_PAIRS, span_examples
from components.steps.train.term_examples import term_examples
from model.data.stream import ROW_GROUP, SIDES
from model.tokenizer import Tokenizer
from serving.settings import Languages

_TERMS = "terms"


@dataclass
class Shard:
    """A file of training pairs that have the same weight, and are either all new or all earlier."""

    name: str
    weight: float
    is_new: bool
    pairs: int = 0
    target_tokens: int = 0  # With their ENDs.


def write_shards(
    tables: Iterable[pa.Table], tokenizer: Tokenizer, languages: Languages, seed: int, folder: Path
) -> list[Shard]:
    """Writes the training pairs, and the examples that are made from them, as shards.

    tables: the rows that Tokenize writes, in order. The weights are scaled so that one pass over the shards has as many
    pairs as the corpus.
    """
    head: list[pa.Table] = []
    counts: list[int] = []

    def keeping_the_first() -> Iterator[pa.Table]:
        for table in tables:
            if (missing := SAMPLED_PAIRS - sum(map(len, head))) > 0:
                head.append(table.slice(0, missing))
            counts.append(len(table))
            yield with_and_without_matches(table) if has_matches(table) else table

    real = _write(keeping_the_first(), tokenizer, folder, "pairs")
    sample, examples = pa.concat_tables(head), list[Shard]()
    if not tokenizer.stand_ins:  # A pretrained model copies both stand-ins and text already.
        spans = span_examples(sample.select([*SIDES, "weight", "new"]), tokenizer, seed)
        examples += _write([spans], tokenizer, folder, "spans")
        if has_matches(sample):
            examples += _write([copy_examples(sample, tokenizer, seed)], tokenizer, folder, "copies")
    for shard in examples:
        shard.weight *= _total_weight(real) / float(sample["weight"].to_numpy().sum(dtype="float64"))
    # These do not grow with the corpus, since a model would learn their few targets by heart.
    terms = term_examples(sample, tokenizer, languages, seed)
    examples += _write([with_and_without_matches(terms) if has_matches(terms) else terms], tokenizer, folder, _TERMS)
    # Weights are relative, and must not lengthen the training.
    scale = sum(counts) / _total_weight(real + examples)
    for shard in real + examples:
        shard.weight *= scale
    return real + examples


def without_terms(shards: list[Shard]) -> list[Shard]:
    """Returns the shards as they would be without the examples of terms."""
    kept = [shard for shard in shards if not shard.name.startswith(_TERMS)]
    total, left = _total_weight(shards), _total_weight(kept)
    return [replace(shard, weight=shard.weight * total / left) for shard in kept]


def _total_weight(shards: list[Shard]) -> float:
    return sum(shard.weight * shard.pairs for shard in shards)


def with_prefix(pairs: pa.Table, tokenizer: Tokenizer) -> pa.Table:
    """Puts the tokenizer's prefix before the ids of each source."""
    if not tokenizer.prefix_ids:
        return pairs
    sources = pa.array([tokenizer.prefix_ids + ids for ids in pairs["source"].to_pylist()], pairs["source"].type)
    return pairs.set_column(pairs.column_names.index("source"), "source", sources)


def _write(tables: Iterable[pa.Table], tokenizer: Tokenizer, folder: Path, prefix: str) -> list[Shard]:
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
                writer.write_table(with_prefix(part, tokenizer), ROW_GROUP)
                shard.pairs += len(part)
                shard.target_tokens += pc.sum(pc.list_value_length(part["target"])).as_py() + len(part)
    return [shard for shard, _ in shards.values()]
