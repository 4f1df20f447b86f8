"""The one file-system layer: every place is a local path or a URI such as gs://bucket/folder."""

import functools
import glob
import hashlib
import os
import re
import shutil
import tempfile
import uuid
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

import filelock
from pydantic import TypeAdapter
from upath import UPath

from model.errors import InputError
from serving.urls import refuse_credentials

type Place = Path | UPath

_LARGE_FILE = 2**25
_large_digests: dict[tuple[int, ...], str] = {}
RESTORE = "Restore it from a backup."


class DamagedFileError(InputError):
    """A file that transloom stored is missing or can no longer be read."""

    def __init__(self, path: Place, cause: str, remedy: str = RESTORE) -> None:
        super().__init__(path, cause, remedy)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return "{} is damaged: {}. {}".format(*self.args)


@contextmanager
def reading(path: Place, remedy: str = RESTORE) -> Iterator[None]:
    """Wraps the reading of a stored file, so that damage is reported with the file's name and the remedy."""
    try:
        yield
    except FileNotFoundError:
        raise DamagedFileError(path, "it is missing", remedy) from None
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise DamagedFileError(path, "it is cut off or overwritten", remedy) from error


def printable(name: object) -> str:
    """Returns a file's name with escapes for control characters and for bytes that are not UTF-8."""
    whole = re.sub("[\ud800-\udc7f\udd00-\udfff]", "\ufffd", str(name))  # The other surrogates stand for bytes.
    text = whole.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return re.sub("[\x00-\x1f\x7f-\x9f]", lambda control: ascii(control[0])[1:-1], text)


def printable_lines(message: object) -> str:
    """Does `printable` for each line, so that what a message quotes cannot control a terminal."""
    return "\n".join(map(printable, str(message).split("\n")))


def place(where: str | Place) -> Place:
    """Returns a `Path` for a local path, or a `UPath` for a URI."""
    if not isinstance(where, str):
        return where
    if "://" not in (where := where.removeprefix("file://")):
        return Path(where)
    refuse_credentials(where)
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


def files_under(folder: Place, _above: tuple[Path, ...] = ()) -> list[Place]:
    """Returns the files in a folder at any depth, except those in hidden folders. A link that loops is left out."""
    found: list[Place] = []
    if isinstance(folder, Path):
        if (real := folder.resolve()) in _above:
            return found
        _above = (*_above, real)
    for child in children(folder):
        if not child.is_dir():
            found.append(child)
        elif not child.name.startswith("."):
            found += files_under(child, _above)
    return found


def split_pattern(pattern: str) -> tuple[Place, str]:
    """Returns the deepest folder of a glob that exists as it is written, and the rest of the glob.

    Only the rest is a pattern, so that a folder such as `Project [2024]` is not taken for one.
    """
    whole = place(pattern)
    folder = next((parent for parent in whole.parents if not glob.has_magic(str(parent)) or parent.is_dir()), whole)
    return folder, "/".join(whole.parts[len(folder.parts) :])


def matching(pattern: str) -> list[Place]:
    """Returns the files and folders that match a glob, sorted by name."""
    folder, rest = split_pattern(pattern)
    if isinstance(folder, Path):
        return [folder / name for name in sorted(glob.glob(rest, root_dir=folder, recursive=True))]
    names = folder.fs.glob(f"{glob.escape(folder.path.rstrip('/'))}/{rest}")
    return [folder.with_segments(name) for name in sorted(names)]


def make_folder(folder: Place) -> None:
    if isinstance(folder, Path):  # An object store has no folders, and would try to make the bucket.
        folder.mkdir(parents=True, exist_ok=True)


def make_private_folder(folder: Place) -> None:
    """Makes a folder that only its owner can enter. One that exists stays as its owner has set it."""
    if isinstance(folder, Path):
        folder.mkdir(0o700, parents=True, exist_ok=True)


def remove(what: Place) -> None:
    """Removes a file or a whole folder, if it exists."""
    if isinstance(what, Path):
        shutil.rmtree(what) if what.is_dir() else what.unlink(missing_ok=True)
    elif glob.has_magic(what.path):  # `rm` would take it for a pattern.
        for file in what.fs.find(what.path):
            what.fs.rm_file(file)
    elif what.exists():
        what.fs.rm(what.path, recursive=True)


