"""A corpus, and the choice of its reader."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple
from unicodedata import normalize

from components.corpus.formats import aligned, delimited, markup, po, records, tmx, wmt, xliff
from components.corpus.formats.reading import Reading, Row
from components.corpus.streams import MAX_LINE_CHARACTERS, Stream
from model.errors import InputError
from serving.settings import Languages

READER_VERSION = 1  # Part of each digest. Raise it when the same bytes would give other pairs.

type Reader = Callable[[Reading], Iterator[Row]]


def _read_xlsx(reading: Reading) -> Iterator[Row]:
    from components.corpus.formats.xlsx import read_xlsx  # openpyxl is slow to import.

    return read_xlsx(reading)


def _read_xml(reading: Reading) -> Iterator[Row]:
    root = root_of(reading.stream, reading.encoding)
    if root in wmt.SIDE_ROOTS:
        raise InputError(f"{reading.stream}: it holds one side of a test set. Give both, as source and target.")
    if root not in BY_ROOT:
        found = f"its root is <{root}>" if root else "it does not start as XML"
        raise InputError(
            f"{reading.stream}:1: this is not TMX, XLIFF or WMT's XML: {found}. Check it and its `encoding`."
        )
    return BY_ROOT[root](reading)


BY_ROOT: dict[str | None, Reader] = {"tmx": tmx.read_tmx, "xliff": xliff.read_xliff, "dataset": wmt.read_wmt_xml}
BY_SUFFIX: dict[str, Reader] = {
    **dict.fromkeys((".tsv", ".tab", ".txt"), delimited.read_tsv),
    ".csv": delimited.read_csv,
    **dict.fromkeys((".xlsx", ".xlsm"), _read_xlsx),
    **dict.fromkeys((".tmx", ".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff", ".xml", ".sgm", ".sgml"), _read_xml),
    ".po": po.read_po,
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), records.read_json),
    ".parquet": records.read_parquet,
}
_NOT_READ = {".xls": "xlsx", ".ods": "xlsx", ".sdltm": "TMX", ".mo": "PO", ".tar": "zip", ".tgz": "zip"}


def root_of(stream: Stream, encoding: str) -> str | None:
    return markup.root_name(stream.head(encoding, 2**16))


class Pair(NamedTuple):
    """Either side may be empty."""

    source: str
    target: str


@dataclass(frozen=True)
class Corpus:
    """One stream, or one for each side. Without languages, a file is taken in its own direction."""

    streams: tuple[Stream, ...]
    columns: tuple[int | str, int | str] | None = None
    encoding: str = "utf-8"
    languages: Languages | None = None

    def __str__(self) -> str:
        return " + ".join(map(str, self.streams))

    @property
    def paths(self) -> list[str]:
        return [stream.path for stream in self.streams]

    def digest(self) -> str:
        parts = [READER_VERSION, self.columns, self.encoding, *(stream.digest() for stream in self.streams)]
        if self.languages:
            reader = BY_SUFFIX.get(self.streams[0].plain_name.suffix.lower(), delimited.read_tsv)
            parts += [self.languages.source, self.languages.target, reader.__name__]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]

    def rows(self) -> Iterator[Row]:
        """One for every line or entry, also those that are left out."""
        reading = Reading(self.streams, self.columns, self.encoding, self.languages)
        for line, source, target, left_out in self._reader()(reading):
            if len(source) + len(target) > 2 * MAX_LINE_CHARACTERS:
                raise InputError(f"{self}:{line}: a side is over {MAX_LINE_CHARACTERS:,} characters. Split it.")
            yield Row(line, normalize("NFC", source.strip()), normalize("NFC", target.strip()), left_out)

    def pairs(self) -> Iterator[Pair]:
        return (Pair(row.source, row.target) for row in self.rows() if not row.left_out)

    def _reader(self) -> Reader:
        suffix = self.streams[0].plain_name.suffix.lower()
        if len(self.streams) == 2:
            if all(root_of(stream, self.encoding) in wmt.SIDE_ROOTS for stream in self.streams):
                return wmt.read_sides
            return aligned.read_aligned
        if suffix in _NOT_READ:
            raise InputError(f"{self}: {suffix} files are not read. Save it as {_NOT_READ[suffix]}.")
        if suffix in BY_SUFFIX:
            return BY_SUFFIX[suffix]
        return BY_ROOT.get(root_of(self.streams[0], self.encoding), delimited.read_tsv)
