"""Parquet folders that are kept per input file, by content. Each has a row for every pair of its file."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from components.tables import count_rows, read_table
from serving.files import Place, children, write_bytes

_COMPLETE = "_complete"


def is_complete(folder: Place) -> bool:
    return (folder / _COMPLETE).exists()


def complete(folder: Place) -> None:
    """Marks a folder as having all of its parts."""
    write_bytes(folder / _COMPLETE, b"")


def part_path(folder: Place, number: int) -> Place:
    return folder / f"part-{number:06d}.parquet"


def parts_of(folder: Place) -> list[Place]:
    return [child for child in children(folder) if child.name.startswith("part-")]


def lines_of(folder: Place) -> np.ndarray:
    """Returns the line at which each pair stands in its file. Without that column, each line had a pair."""
    table = read_rows([folder], ["line"])
    return table["line"].to_numpy() if table.num_columns else np.arange(sum(map(count_rows, parts_of(folder)))) + 1


def rows_by_hash(folder: Place) -> np.ndarray:
    """Returns the rows of a folder in order of their `hash`, which shuffles them alike in every run."""
    return np.argsort(read_rows([folder], ["hash"])["hash"].to_numpy(), kind="stable")


def read_rows(folders: Iterable[Place], columns: Sequence[str] | None, rows: np.ndarray | None = None) -> pa.Table:
    """Returns the given rows of these folders as one table. Only those rows are held in memory.

    rows: counted through all the folders, in any order, or None for all.
    """
    if rows is None:
        return pa.concat_tables(read_table(part, columns) for folder in folders for part in parts_of(folder))
    order = np.argsort(rows)
    return pa.concat_tables(rows_by_part(folders, columns, np.asarray(rows)[order])).take(np.argsort(order))


def rows_by_part(folders: Iterable[Place], columns: Sequence[str] | None, ascending: np.ndarray) -> Iterator[pa.Table]:
    """Yields the given rows, which are counted through all the folders, as one table for each part."""
    start = 0
    for table in (read_table(part, columns) for folder in folders for part in parts_of(folder)):
        first, last = np.searchsorted(ascending, [start, start + len(table)])
        yield table.take(ascending[first:last] - start)
        start += len(table)
