"""Cuts a corpus into Parquet parts, which workers can then take side by side."""

import itertools
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter

import numpy as np
import pyarrow as pa

from components.corpus import parts
from components.corpus.formats.reading import Row, RowInContext, context_of
from components.corpus.hashing import pair_hash, text_hash
from components.corpus.readers import Corpus, Pair
from components.tables import write_table
from serving.files import Place, read_json, write_json

PAIRS_PER_PART = 20_000
LEFT_OUT = "left_out.json"
_SCHEMA = pa.schema({"source": pa.large_string(), "target": pa.large_string(), "line": pa.int64(), "pair": pa.uint64()})


def split(corpus: Corpus, folder: Place) -> Iterator[pa.Table]:
    """Writes the corpus to `folder` in parts, and yields each part once it is written. An empty corpus has one part."""
    left_out: Counter[str] = Counter()
    for number, table in enumerate(in_parts(corpus, left_out)):
        write_table(parts.part_path(folder, number), table, "lz4")  # It is read once.
        yield table
    write_json(folder / LEFT_OUT, dict(left_out))


def in_parts(corpus: Corpus, left_out: Counter[str], layouts: list[str] | None = None) -> Iterator[pa.Table]:
    """Yields the corpus's pairs in tables, and counts its other entries in `left_out`. layouts: as for `rows`."""

    def pairs() -> Iterator[Row]:
        for reason, rows in itertools.groupby(corpus.rows(layouts), attrgetter("left_out")):
            if reason:
                left_out[reason] += sum(1 for _ in rows)
            else:
                yield from rows

    batches = itertools.batched(pairs(), PAIRS_PER_PART)
    for rows in itertools.chain([next(batches, ())], batches):
        lines, sources, targets, _ = list(zip(*rows, strict=True)) or [()] * 4
        hashes = np.fromiter(map(pair_hash, map(Pair, sources, targets)), "uint64", len(lines))
        table = pa.table([sources, targets, lines, hashes], schema=_SCHEMA)
        if RowInContext in map(type, rows):
            contexts = (text_hash(context) if context else 0 for context in map(context_of, rows))
            table = table.append_column("context", [np.fromiter(contexts, "uint64", len(rows))])
        yield table


def left_out_of(folder: Place) -> dict[str, int]:
    """Returns how many entries of a file are not pairs, by reason."""
    return read_json(folder / LEFT_OUT, dict[str, int]) if (folder / LEFT_OUT).exists() else {}
