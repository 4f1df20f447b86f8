"""The limits on compressed and nested input."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any

from model.errors import InputError

MOST_GROWTH = 200  # Text shrinks about fourfold, and a very repetitive memory fiftyfold.
ALWAYS_ALLOWED = 32 * 2**20
MOST_MEMBERS = 100_000
MOST_NESTING = 64


def check_growth(name: str, packed: float, unpacked: int) -> None:
    """Raises `InputError` if a file unpacks to far more than real text would."""
    if unpacked > max(ALWAYS_ALLOWED, MOST_GROWTH * packed):
        raise InputError(
            f"{name}: it unpacks to over {MOST_GROWTH} times its size, which is the limit past "
            f"{ALWAYS_ALLOWED >> 20} MB. If it is real text, unpack it first."
        )


def check_member(name: str, member: zipfile.ZipInfo) -> None:
    """Checks the size that a zip's member states. That is enough, since zipfile never reads more."""
    check_growth(name, member.compress_size, member.file_size)


def check_archive(name: str, members: list[zipfile.ZipInfo]) -> None:
    if len(members) > MOST_MEMBERS:
        raise InputError(f"{name}: it holds over {MOST_MEMBERS:,} files, which is the limit. Unpack it first.")
    check_growth(name, sum(member.compress_size for member in members), sum(member.file_size for member in members))


def bounded_blocks(name: str, packed: IO[bytes], unpacked: IO[bytes]) -> Iterator[bytes]:
    """Yields the unpacked bytes. It reads far ahead, so that a decompression bomb is refused before any is parsed."""
    total = 0
    while block := unpacked.read(ALWAYS_ALLOWED + 1):
        check_growth(name, packed.tell(), total := total + len(block))
        yield block


class BlockReader(io.RawIOBase):
    """A file over blocks of bytes."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks, self._rest = iter(blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
