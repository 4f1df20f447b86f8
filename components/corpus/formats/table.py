"""Turns the cells of a table into rows."""

import itertools
import re
from collections.abc import Iterable, Iterator

from components.corpus.formats.contents import ROWS_JUDGED
from components.corpus.formats.header import Cells, is_blank, opening
from components.corpus.formats.layout import layout_of
from components.corpus.formats.reading import BLANK, MOST_BLANK_LINES, Context, Details, Reading, Row, in_context
from model.errors import InputError

# What a spreadsheet shows for a failed formula, in English and in the languages that translate it.
_ERROR_VALUE = re.compile(r"#(?:N/A|NV|N/D|N/B|Н/Д|GETTING_DATA|¿?¡?[A-ZÄÖÜÉЁА-Я/0]{3,12}[!?])")
_ENGLISH_ERRORS = {"#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!"}


def table_rows(reading: Reading, name: str, cells: Iterable[Cells], separator: str | None = None) -> Iterator[Row]:
    """Yields a `Row` for each row of cells, apart from the header.

    separator: the separator's name, for formats in which a stray or missing one would shift the text. Without it, short
    rows are padded with blank cells.
    """
    rows, matcher = iter(cells), reading.matcher()
    first = opening(rows, ROWS_JUDGED)
    layout = layout_of(reading, name, first)
    reading.layouts.append(f"{name}: {layout}")
    choice, has_header = layout.choice, layout.header is not None
    width = next((len(cells) for _, cells in first[layout.header :] if not is_blank(cells)), 2)
    if layout.header is not None:
        yield from (Row(line, left_out="title") for line, cells in first[: layout.header] if not is_blank(cells))
        first = first[layout.header + 1 :]
    needed = max(choice.source, choice.target) + 1
    # Tatoeba's third column is free text, so without a header a further field is suspect only if none comes first.
    most = (
        width if separator and not reading.columns and (has_header or width == needed or separator != "tab") else None
    )

    blank_lines, headings = 0, tuple(layout.headings) if reading.holds_terms and has_header else ()
    for line, row in itertools.chain(first, rows):
        is_irregular = len(row) != width or width < needed or choice.tags
        if not any(row) or (is_irregular and is_blank(row)):
            yield Row(line) if (blank_lines := blank_lines + 1) <= MOST_BLANK_LINES else BLANK
            continue
        if is_irregular:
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
        read = choice.row(line, row, matcher)
        is_error = "#" in (read.source[:1], read.target[:1]) and _has_an_error_value(read.source, read.target)
        if headings:
            read = in_context(read, Context(details=Details(headings, row, (choice.source, choice.target))))
        yield read._replace(left_out="error_cell") if is_error else read
    matcher.require_a_match()


def _has_an_error_value(source: str, target: str) -> bool:
    """A spreadsheet program's own catalogue translates their names, as `#VALUE!` to `#WERT!`. Those pairs are text."""
    errors = [cell for cell in (source, target) if _ERROR_VALUE.fullmatch(cell)]
    return len({*errors}) == 1 or bool(errors and _ENGLISH_ERRORS.issuperset(errors))
