"""Pairs from rows of cells, which may have a header, and a title above that."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from components.corpus.formats.columns import Choice, named_columns, positions, refuse_another_header, unclear
from components.corpus.formats.reading import Reading, Row
from model.errors import InputError

type Cells = tuple[int, Sequence[str]]  # With their line.

HEADER_WITHIN = 10  # Rows that are not blank.
_MOST_ROWS_SEARCHED = 1_000


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def opening(rows: Iterator[Cells]) -> list[Cells]:
    """Takes the rows among which a header may be."""
    taken, filled = [], 0
    for row in itertools.islice(rows, _MOST_ROWS_SEARCHED):
        taken.append(row)
        if (filled := filled + (not is_blank(row[1]))) == HEADER_WITHIN:
            break
    return taken


def find_header(reading: Reading, name: str, first: list[Cells]) -> tuple[int, Choice] | None:
    """Its place in `first`, and what it says."""
    for place, (line, cells) in enumerate(first):
        if choice := named_columns(reading, cells, f"{name}:{line}"):
            return place, choice
    return None


def table_rows(reading: Reading, name: str, cells: Iterable[Cells], separator: str | None = None) -> Iterator[Row]:
    """separator: its name, where a stray or missing one would shift the text. Otherwise short rows end in blanks."""
    rows, matcher = iter(cells), reading.matcher()
    first = opening(rows)
    filled = [row for row in first if not is_blank(row[1])]
    if header := find_header(reading, name, first):
        place, choice = header
        yield from (Row(line, left_out="title") for line, cells in first[:place] if not is_blank(cells))
        width, first = len(first[place][1]), first[place + 1 :]
    else:
        _refuse_what_needs_a_header(reading, name, filled)
        choice, width = positions(reading), len(filled[0][1]) if filled else 2
    needed = max(choice.source, choice.target) + 1
    # Tatoeba's third column is free text, so without a header only a third field after two is suspect.
    most = width if separator and not reading.columns and (header or width == 2 or separator != "tab") else None

    for line, row in itertools.chain(first, rows):
        if len(row) != width or width < needed or choice.tags:
            if is_blank(row):
                yield Row(line)
                continue
            if len(row) < needed and separator:
                raise InputError(
                    f"{name}:{line}: found {len(row)} {separator}-separated field(s), expected {needed}. Put a "
                    f"{separator} between source and target, or give aligned files as {{source: FILE, target: FILE}}."
                )
            if most and not is_blank(row[most:]):
                raise InputError(
                    f"{name}:{line}: found {len(row)} {separator}-separated fields where the first row has {most}. "
                    f"Remove or quote the {separator} inside the text, or set `columns: [{choice.source + 1}, "
                    f"{choice.target + 1}]` on this entry to ignore further fields."
                )
            row = [*row, *[""] * (needed - len(row))]
        yield choice.row(line, row, matcher)
    matcher.require_a_match()


def _refuse_what_needs_a_header(reading: Reading, name: str, filled: list[Cells]) -> None:
    for line, cells in [row for row in filled if sum(bool(cell.strip()) for cell in row[1]) > 1][:1] or filled[:1]:
        refuse_another_header(reading, cells, f"{name}:{line}")
    later = [cells for _, cells in filled[1:] or filled]
    if reading.columns or not later or not all(len(cells) > 2 and not is_blank(cells[2:]) for cells in later):
        return
    for place in (0, 1):
        if not any(character.isalpha() for cells in later for character in cells[place]):
            raise unclear(f"{name}:{filled[0][0]}", f"column {place + 1} holds no text", filled[0][1])
