"""Excel workbooks."""

import datetime
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from components.corpus.formats.reading import Reading, Row
from components.corpus.formats.table import Cells, find_header, is_blank, opening, table_rows
from components.corpus.unpacking import check_member
from model.errors import InputError

MOST_COLUMNS = 256
MOST_ROWS = 1_048_576  # Excel's own limit.
# A damaged workbook fails in many ways.
_DAMAGE = (zipfile.BadZipFile, KeyError, ValueError, TypeError, IndexError, SyntaxError)


def read_xlsx(reading: Reading) -> Iterator[Row]:
    """The sheets that have a header for the wanted pair or, if none has, the first that has two columns."""
    with reading.stream.seekable() as file:
        try:
            for member in zipfile.ZipFile(file).infolist():
                check_member(str(reading.stream), member)
            with warnings.catch_warnings(action="ignore"):  # About styles.
                sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            yield from _rows(reading, sheets)
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"{reading.stream}: this is no readable workbook ({error}). Save it as .xlsx, without a password."
            ) from error


def _rows(reading: Reading, sheets: list[Any]) -> Iterator[Row]:
    names = [f"{reading.stream}[{sheet.title}]" for sheet in sheets]
    openings = [opening(_cells(sheet, name)) for sheet, name in zip(sheets, names, strict=True)]
    wanted = [place for place, first in enumerate(openings) if find_header(reading, names[place], first)]
    wide = [place for place, first in enumerate(openings) if any(len(cells) > 1 for _, cells in first)]
    for place, (sheet, name) in enumerate(zip(sheets, names, strict=True)):
        if place in (wanted or wide[:1] or [0]):
            yield from table_rows(reading, name, _cells(sheet, name))
        else:
            yield from (Row(line, left_out="other_sheets") for line, row in _cells(sheet, name) if not is_blank(row))


def _cells(sheet: Any, name: str) -> Iterator[Cells]:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > MOST_ROWS or any(value is not None for value in values[MOST_COLUMNS:]):
            raise InputError(f"{name}:{number}: a sheet holds up to {MOST_ROWS:,} rows of {MOST_COLUMNS} columns.")
        cells = list(map(_text, values[:MOST_COLUMNS]))
        while cells and not cells[-1]:
            cells.pop()
        if cells:  # Formatting alone can make a million empty rows.
            yield number, cells


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else unescape(str(value)).replace("\r\n", "\n")
