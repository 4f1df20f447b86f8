"""Finds the sides of a table whose translations are yet to be filled in."""

from functools import partial

from components.corpus.formats.columns import positions, refuse_another_header
from components.corpus.formats.contents import Column
from components.corpus.formats.header import find_header, is_blank
from components.corpus.formats.reading import Columns as GivenColumns
from components.corpus.formats.reading import Reading
from serving.documents.document import ColumnFinder, Columns, Rows
from serving.settings import Languages


def column_finder(
    languages: Languages | None, columns: GivenColumns | None = None, encoding: str = "utf-8"
) -> ColumnFinder:
    return partial(_columns, Reading((), columns, encoding, languages))


def _columns(reading: Reading, name: str, rows: Rows) -> Columns | None:
    """The target's column may be empty, so only a header, `--columns` or the lack of any other can tell it."""
    if found := find_header(reading, name, list(enumerate(rows, 1))):
        return Columns(found[1].source, found[1].target, found[0] + 1)
    if not (filled := [row for row in rows if not is_blank(row)]) or reading.names_columns:
        return None
    refuse_another_header(reading, filled[0], f"{name}:1")
    sources = Column((row[0] for row in filled[1:] or filled), None)  # The first row may be a header of unknown words.
    has_two = all(is_blank(row[2:]) for row in filled) and not sources.holds_no_words
    choice = positions(reading)
    return Columns(choice.source, choice.target, 0) if reading.columns or has_two else None
