"""Tells a table's header from a title above it, and from a row of data that merely reads like one."""

import itertools
import re
from collections.abc import Iterator, Sequence

from components.corpus.formats.columns import Choice, named_columns
from components.corpus.formats.contents import columns_of
from components.corpus.formats.reading import Reading
from model.errors import InputError

type Cells = tuple[int, Sequence[str]]  # With their line.

HEADER_WITHIN = 10  # Rows that are not blank.
_MOST_ROWS_SEARCHED = 1_000
# No language menu has a row of these, as it has of `English` and `Deutsch`.
_ONLY_IN_HEADERS = re.compile(r"[a-z]{2,3}(?:[-_][A-Za-z]{2,4})?|[A-Z]{2}(?:[-_][A-Z]{2})?|(?i:source|target)")


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def opening(rows: Iterator[Cells], most: int = HEADER_WITHIN) -> list[Cells]:
    """Takes from `rows` the first ones, until `most` of them are not blank, and returns them."""
    taken, filled = [], 0
    for row in itertools.islice(rows, _MOST_ROWS_SEARCHED):
        taken.append(row)
        if (filled := filled + (not is_blank(row[1]))) == most:
            break
    return taken


def find_header(reading: Reading, name: str, first: list[Cells]) -> tuple[int, Choice] | None:
    """Returns the index of the header in `first` and the columns that it names, or None if there is no header.

    Of several rows that name both sides it takes the fullest, since a cover block may name the languages too.
    """
    indices = [index for index, (_, cells) in enumerate(first) if not is_blank(cells)]
    filled, found = [first[index] for index in indices], None
    for place, (line, cells) in enumerate(filled[:HEADER_WITHIN]):
        if found and _count(cells) <= _count(first[found[0]][1]):
            continue
        if (found or not reading.names_columns) and _is_among_data(filled, place):
            continue
        if choice := header_choice(reading, cells, [below for _, below in filled[place + 1 :]], f"{name}:{line}"):
            found = indices[place], choice
    return found


def header_choice(reading: Reading, cells: Sequence[str], rows: Sequence[Sequence[str]], where: str) -> Choice | None:
    """Returns the columns that these headings name, if they do. `No` above row numbers is not taken for Norwegian."""
    try:
        if not (choice := named_columns(reading, cells, where)) or reading.columns:
            return choice
    except InputError:
        choice = None  # Several headings fit, and their columns may tell.
    columns = columns_of(rows, len(cells), reading.languages)
    without_words = [index for index, column in enumerate(columns) if column.holds_no_words]
    return named_columns(reading, cells, where, without_words) or choice or named_columns(reading, cells, where)


def _count(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_among_data(filled: list[Cells], place: int) -> bool:
    """Whether the rows above this one are as full as it is, with nothing to set them off as a title."""

    def has_gap_after(place: int) -> bool:
        (line, cells), (following, _) = filled[place], filled[min(place + 1, len(filled) - 1)]
        return following - line > 1 + sum(cell.count("\n") for cell in cells)

    cells = [cell.strip() for cell in filled[place][1] if cell.strip()]
    if not place or all(map(_ONLY_IN_HEADERS.fullmatch, cells)) or (has_gap_after(place - 1) > has_gap_after(place)):
        return False
    return 2 * sum(_count(above) >= len(cells) for _, above in filled[:place]) > place
