"""Turns a corpus into Parquet parts, and describes each part. Beam and `inspect` both run these."""

import itertools
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from components.cleaning import signs
from components.corpus import parts
from components.corpus.hashing import pair_hash, source_key, text_hash
from components.corpus.readers import Corpus, Pair
from components.tables import read_table, write_table
from serving.files import Place, place, read_json, write_json
from serving.settings import Languages

PAIRS_PER_PART = 20_000
_LEFT_OUT = "left_out.json"
_TEXT = pa.schema({"source": pa.large_string(), "target": pa.large_string(), "line": pa.int64()})


def split(corpus: Corpus, folder: str) -> Iterator[str]:
    """Yields each part's path once it is written. Even an empty corpus has one."""
    left_out: Counter[str] = Counter()
    batches = itertools.batched(corpus.rows(), PAIRS_PER_PART)
    for number, batch in enumerate(itertools.chain([next(batches, ())], batches)):
        left_out.update(row.left_out for row in batch if row.left_out)
        columns = {name: [getattr(row, name) for row in batch if not row.left_out] for name in _TEXT.names}
        write_table(path := parts.part_path(place(folder), number), pa.table(columns, _TEXT))
        yield str(path)
    write_json(place(folder) / _LEFT_OUT, dict(left_out))


def describe(path: str, languages: Languages) -> None:
    """Adds the hashes to a part, and writes its signs. A runner may repeat it."""
    table = read_table(part := place(path))
    if "pair" not in table.column_names:
        sources, targets = table["source"].to_pylist(), table["target"].to_pylist()
        hashes = {
            "pair": map(pair_hash, map(Pair, sources, targets)),
            "key": map(source_key, sources),
            "source_hash": map(text_hash, sources),
        }
        for name, values in hashes.items():
            table = table.append_column(name, [np.fromiter(values, "uint64", len(table))])
        write_table(part, table)
    write_table(signs_folder(part.parent, languages) / part.name, signs.measure(table, languages))


def signs_folder(folder: Place, languages: Languages) -> Place:
    return folder / f"signs-{signs.VERSION}-{languages.source}-{languages.target}"


def left_out_of(folder: Place) -> dict[str, int]:
    return read_json(folder / _LEFT_OUT, dict[str, int]) if (folder / _LEFT_OUT).exists() else {}
