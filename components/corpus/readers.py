"""A corpus, and the choice of its reader."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple
from unicodedata import normalize

from components.corpus.cleaning.placeholders import spells_its_number_out
from components.corpus.formats import aligned, delimited, keyed, markup, po, qt, records, synced, tmx, wmt, xliff
from components.corpus.formats.markers import without_marker
from components.corpus.formats.reading import (
    BLANK,
    MOST_BLANK_LINES,
    ONLY_FOR_THE_MEMORY,
    UNAPPROVED,
    Reading,
    Row,
    RowInContext,
    context_of,
    in_context,
)
from components.corpus.streams import MAX_LINE_CHARACTERS, Stream
from model.errors import InputError
from serving.settings import Languages

READER_VERSION = 4  # Raise it when the same bytes would give other entries. A workspace keeps its earlier readings.

type Reader = Callable[[Reading], Iterator[Row]]


def _read_xlsx(reading: Reading) -> Iterator[Row]:
    from components.corpus.formats.xlsx import read_xlsx  # openpyxl is slow to import.

    return read_xlsx(reading)


def _read_xml(reading: Reading) -> Iterator[Row]:
    root = root_of(reading.stream, reading.encoding)
    if root in wmt.SIDE_ROOTS:
        raise InputError(f"{reading.stream}: it holds one side of a test set. Give both, as source and target.")
    if root == "resources":
        return keyed.refuse_one_language(reading)
    if root not in BY_ROOT:
        found = f"its root is <{root}>" if root else "it does not start as XML"
        raise InputError(
            f"{reading.stream}:1: this is not TMX, XLIFF, Qt's or WMT's XML: {found}. Check it and its `encoding`."
        )
    return BY_ROOT[root](reading)


BY_ROOT: dict[str | None, Reader] = {
    "tmx": tmx.read_tmx,
    "xliff": xliff.read_xliff,
    "dataset": wmt.read_wmt_xml,
    "ts": qt.read_qt,
}
# These functions' names are part of each file's digest, so they never change. tests/released holds them to that.
BY_SUFFIX: dict[str, Reader] = {
    **dict.fromkeys((".tsv", ".tab", ".txt"), delimited.read_tsv),
    ".csv": delimited.read_csv,
    **dict.fromkeys((".xlsx", ".xlsm"), _read_xlsx),
    **dict.fromkeys((".tmx", ".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff", ".xml", ".sgm", ".sgml"), _read_xml),
    ".po": po.read_po,
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), records.read_json),
    ".parquet": records.read_parquet,
}
# These were once read as tab-separated text if they were named on their own, and their digests still say so.
BY_LATER_SUFFIX: dict[str, Reader] = {
    **dict.fromkeys(keyed.ONE_LANGUAGE.keys() - BY_SUFFIX.keys(), keyed.refuse_one_language),
    ".mo": po.read_mo,
    ".pot": po.read_po,
    ".ts": _read_xml,
    synced.SUFFIX: synced.read_synced,
}
_OF_CATALOGUES = (_read_xml, po.read_po, po.read_mo, keyed.read_keyed)  # Tables are checked as their layout is chosen.
_OF_PROGRAMS = (po.read_po, po.read_mo, keyed.read_keyed, synced.read_synced)
_NOT_READ = {".xls": "xlsx", ".ods": "xlsx", ".sdltm": "TMX", ".tar": "zip", ".tgz": "zip"}


def root_of(stream: Stream, encoding: str) -> str | None:
    return markup.root_name(stream.head(encoding, 2**16))


class Pair(NamedTuple):
    """A source text and its translation. Either side may be empty."""

    source: str
    target: str


@dataclass(frozen=True)
class Corpus:
    """Parallel text in one stream, or in one for each side. Without languages, a file is read in its own direction."""

    streams: tuple[Stream, ...]
    columns: tuple[int | str, int | str] | None = None
    encoding: str = "utf-8"
    languages: Languages | None = None
    unapproved: bool = False  # Whether it takes fuzzy entries, drafts and the like too.
    reader_version: int = 1  # That of the reader which gave its stored pairs. It only enters the digest.
    holds_terms: bool = False  # As a glossary does. Terms may look like keys, or like another language.
    withheld: tuple[int, ...] = ()  # The numbers of the rows that a lock shows to be drafts or stale.

    def __str__(self) -> str:
        return " + ".join(map(str, self.streams))

    @property
    def paths(self) -> list[str]:
        return [stream.path for stream in self.streams]

    @property
    def is_a_programs(self) -> bool:
        """Whether a program shows these very texts. Its sides are then joined by key, and their white space counts."""
        return self._reader() in _OF_PROGRAMS

    def digest(self, of_streams: list[str] | None = None) -> str:
        """Returns a digest of the files' bytes and of everything that decides how they are read.

        of_streams: the files' own digests, if they are known.
        """
        parts = [self.reader_version, self.columns, self.encoding, *(of_streams or map(Stream.digest, self.streams))]
        if self.languages:
            reader = BY_SUFFIX.get(self.streams[0].plain_name.suffix.lower(), delimited.read_tsv)
            parts += [self.languages.source, self.languages.target, reader.__name__]
        parts += [*["unapproved"] * self.unapproved, *self.withheld]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]

    def rows(self, layouts: list[str] | None = None) -> Iterator[Row]:
        """Yields a row for every line or entry, including those that are left out.

        layouts: a list that gets a line for each choice of a source and a target.
        """
        layouts = [] if layouts is None else layouts
        reading = Reading(self.streams, self.columns, self.encoding, self.languages, layouts, self.holds_terms)
        rows: Iterator[Row]
        rows, blank_lines = map(without_marker, (reader := self._reader())(reading)), 0
        if self.unapproved:
            rows = (
                in_context(row._replace(left_out=None), context_of(row)) if row.left_out in UNAPPROVED else row
                for row in rows
            )
        if withheld := set(self.withheld):
            rows = (Row(row.line, left_out="unapproved") if n in withheld else row for n, row in enumerate(rows))
        for row in keyed.checked_sides(reading, rows) if reader in _OF_CATALOGUES and not self.holds_terms else rows:
            if row is BLANK:
                yield row
                continue
            line, source, target, left_out = row
            if left_out and left_out != ONLY_FOR_THE_MEMORY:
                yield Row(line, left_out=left_out)
            elif not (source or target):
                yield row if (blank_lines := blank_lines + 1) <= MOST_BLANK_LINES else BLANK
            elif len(source) + len(target) > 2 * MAX_LINE_CHARACTERS:
                raise InputError(f"{self}:{line}: a side is over {MAX_LINE_CHARACTERS:,} characters. Split it.")
            elif reader in _OF_PROGRAMS or isinstance(row, RowInContext):
                yield _tidied_in_context(row, keeps_spelling=reader in _OF_PROGRAMS)
            else:
                yield Row(line, tidied(source), tidied(target))

    def pairs(self) -> Iterator[Pair]:
        return (Pair(row.source, row.target) for row in self.rows() if not row.left_out)

    def _reader(self) -> Reader:
        suffix = self.streams[0].plain_name.suffix.lower()
        if len(self.streams) == 2:
            if all(root_of(stream, self.encoding) in wmt.SIDE_ROOTS for stream in self.streams):
                return wmt.read_sides
            is_keyed = all(keyed.texts_reader(stream, self.encoding) for stream in self.streams)
            return keyed.read_keyed if is_keyed else aligned.read_aligned
        if suffix in _NOT_READ:
            raise InputError(f"{self}: {suffix} files are not read. Save it as {_NOT_READ[suffix]}.")
        if reader := (BY_SUFFIX | BY_LATER_SUFFIX).get(suffix):
            return reader
        return BY_ROOT.get(root_of(self.streams[0], self.encoding), delimited.read_tsv)


def tidied(text: str) -> str:
    return normalize("NFC", text.strip())


def _tidied_in_context(row: Row, keeps_spelling: bool) -> Row:
    """The memory puts a request's outer white space around its answer, so only other spellings need to be kept."""
    context, source, target = context_of(row), tidied(row.source), tidied(row.target)
    spells_out = source and target and spells_its_number_out(source, target, context.sense.plural_form)
    left_out = ONLY_FOR_THE_MEMORY if spells_out else row.left_out
    if not (source and target) or (left_out and not context.sense.plural_form):
        context = context._replace(written=None)
    elif keeps_spelling and row.source.replace(source, target, 1) != row.target:
        context = context._replace(written=(row.source, row.target))
    elif left_out:
        context = context._replace(written=(source, target))
    return in_context(Row(row.line, source, target, left_out), context)
