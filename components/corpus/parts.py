"""Parquet folders that are kept per input file, by content. Row n of a folder belongs to line n + 1 of its file."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset

_COMPLETE = "_complete"


def is_complete(folder: Path) -> bool:
    return (folder / _COMPLETE).exists()


def begin(folder: Path) -> None:
    """Clears what a killed run left."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


def complete(folder: Path) -> None:
    (folder / _COMPLETE).touch()


def part_path(folder: Path, number: int) -> Path:
    return folder / f"part-{number:06d}.parquet"


def parts_of(folder: Path) -> list[Path]:
    return sorted(folder.glob("part-*.parquet"))


def read_rows(folders: Iterable[Path], columns: Sequence[str], rows: np.ndarray | None = None) -> pa.Table:
    """rows: counted through all the folders, or None for all."""
    dataset = pyarrow.dataset.dataset([str(part) for folder in folders for part in parts_of(folder)], format="parquet")
    table = dataset.to_table(columns=list(columns))
    return table if rows is None else table.take(rows)
