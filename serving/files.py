"""The one file-system layer: every place is a local path or a URI such as gs://bucket/folder."""

import glob
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pydantic import TypeAdapter
from upath import UPath

from model.errors import InputError

type Place = Path | UPath


def place(where: str | Place) -> Place:
    if not isinstance(where, str):
        return where
    if "://" not in (where := where.removeprefix("file://")):
        return Path(where)
    try:
        remote = UPath(where, use_listings_cache=False)  # Other machines write there too.
        _ = remote.fs
    except (ImportError, ValueError) as error:
        raise InputError(
            f"{where}: this kind of URI cannot be opened ({error}). Use gs://, s3:// or a path."
        ) from error
    return remote


def children(folder: Place) -> list[Place]:
    return sorted(folder.iterdir(), key=str) if folder.is_dir() else []


def files_under(folder: Place) -> list[Place]:
    """At any depth, except in hidden folders."""
    found: list[Place] = []
    for child in children(folder):
        if not child.is_dir():
            found.append(child)
        elif not child.name.startswith("."):
            found += files_under(child)
    return found


def matching(pattern: str) -> list[Place]:
    root = place(pattern)
    if isinstance(root, Path):
        return [Path(name) for name in sorted(glob.glob(str(root), recursive=True))]
    return [root.with_segments(name) for name in sorted(root.fs.glob(root.path))]


def make_folder(folder: Place) -> None:
    if isinstance(folder, Path):  # An object store has no folders, and would try to make the bucket.
        folder.mkdir(parents=True, exist_ok=True)


def remove(what: Place) -> None:
    """A file or a whole folder, if it is there."""
    if isinstance(what, Path):
        shutil.rmtree(what) if what.is_dir() else what.unlink(missing_ok=True)
    elif what.exists():
        what.fs.rm(what.path, recursive=True)


@contextmanager
def replacing(path: Place) -> Iterator[IO[bytes]]:
    """A file that appears whole or not at all."""
    if not isinstance(path, Path):
        with tempfile.NamedTemporaryFile() as local:
            yield local
            local.flush()
            path.fs.put_file(local.name, path.path)  # An upload is atomic.
        return
    make_folder(path.parent)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Place, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def copy_file(source: Place, destination: Place) -> None:
    with source.open("rb") as original, replacing(destination) as copy:
        shutil.copyfileobj(original, copy)


def copy_folder(source: Place, destination: Place, leave_out: tuple[Place, ...] = ()) -> None:
    for file in files_under(source):
        if file not in leave_out:
            copy_file(file, destination.joinpath(*file.parts[len(source.parts) :]))


@contextmanager
def read_locally(folder: Place) -> Iterator[Path]:
    """For libraries that take only local paths."""
    if isinstance(folder, Path):
        yield folder
        return
    with tempfile.TemporaryDirectory() as local:
        copy_folder(folder, Path(local))
        yield Path(local)


@contextmanager
def written_locally(folder: Place) -> Iterator[Path]:
    """For libraries that take only local paths."""
    if isinstance(folder, Path):
        yield folder
        return
    with tempfile.TemporaryDirectory() as local:
        yield Path(local)
        copy_folder(Path(local), folder)


def to_json(value: Any) -> bytes:
    return TypeAdapter(type(value)).dump_json(value, indent=1)


def write_json(path: Place, value: Any) -> None:
    write_bytes(path, to_json(value))


def read_json[T](path: Place, kind: type[T]) -> T:
    return TypeAdapter(kind).validate_json(path.read_bytes())
