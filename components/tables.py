"""Tables and arrays in files, wherever those are."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from serving.files import Place, replacing


def read_table(path: Place, columns: Sequence[str] | None = None) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(path.read_bytes())).read(columns)


def write_table(path: Place, table: pa.Table) -> None:
    with replacing(path) as file:
        pq.write_table(table, file, compression="zstd")


def read_arrays(path: Place) -> dict[str, np.ndarray]:
    with path.open("rb") as file:
        return dict(np.load(file))


def write_arrays(path: Place, arrays: dict[str, np.ndarray]) -> None:
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_hashes(path: Place) -> np.ndarray:
    """None, if there is no such file."""
    return read_arrays(path)["hashes"] if path.exists() else np.empty(0, "uint64")


def write_hashes(path: Place, hashes: np.ndarray) -> None:
    write_arrays(path, {"hashes": hashes})
