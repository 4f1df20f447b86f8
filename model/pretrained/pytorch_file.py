"""Reads `pytorch_model.bin` without PyTorch, and without running any code from it.

Both formats hold a pickle that describes each tensor as a view of a storage. Since PyTorch 1.6 the pickle and the
storages are members of a zip file. Before that they lay one after another.
"""

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any, NamedTuple

import ml_dtypes
import numpy as np

_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
_STORAGE_TYPES = {
    "FloatStorage": "<f4",
    "HalfStorage": "<f2",
    "BFloat16Storage": ml_dtypes.bfloat16,
    "DoubleStorage": "<f8",
    "LongStorage": "<i8",
}


class _Storage(NamedTuple):
    key: str
    kind: str  # A key of _STORAGE_TYPES.


class _View(NamedTuple):
    storage: _Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In elements.

    def of(self, storages: dict[str, np.ndarray]) -> np.ndarray:
        flat = storages[self.storage.key]
        strides = [stride * flat.itemsize for stride in self.strides]
        # This constructor checks that the view lies within the storage.
        return np.ndarray(self.shape, flat.dtype, flat.view("uint8"), self.offset * flat.itemsize, strides)


class _TensorUnpickler(pickle.Unpickler):
    """Builds descriptions of tensors, and refuses a pickle that names anything else. It imports nothing."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.dtypes: dict[str, np.dtype] = {}  # Of each storage, by key.

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2" | "_rebuild_tensor":
                return lambda *arguments: _View(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", _ if name in _STORAGE_TYPES:
                return name
        raise ValueError(f"it asks for {module}.{name}, and transloom runs no code from a checkpoint")

    def persistent_load(self, identifier: Any) -> _Storage:
        _, kind, key, *_ = identifier
        self.dtypes[key] = np.dtype(_STORAGE_TYPES[kind])
        return _Storage(key, kind)


def read_pytorch_file(path: Path) -> dict[str, np.ndarray]:
    """Returns a state dictionary's tensors by name. Raises `ValueError` for any other content."""
    try:
        with path.open("rb") as file:
            is_zip = file.read(4) == b"PK\x03\x04"
            file.seek(0)
            views, storages = _read_zip(file) if is_zip else _read_sequence(file, path.stat().st_size)
        return {name: view.of(storages) for name, view in views.items()}
    except (pickle.UnpicklingError, zipfile.BadZipFile, EOFError, LookupError, TypeError, AttributeError) as error:
        raise ValueError("it is cut off, or is no PyTorch state dictionary") from error


def _read_zip(file: IO[bytes]) -> tuple[dict[str, _View], dict[str, np.ndarray]]:
    with zipfile.ZipFile(file) as archive:
        top = archive.namelist()[0].partition("/")[0]
        with archive.open(f"{top}/data.pkl") as pickled:
            views = (unpickler := _TensorUnpickler(pickled)).load()
        dtypes = unpickler.dtypes
        return views, {key: np.frombuffer(archive.read(f"{top}/data/{key}"), dtypes[key]) for key in dtypes}


def _read_sequence(file: IO[bytes], size: int) -> tuple[dict[str, _View], dict[str, np.ndarray]]:
    if _TensorUnpickler(file).load() != _MAGIC_NUMBER:
        raise pickle.UnpicklingError
    for _ in ("version of the format", "description of the machine"):
        _TensorUnpickler(file).load()
    views, storages = (unpickler := _TensorUnpickler(file)).load(), {}
    for key in _TensorUnpickler(file).load():
        dtype = unpickler.dtypes[key]
        length = int.from_bytes(file.read(8), "little") * dtype.itemsize
        if length > size - file.tell():
            raise EOFError
        storages[key] = np.frombuffer(file.read(length), dtype)
    return views, storages
