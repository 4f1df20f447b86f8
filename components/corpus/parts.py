"""Parquet folders that are kept per input file, by content. Row n of a folder belongs to line n + 1 of its file."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from components.tables import read_table
from serving.files import Place, children, write_bytes

_COMPLETE = "_complete"


def is_complete(folder: Place) -> bool:
    return (folder / _COMPLETE).exists()


def complete(folder: Place) -> None:
    write_bytes(folder / _COMPLETE, b"")


def part_path(folder: Place, number: int) -> Place:
    return folder / f"part-{number:06d}.parquet"


def parts_of(folder: Place) -> list[Place]:
    return [child for child in children(folder) if child.name.startswith("part-")]


def read_rows(folders: Iterable[Place], columns: Sequence[str], rows: np.ndarray | None = None) -> pa.Table:
    """rows: counted through all the folders, in any order, or None for all. Only they are held in memory."""
    tables = (read_table(part, columns) for folder in folders for part in parts_of(folder))
    if rows is None:
        return pa.concat_tables(tables)
    order = np.argsort(rows)
    ascending, taken, start = np.asarray(rows)[order], [], 0
    for table in tables:
        first, last = np.searchsorted(ascending, [start, start + len(table)])
        taken.append(table.take(ascending[first:last] - start))
        start += len(table)
    return pa.concat_tables(taken).take(np.argsort(order))
