"""Excel workbooks."""

import datetime
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from components.corpus.formats.contents import ROWS_JUDGED
from components.corpus.formats.header import Cells, is_blank, opening
from components.corpus.formats.layout import tables_to_read
from components.corpus.formats.reading import Reading, Row
from components.corpus.formats.table import table_rows
from model.errors import InputError
from serving.files import printable
from serving.unpacking import check_member

MOST_COLUMNS = 256
MOST_ROWS = 1_048_576  # Excel's own limit.
# A damaged workbook fails in many ways.
_DAMAGE = (zipfile.BadZipFile, KeyError, ValueError, TypeError, IndexError, SyntaxError)


def read_xlsx(reading: Reading) -> Iterator[Row]:
    """Reads the sheets that `tables_to_read` chooses, and counts the rows of the others."""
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
    if not sheets:
        raise ValueError("it has no sheet, or is a Strict Open XML spreadsheet")
    named = {f"{reading.stream}[{printable(sheet.title)}]": sheet for sheet in sheets}
    wanted = tables_to_read(reading, {name: opening(_cells(sheet, name), ROWS_JUDGED) for name, sheet in named.items()})
    for name, sheet in named.items():
        if name in wanted:
            yield from table_rows(reading, name, _cells(sheet, name))
        elif lines := [line for line, row in _cells(sheet, name) if not is_blank(row)]:
            reading.layouts.append(f"{name}: not read, since it shows no source and target.")
            yield from (Row(line, left_out="other_sheets") for line in lines)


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
