"""Puts chosen rows of many files in a given order, with a bounded number of them in memory."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from components.corpus.parts import rows_by_part
from serving.files import Place

BUCKET_ROWS = 50_000


def rows_in_order(folders: Iterable[Place], columns: Sequence[str], rows: np.ndarray) -> Iterator[pa.Table]:
    """Yields the same rows as `parts.read_rows`, in tables of BUCKET_ROWS.

    Each row is first written to a temporary file for its table, so only one table is in memory at a time.
    """
    ranks = np.argsort(rows)
    with tempfile.TemporaryDirectory() as name:
        buckets = [Path(name, str(number)) for number in range(-(-len(rows) // BUCKET_ROWS))]
        start = 0
        for table in rows_by_part(folders, columns, rows[ranks]):
            of_part = ranks[start : start + len(table)]
            table, numbers = table.append_column("rank", [of_part]), of_part // BUCKET_ROWS
            for number in np.unique(numbers):
                with buckets[number].open("ab") as file, pa.ipc.new_stream(file, table.schema) as writer:
                    writer.write_table(table.filter(numbers == number))
            start += len(table)
        for bucket in buckets:
            yield pa.concat_tables(_streams_in(bucket)).sort_by("rank").drop_columns("rank")


def _streams_in(path: Path) -> Iterator[pa.Table]:
    file = pa.BufferReader(path.read_bytes())
    while file.tell() < file.size():
        yield pa.ipc.open_stream(file).read_all()
