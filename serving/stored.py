"""Files that appear whole or not at all, and dataclasses stored as JSON."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pydantic import TypeAdapter


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def to_json(value: Any) -> bytes:
    return TypeAdapter(type(value)).dump_json(value, indent=1)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as file:
        file.write(to_json(value))


def read_json[T](path: Path, kind: type[T]) -> T:
    return TypeAdapter(kind).validate_json(path.read_bytes())
