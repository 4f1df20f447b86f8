"""Pairs from tab-separated or aligned text."""

import hashlib
import itertools
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from components.corpus.streams import Stream
from model.errors import InputError

READER_VERSION = 1  # Part of each digest. Raise it when the same bytes would give other pairs.


class Pair(NamedTuple):
    """Either side may be empty."""

    source: str
    target: str


@dataclass(frozen=True)
class Corpus:
    """One tab-separated stream, or two aligned ones."""

    streams: tuple[Stream, ...]
    columns: tuple[int, int] | None = None
    encoding: str = "utf-8"

    def __str__(self) -> str:
        return " + ".join(map(str, self.streams))

    @property
    def paths(self) -> list[str]:
        return [stream.path for stream in self.streams]

    def digest(self) -> str:
        parts = [READER_VERSION, self.columns, self.encoding, *(stream.digest() for stream in self.streams)]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]

    def pairs(self) -> Iterator[Pair]:
        """One for every line."""
        for sides in self._tab_separated() if len(self.streams) == 1 else self._aligned():
            yield Pair(*(unicodedata.normalize("NFC", side.strip()) for side in sides))

    def _tab_separated(self) -> Iterator[tuple[str, str]]:
        source, target = self.columns or (1, 2)
        first_width, rows, quoted_rows = None, 0, 0
        for number, line in enumerate(self.streams[0].lines(self.encoding), 1):
            if not line.strip():
                yield "", ""
                continue
            fields = line.split("\t")  # No quoting: real sentences start with a quotation mark.
            if len(fields) < max(source, target):
                raise InputError(
                    f"{self}:{number}: found {len(fields)} tab-separated field(s), expected {max(source, target)}. "
                    "Put a tab between source and target, or give aligned files as {source: FILE, target: FILE}."
                )
            first_width = first_width or len(fields)
            if not self.columns and first_width == 2 and "".join(fields[2:]).strip():
                raise InputError(
                    f"{self}:{number}: found {len(fields)} tab-separated fields where the first row has 2. Remove the "
                    "tab inside the text, or set `columns: [1, 2]` on this entry to ignore further fields."
                )
            rows += 1
            quoted_rows += all(field[:1] == field[-1:] == '"' for field in fields)
            yield fields[source - 1], fields[target - 1]
        if quoted_rows == rows > 1:
            raise InputError(f"{self}:1: every field is in quotes, which would be read as text. Save it without them.")

    def _aligned(self) -> Iterator[tuple[str, str]]:
        counts, last_text = [0, 0], [0, 0]
        sides = itertools.zip_longest(*(stream.lines(self.encoding) for stream in self.streams))
        for number, (source, target) in enumerate(sides, 1):
            for side, line in enumerate((source, target)):
                counts[side] += line is not None
                last_text[side] = number if line and line.strip() else last_text[side]
            yield source or "", target or ""
        if max(last_text) > min(counts):  # Blank lines at the end of one side misalign nothing.
            raise InputError(
                f"{self.streams[0]} has {counts[0]:,} lines and {self.streams[1]} has {counts[1]:,}. "
                "Aligned files need the same number: find the missing or extra line."
            )
