"""The bytes and the text of a file that may be compressed or inside a zip."""

import bz2
import codecs
import gzip
import hashlib
import io
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import IO, Annotated, Any

from charset_normalizer.utils import identify_sig_or_bom
from pydantic import AfterValidator, PlainSerializer

from model.errors import InputError
from serving.files import place, printable, replacing
from serving.unpacking import BlockReader, bounded_blocks, check_member

MAX_LINE_CHARACTERS = 1_000_000
MAX_WHOLE_CHARACTERS = 100_000_000  # For formats whose parser holds a whole file.
DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# RuntimeError is what zipfile raises for a password or an unknown method.
_READ_ERRORS = (OSError, KeyError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_FIX = "Save it as UTF-8 or, for a corpus, set `encoding` on its entry (--encoding), such as cp1252 or gb18030."

# A file's name may hold bytes that are not UTF-8, which JSON cannot. Each is stored as NUL and two hex digits.
FileName = Annotated[
    str,
    PlainSerializer(lambda name: _UNDECODED_BYTE.sub(lambda byte: f"\0{ord(byte[0]) - 0xDC00:02x}", str(name))),
    AfterValidator(lambda name: re.sub("\0(..)", lambda byte: chr(0xDC00 + int(byte[1], 16)), name)),
]


@dataclass(frozen=True)
class Stream:
    """A file, or a member of a zip, that is decompressed as it is read."""

    path: FileName
    member: FileName | None = None  # Of a zip.
    copy: str | None = None  # Where its bytes are read from, if not from the original.

    def __str__(self) -> str:
        return printable(f"{self.path}/{self.member}" if self.member else self.path)

    @property
    def plain_name(self) -> PurePosixPath:
        """The whole name, without a compression suffix."""
        name = PurePosixPath(str(self))
        return name.with_suffix("") if name.suffix.lower() in DECOMPRESSORS else name

    @contextmanager
    def _opened(self, decompressed: bool = True, only_the_start: bool = False) -> Iterator[IO[bytes]]:
        try:
            with ExitStack() as stack:
                file: IO[bytes] = stack.enter_context(place(self.copy or self.path).open("rb"))
                if self.member and not self.copy:
                    archive = zipfile.ZipFile(file)
                    check_member(str(self), archive.getinfo(self.member))
                    file = stack.enter_context(archive.open(self.member))
                if decompressed and (decompress := DECOMPRESSORS.get(PurePosixPath(str(self)).suffix.lower())):
                    packed, file = file, stack.enter_context(decompress(file))
                    if not only_the_start:
                        file = io.BufferedReader(BlockReader(bounded_blocks(str(self), packed, file)), 2**16)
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

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """Yields a temporary copy of the decompressed bytes, for parsers that need to seek."""
        with tempfile.TemporaryFile() as copy:
            with self._opened() as file:
                shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield copy

    def _encoding(self, given: str) -> str:
        """Returns the encoding that the file's byte order mark states, or else the given one."""
        with self._opened(only_the_start=True) as file:
            return identify_sig_or_bom(file.read(4))[0] or given

    def has_byte_order_mark(self) -> bool:
        return bool(self._encoding(""))

    def lines(self, encoding: str = "utf-8") -> Iterator[str]:
        with self._opened() as file:
            yield from read_lines(file, str(self), self._encoding(encoding))

    def table_lines(self, encoding: str) -> Iterator[str]:
        """Yields the lines of a table. These may end in CR alone, as Excel for the Mac writes them."""
        head = self.head(encoding)
        with self._opened() as file:
            end = "\r" if "\r" in head.rstrip() and "\n" not in head else "\n"
            yield from read_lines(file, str(self), self._encoding(encoding), end=end)

    def head(self, encoding: str = "utf-8", size: int = 8_192) -> str:
        """Returns the start of the text, which is enough to tell what kind of file it is."""
        with self._opened(only_the_start=True) as file:
            return file.read(size).decode(self._encoding(encoding), "replace").removeprefix("\ufeff")

    def declared_encoding(self, given: str, declaration: re.Pattern, within: int = 8_192) -> str:
        """Returns the encoding that the file declares, unless the user has given another than UTF-8."""
        if given == "utf-8" and (found := declaration.match(self.head(size=within))):
            with suppress(LookupError):
                # A declaration of UTF-16 that could be read without a mark is left over from an earlier save.
                return given if codecs.lookup(found[1]).name.startswith("utf") else found[1]
        return given

    def blocks(self, encoding: str) -> Iterator[str]:
        """Yields the text in blocks, for formats in which a line means nothing."""
        encoding, line = self._encoding(encoding), 1
        with self._opened() as file:
            text = io.TextIOWrapper(file, encoding, errors="surrogateescape")
            try:
                for number, block in enumerate(iter(lambda: text.read(2**16), "")):
                    if bad := _UNDECODED_BYTE.search(block) or (not number and re.match(".?\0", block)):
                        line += block.count("\n", 0, bad.start())
                        raise InputError(f"{self}:{line}: this is not {encoding} text. {_FIX}")
                    line += block.count("\n")
                    yield block if number else block.removeprefix("\ufeff")
            except UnicodeError as error:
                raise InputError(f"{self}:{line}: this is not {encoding} text ({error}). {_FIX}") from error

    def whole(self, encoding: str) -> str:
        text = io.StringIO()
        for block in self.blocks(encoding):
            if text.tell() + text.write(block) > MAX_WHOLE_CHARACTERS:
                raise InputError(f"{self}: this format holds up to {MAX_WHOLE_CHARACTERS:,} characters. Split it.")
        return text.getvalue()


def read_lines(
    file: IO[bytes],
    name: str,
    encoding: str = "utf-8",
    on_bad_bytes: Callable[[str], None] | None = None,
    end: str = "\n",
) -> Iterator[str]:
    """Yields the lines of a file. Only LF and CRLF end one, so a stray separator inside a sentence shifts nothing.

    Bytes that do not decode are an error. With `on_bad_bytes`, they become U+FFFD instead, and that function is called
    with the file's name and the line's number.
    """
    text = io.TextIOWrapper(file, encoding, errors="surrogateescape", newline=end)
    try:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
            if line == "\n":  # A million of these fit into a kilobyte of gzip, so they must cost little.
                yield ""
                continue
            if on_bad_bytes and _UNDECODED_BYTE.search(line) and "\0" not in line:
                on_bad_bytes(f"{name}:{number}")
                line = _UNDECODED_BYTE.sub("\ufffd", line)
            is_unmarked_utf16 = number == 1 and line.count("\0") > max(1, len(line) // 8)
            if is_unmarked_utf16 or (not line.isascii() and _UNDECODED_BYTE.search(line)):
                raise InputError(f"{name}:{number}: this is not {encoding} text. {_FIX}")
            if "\0\0" in line and not on_bad_bytes:
                raise InputError(f"{name}:{number}: the line has NUL bytes, as a half-copied file does. Copy it again.")
            if number == 1 and not line.endswith("\n") and "\r" in line.rstrip():
                raise InputError(f"{name}:1: its lines end in CR alone. Save it with LF or CRLF line ends.")
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(f"{name}:{number}: the line is over {MAX_LINE_CHARACTERS:,} characters. Split it.")
            yield line.rstrip("\r\n").removeprefix("\ufeff")  # Joined files have a BOM on later lines too.
    except UnicodeError as error:
        raise InputError(f"{name}: this is not {encoding} text ({error}). {_FIX}") from error
