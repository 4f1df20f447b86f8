"""Cuts a corpus into Parquet parts, which workers can then take side by side."""

import itertools
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from components.corpus import parts
from components.corpus.hashing import pair_hash
from components.corpus.readers import Corpus, Pair
from components.tables import write_table
from serving.files import Place, read_json, write_json

PAIRS_PER_PART = 20_000
LEFT_OUT = "left_out.json"
_SCHEMA = pa.schema({"source": pa.large_string(), "target": pa.large_string(), "line": pa.int64(), "pair": pa.uint64()})


def split(corpus: Corpus, folder: Place) -> Iterator[pa.Table]:
    """Yields each part once it is written. Even an empty corpus has one."""
    left_out: Counter[str] = Counter()
    batches = itertools.batched(corpus.rows(), PAIRS_PER_PART)
    for number, batch in enumerate(itertools.chain([next(batches, ())], batches)):
        left_out.update(row.left_out for row in batch if row.left_out)
        lines, sources, targets, _ = list(zip(*(row for row in batch if not row.left_out), strict=True)) or [()] * 4
        hashes = np.fromiter(map(pair_hash, map(Pair, sources, targets)), "uint64", len(lines))
        table = pa.table([sources, targets, lines, hashes], schema=_SCHEMA)
        write_table(parts.part_path(folder, number), table, "lz4")  # It is read once.
        yield table
    write_json(folder / LEFT_OUT, dict(left_out))


def left_out_of(folder: Place) -> dict[str, int]:
    """The counts of the entries that are no pairs."""
    return read_json(folder / LEFT_OUT, dict[str, int]) if (folder / LEFT_OUT).exists() else {}
