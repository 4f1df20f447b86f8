"""The lines of a file that may be compressed or inside a zip."""

import bz2
import gzip
import hashlib
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import IO, Any

from model.errors import InputError
from serving.files import place, replacing

MAX_LINE_CHARACTERS = 1_000_000
DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# RuntimeError is what zipfile raises for a password or an unknown method.
_READ_ERRORS = (OSError, KeyError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Stream:
    path: str
    member: str | None = None  # Of a zip.
    copy: str | None = None  # Where its bytes are read from, if not from the original.

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def plain_name(self) -> PurePosixPath:
        """The whole name, less a compression suffix."""
        name = PurePosixPath(str(self))
        return name.with_suffix("") if name.suffix.lower() in DECOMPRESSORS else name

    @contextmanager
    def _opened(self, decompressed: bool = True) -> Iterator[IO[bytes]]:
        try:
            with ExitStack() as stack:
                file: IO[bytes] = stack.enter_context(place(self.copy or self.path).open("rb"))
                if self.member and not self.copy:
                    file = stack.enter_context(zipfile.ZipFile(file).open(self.member))
                if decompressed and (decompress := DECOMPRESSORS.get(PurePosixPath(str(self)).suffix.lower())):
                    file = stack.enter_context(decompress(file))
                yield file
        except _READ_ERRORS as error:
            raise InputError(f"{self}: cannot be read ({error}). Check that it is whole and readable.") from error

    def make_copy(self) -> None:
        def blocks() -> Iterator[bytes]:
            """A generator, so that a failure to write is not taken for a fault in the user's file."""
            with replace(self, copy=None)._opened(decompressed=False) as original:
                yield from iter(lambda: original.read(2**20), b"")

        assert self.copy is not None
        with replacing(place(self.copy)) as file:
            file.writelines(blocks())

    def digest(self) -> str:
        with self._opened(decompressed=False) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]

    def lines(self, encoding: str = "utf-8") -> Iterator[str]:
        with self._opened() as file:
            yield from read_lines(file, str(self), encoding)


def read_lines(
    file: IO[bytes], name: str, encoding: str = "utf-8", on_bad_bytes: Callable[[str], None] | None = None
) -> Iterator[str]:
    """Only LF and CRLF end a line, so that a stray separator inside a sentence shifts nothing.

    Bytes that do not decode are an error, or with `on_bad_bytes` become U+FFFD, and it is told where.
    """
    text = io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="\n")
    fix = "Save it as UTF-8 or, for a corpus, set `encoding` on its entry."
    try:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
            if on_bad_bytes and _UNDECODED_BYTE.search(line) and "\0" not in line:
                on_bad_bytes(f"{name}:{number}")
                line = _UNDECODED_BYTE.sub("\ufffd", line)
            if _UNDECODED_BYTE.search(line) or (number == 1 and line.count("\0") > 1):  # UTF-16 without a BOM.
                raise InputError(f"{name}:{number}: this is not {encoding} text. {fix}")
            if number == 1 and not line.endswith("\n") and "\r" in line.rstrip():
                raise InputError(f"{name}:1: its lines end in CR alone. Save it with LF or CRLF line ends.")
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(f"{name}:{number}: the line is over {MAX_LINE_CHARACTERS:,} characters. Split it.")
            yield line.rstrip("\r\n").removeprefix("\ufeff")  # Joined files have a BOM on later lines too.
    except UnicodeError as error:
        raise InputError(f"{name}: this is not {encoding} text ({error}). {fix}") from error