@contextmanager
def replacing(path: Place) -> Iterator[IO[bytes]]:
    """Yields a file to write, which then replaces `path` whole or not at all."""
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


def create_exclusively(path: Place, content: bytes) -> bool:
    """Writes the file unless it exists. Of several processes or machines that try at once, one gets True."""
    if isinstance(path, Path):
        make_folder(path.parent)
        with filelock.FileLock(path.with_name(".creating")):
            if is_new := not path.exists():
                write_bytes(path, content)
        return is_new
    try:
        path.fs.pipe_file(path.path, content, mode="create")  # A conditional write.
    except FileExistsError:
        return False
    return True


def copy_file(source: Place, destination: Place) -> None:
    if not isinstance(source, Path) and not isinstance(destination, Path) and source.fs is destination.fs:
        source.fs.cp_file(source.path, destination.path)  # Within the store.
        return
    with source.open("rb") as original, replacing(destination) as copy:
        shutil.copyfileobj(original, copy)


def link_file(source: Place, destination: Place) -> bool:
    """Makes `destination` a second name of a file that never changes. Returns False where that is not possible."""
    if not isinstance(source, Path) or not isinstance(destination, Path):
        return False
    make_folder(destination.parent)
    partial = destination.with_name(f".{destination.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        partial.hardlink_to(source)
        partial.replace(destination)
    except OSError:  # Another file system, or one without hard links.
        return False
    finally:
        partial.unlink(missing_ok=True)
    return True


def copy_folder(
    source: Place, destination: Place, leave_out: tuple[Place, ...] = (), link: Collection[Place] = ()
) -> None:
    """Copies a folder's files. Those in `link` become hard links where they can."""
    for file in files_under(source):
        copy = destination.joinpath(*file.parts[len(source.parts) :])
        if file not in leave_out and not (file in link and link_file(file, copy)):
            copy_file(file, copy)


def file_digest(path: Place) -> str:
    """Returns the SHA-256. Large weights are read once, however many versions share their file."""
    if isinstance(path, Path) and (found := path.stat()).st_size > _LARGE_FILE:
        if (key := (found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns)) not in _large_digests:
            _large_digests[key] = _digest(path)
        return _large_digests[key]
    return _digest(path)


def _digest(path: Place) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


@contextmanager
def read_locally(folder: Place) -> Iterator[Path]:
    """Yields the folder as a local path, for libraries that take no URI."""
    if isinstance(folder, Path):
        with _without_wildcards(folder) as plain:
            yield plain
        return
    with tempfile.TemporaryDirectory() as local:
        copy_folder(folder, Path(local))
        yield Path(local)


@contextmanager
def written_locally(folder: Place) -> Iterator[Path]:
    """Yields a local path whose files end up in the folder, for libraries that take no URI."""
    if isinstance(folder, Path):
        make_folder(folder)
        with _without_wildcards(folder) as plain:
            yield plain
        return
    with tempfile.TemporaryDirectory() as local:
        yield Path(local)
        copy_folder(Path(local), folder)


@contextmanager
def _without_wildcards(folder: Path) -> Iterator[Path]:
    """Yields a path to the folder that has no wildcard characters.

    TensorFlow and Beam take every path for a pattern, so they reach a folder such as `Models [v2]` by a link.
    """
    if not re.search(r"[*?[\\]", str(folder)):
        yield folder
        return
    with tempfile.TemporaryDirectory() as parent:
        (link := Path(parent, "folder")).symlink_to(folder.absolute())
        yield link


def to_json(value: Any) -> bytes:
    return _adapter(cast(Any, type(value))).dump_json(value, indent=1)


def write_json(path: Place, value: Any) -> None:
    write_bytes(path, to_json(value))


def read_json[T](path: Place, kind: type[T], remedy: str = RESTORE) -> T:
    with reading(path, remedy):
        return _adapter(cast(Any, kind)).validate_json(path.read_bytes())


def read_json_if_whole[T](path: Place, kind: type[T]) -> T | None:
    """Returns None for a file that is missing or damaged."""
    try:
        return read_json(path, kind)
    except DamagedFileError:
        return None


@functools.cache
def _adapter(kind: Any) -> TypeAdapter:
    return TypeAdapter(kind)  # Building one takes far longer than using it.
