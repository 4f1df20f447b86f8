"""A file's pairs as the memory takes them: with their senses, and with the extras that no training sees.

An extra is a plural form that spells its number out, a pair with its line breaks, or a pair as it was written where
tidying has changed it. Extras lie beside a file's parts, so the rows that the later steps count stay as they are.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from components.corpus import parts
from components.corpus.formats.reading import Row, context_of
from components.corpus.hashing import is_among, pair_hash, text_hash
from components.corpus.readers import Pair, tidied
from components.tables import read_table, strings, write_table
from serving.files import Place
from serving.segments import Sense

EXTRAS = "extras.parquet"
_TEXTS = ("source", "target", "context_text", "plural_form")
# `origin` is the pair that an entry is excluded with, which for most is its own.
_STORED = dict.fromkeys(_TEXTS, pa.large_string()) | dict.fromkeys(("pair", "sense", "origin"), pa.uint64())
# `row` is that of the pair which an extra follows or replaces.
_OF_EXTRAS = pa.schema(_STORED | {"line": pa.int64(), "row": pa.int64(), "replaces": pa.bool_()})
ENTRIES = pa.schema(_STORED | {"line": pa.int64(), "is_extra": pa.bool_()})


def sense_hash(sense: Sense) -> int:
    return text_hash("\4".join(sense)) if any(sense) else 0


def entry_hashes(table: pa.Table) -> np.ndarray:
    """Returns what tells entries apart. Without a sense, that is the hash of the pair."""
    return table["pair"].to_numpy() ^ table["sense"].to_numpy()


def senses_in(table: pa.Table) -> list[Sense]:
    senses, rows = [Sense()] * len(table), np.flatnonzero(table["sense"].to_numpy())
    found = map(Sense, *(strings(table[name].take(rows)) for name in ("context_text", "plural_form")))
    for row, sense in zip(rows.tolist(), found, strict=True):
        senses[row] = sense
    return senses


def sense_columns(senses: Sequence[Sense]) -> dict[str, pa.Array]:
    return {
        "context_text": pa.array([sense.context for sense in senses], pa.large_string()),
        "plural_form": pa.array([sense.plural_form for sense in senses], pa.large_string()),
        "sense": pa.array(list(map(sense_hash, senses)), pa.uint64()),
    }


class Extras:
    """Collects the extras of a file as it is read."""

    def __init__(self) -> None:
        self._rows: list[tuple] = []

    def add(self, row: Row, pairs_so_far: int) -> None:
        """row: has `written` in its context. If it is a pair, it has been counted."""
        _, sense, written, _ = context_of(row)
        assert written is not None
        origin, pair = pair_hash(Pair(row.source, row.target)), pair_hash(Pair(*map(tidied, written)))
        spelling = pair_hash(Pair(*written)) ^ pair  # Two spellings of a pair are two entries.
        hashes = pair, sense_hash(sense) ^ spelling, origin
        self._rows.append((*written, *sense, *hashes, row.line, pairs_so_far - 1, not row.left_out and pair == origin))

    def write(self, folder: Place) -> None:
        if self._rows:
            write_table(folder / EXTRAS, pa.table(list(zip(*self._rows, strict=True)), schema=_OF_EXTRAS))


def extras_in(folder: Place) -> pa.Table:
    return read_table(folder / EXTRAS) if (folder / EXTRAS).exists() else _OF_EXTRAS.empty_table()


def erase_extras(folder: Place, unwanted: np.ndarray) -> None:
    """Replaces the text of these pairs' extras with empty strings."""
    table = extras_in(folder)
    if (hit := is_among(table["pair"], unwanted) | is_among(table["origin"], unwanted)).any():
        for index, side in enumerate(Pair._fields):
            table = table.set_column(index, side, pc.if_else(hit, "", table[side]))
        write_table(folder / EXTRAS, table)


def entries_in(folder: Place, pairs: np.ndarray | None = None) -> pa.Table:
    """Returns the file's entries that have both sides, in their order. pairs: the wanted ones, if not all are."""

    def is_wanted(table: pa.Table) -> np.ndarray:
        is_whole = np.all([pc.binary_length(table[side]).to_numpy() > 0 for side in Pair._fields], axis=0)
        return is_whole if pairs is None else is_whole & is_among(table["pair"], pairs)

    extras, tables, places, start = extras_in(folder), [ENTRIES.empty_table()], [np.empty(0)], 0
    replaced = extras.filter(extras["replaces"])["row"].to_numpy()
    for table in (read_table(part, ENTRIES.names) for part in parts.parts_of(folder)):
        rows, start = start + np.arange(len(table)), start + len(table)
        chosen = is_wanted(table) & ~np.isin(rows, replaced)
        tables.append(_completed(table.filter(chosen), rows[chosen]))
        places.append(rows[chosen])
    if not len(extras := extras.filter(is_wanted(extras))):
        return pa.concat_tables(tables)
    tables.append(extras.append_column("is_extra", pc.invert(extras["replaces"])).select(ENTRIES.names))
    order = np.argsort(np.concatenate([*places, extras["row"].to_numpy()]), kind="stable")
    return pa.concat_tables(tables).take(order)


def _completed(part: pa.Table, rows: np.ndarray) -> pa.Table:
    """A part has only the columns that its file needs."""
    empty = pa.repeat(pa.scalar("", pa.large_string()), len(part))
    columns = {"context_text": empty, "plural_form": empty, "origin": part["pair"], "line": rows + 1}
    columns |= {"sense": np.zeros(len(part), "uint64"), "is_extra": np.zeros(len(part), bool)}
    return pa.table(columns | dict(zip(part.column_names, part.columns, strict=True)), schema=ENTRIES)
