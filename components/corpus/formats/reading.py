"""What a reader is given, and what it gives."""

from dataclasses import dataclass
from typing import NamedTuple

from components.corpus.languages import Matcher
from components.corpus.streams import Stream
from serving.settings import Languages

type Columns = tuple[int | str, int | str]


class Row(NamedTuple):
    line: int  # Or the number of the row or record, in a format without lines.
    source: str = ""
    target: str = ""
    left_out: str | None = None  # Why this entry is no pair at all, such as `fuzzy`.


@dataclass(frozen=True)
class Reading:
    streams: tuple[Stream, ...]
    columns: Columns | None
    encoding: str
    languages: Languages | None

    @property
    def stream(self) -> Stream:
        return self.streams[0]

    def matcher(self) -> Matcher:
        return Matcher(" + ".join(map(str, self.streams)), self.languages)


def translated(line: int, source: str, target: str) -> Row:
    """For formats in which an entry without a translation is usual."""
    if not source.strip():
        return Row(line, left_out="no_text")
    return Row(line, source, target) if target.strip() else Row(line, left_out="no_translation")
