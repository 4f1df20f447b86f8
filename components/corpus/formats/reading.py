"""What a reader is given, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from components.corpus.languages import Matcher
from components.corpus.streams import Stream
from serving.segments import Sense
from serving.settings import Languages

type Columns = tuple[int | str, int | str]

MACHINE_USER = "MT!"  # Trados and Wordfast name this as the author of a machine's translation.
# Rows that are left out for these reasons keep their text, and an entry's `unapproved` takes them.
UNAPPROVED = ("fuzzy", "unapproved", "error_cell")


class Row(NamedTuple):
    """One line or entry of a corpus: a pair, or the reason why it is not one."""

    line: int  # Or the number of the row or record, in a format without lines.
    source: str = ""
    target: str = ""
    left_out: str | None = None  # Why this entry is not a pair at all, such as `fuzzy`.


MOST_BLANK_LINES = 1_000  # The further ones of a file are only counted, as this row.
BLANK = Row(0, left_out="blank")
ONLY_FOR_THE_MEMORY = "plural_form"  # A form that spells its number out would teach a model to drop placeholders.


class Details(NamedTuple):
    """The fields of a glossary's row, by the names that its file gives them."""

    names: tuple[str, ...]
    values: Sequence[str]
    sides: tuple[int, ...] = ()  # The places of the source and the target among them, if they are there.


class Context(NamedTuple):
    """What a catalogue knows about a pair besides its two texts."""

    unit: str = ""  # Its `msgctxt`, id or key. A later translation replaces only those of its own unit.
    sense: Sense = Sense()
    written: tuple[str, str] | None = None  # The two texts as a document has them, if the memory needs those.
    details: Details | None = None


class RowInContext(Row):
    """A row of a catalogue. Other rows carry no context, since millions of them may be read."""

    context: Context


def in_context(row: Row, context: Context) -> Row:
    if context == _NO_CONTEXT:
        return row
    placed = RowInContext(*row)
    placed.context = context
    return placed


def context_of(row: Row) -> Context:
    return row.context if isinstance(row, RowInContext) else _NO_CONTEXT


_NO_CONTEXT = Context()


@dataclass(frozen=True)
class Reading:
    """The files that a reader is to read, and the settings of their entry."""

    streams: tuple[Stream, ...]
    columns: Columns | None
    encoding: str
    languages: Languages | None
    layouts: list[str] = field(default_factory=list, compare=False)  # The reader says here what it took for the sides.
    holds_terms: bool = False

    @property
    def stream(self) -> Stream:
        return self.streams[0]

    @property
    def names_columns(self) -> bool:
        """Whether the entry gives a column by its heading, so that the table must have a header."""
        return any(isinstance(column, str) for column in self.columns or ())

    def flags(self, flags: str) -> Details | None:
        """Returns the flags of a glossary's entry, if one of Weblate's changes its meaning."""
        has_meaning = self.holds_terms and ("forbidden" in flags or "read-only" in flags)
        return Details(("flags",), (flags,)) if has_meaning else None

    def matcher(self) -> Matcher:
        return Matcher(" + ".join(map(str, self.streams)), self.languages, self.layouts)


def translated(line: int, source: str, target: str) -> Row:
    """Returns a row that is left out if a side is empty. It is for formats in which untranslated entries are usual."""
    if not source.strip():
        return Row(line, left_out="no_text")
    return Row(line, source, target) if target.strip() else Row(line, left_out="no_translation")
