"""Cuts a corpus into Parquet parts, which workers can then take side by side."""

import itertools
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from components.corpus import parts
from components.corpus.cleaning.placeholders import placeholders_differ
from components.corpus.entries import Extras, sense_columns
from components.corpus.formats.reading import Context, Row, RowInContext, context_of
from components.corpus.hashing import pair_hash, text_hash
from components.corpus.readers import Corpus, Pair
from components.tables import write_table
from serving.files import Place, read_json, write_json

PAIRS_PER_PART = 20_000
LEFT_OUT = "left_out.json"
_SCHEMA = pa.schema({"source": pa.large_string(), "target": pa.large_string(), "line": pa.int64(), "pair": pa.uint64()})


def split(corpus: Corpus, folder: Place) -> Iterator[pa.Table]:
    """Writes the corpus to `folder` in parts, and yields each part once it is written. An empty corpus has one part."""
    left_out, extras = Counter[str](), Extras()
    for number, table in enumerate(in_parts(corpus, left_out, extras=extras)):
        write_table(parts.part_path(folder, number), table, "lz4")  # It is read once.
        yield table
    extras.write(folder)
    write_json(folder / LEFT_OUT, dict(left_out))


def in_parts(
    corpus: Corpus, left_out: Counter[str], layouts: list[str] | None = None, extras: Extras | None = None
) -> Iterator[pa.Table]:
    """Yields the corpus's pairs in tables, and counts its other entries in `left_out`. layouts: as for `rows`."""

    def pairs() -> Iterator[Row]:
        count = 0
        for row in corpus.rows(layouts):
            if row.left_out:
                left_out[row.left_out] += 1
            else:
                count += 1
                yield row
            if extras and isinstance(row, RowInContext) and row.context.written:
                extras.add(row, count)

    batches, is_a_programs = itertools.batched(pairs(), PAIRS_PER_PART), corpus.is_a_programs
    for rows in itertools.chain([next(batches, ())], batches):
        lines, sources, targets, _ = list(zip(*rows, strict=True)) or [()] * 4
        hashes = np.fromiter(map(pair_hash, map(Pair, sources, targets)), "uint64", len(lines))
        table = pa.table([sources, targets, lines, hashes], schema=_SCHEMA)
        if RowInContext in map(type, rows):
            table = _with_contexts(table, list(map(context_of, rows)))
        if is_a_programs:  # Its pairs cannot have slipped, so odd lengths do not speak against them.
            table = table.append_column("any_length", [~placeholders_differ(table["source"], table["target"])])
        yield table


def _with_contexts(table: pa.Table, contexts: list[Context]) -> pa.Table:
    units = (context.unit + context.sense.plural_form for context in contexts)
    table = table.append_column("context", [np.array([text_hash(unit) if unit else 0 for unit in units], "uint64")])
    for name, column in sense_columns([context.sense for context in contexts]).items():
        table = table.append_column(name, column)
    return table


def left_out_of(folder: Place) -> dict[str, int]:
    """Returns how many entries of a file are not pairs, by reason."""
    return read_json(folder / LEFT_OUT, dict[str, int]) if (folder / LEFT_OUT).exists() else {}
