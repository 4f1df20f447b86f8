"""Fills the empty cells of a table's target column."""

import csv
import io
import itertools
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from lxml import etree

from model.errors import InputError
from serving.documents.document import SKIPPED, Columns, Document, Rows
from serving.documents.messages.translating import Message, translate_messages
from serving.documents.xml_trees import XML_SPACE, Archive, Element, parsed, tag_like

_ROWS_JUDGED = 200
_MOST_COLUMNS = 256
_FORMULA = re.compile(r"\s*(?:[=@]|[-+](?!\s+[^\W\d_]+(?:[\s.,]|$)|[\d.,]*$))")  # Not a bullet or a number.

type Filled = Iterator[tuple[int, str]]  # Rows, each with its translation.


def _translations(document: Document, rows: Rows, columns: Columns) -> Filled:
    def cell(row: int, column: int) -> str:
        return rows[row][column] if column < len(rows[row]) else ""

    with_source = [row for row in range(columns.first_row, len(rows)) if cell(row, columns.source).strip()]
    empty = [row for row in with_source if not cell(row, columns.target).strip()]
    document.counts[SKIPPED] += len(with_source) - len(empty)
    answers = translate_messages(document, [Message(cell(row, columns.source), f"row {row + 1}") for row in empty])
    return ((row, answer.text) for row, answer in zip(empty, answers, strict=True) if answer.outcome != SKIPPED)


def _no_columns(document: Document) -> InputError:
    return InputError(f"{document.name}: no header names a source and a target. Give --columns SOURCE,TARGET.")


class Delimited:
    """The rows of a CSV or TSV file, each with its cells and its very text."""

    def __init__(self, document: Document) -> None:
        lines = io.StringIO(document.decoded(), newline="").readlines()
        is_tsv = document.name.lower().endswith(".tsv")
        self._separator = "\t" if is_tsv else max(",;\t|", key=lambda candidate: _fit(lines[:_ROWS_JUDGED], candidate))
        # A sentence may begin with a quotation mark, so in TSV they are text unless they pair up as a spreadsheet's do.
        self._is_quoted = not is_tsv or any('""' in line or re.search('(?:^|\t)"[^"\t]*$', line) for line in lines)
        self._is_quoted &= not is_tsv or _fit(lines, self._separator) > 0
        quoting = csv.QUOTE_MINIMAL if self._is_quoted else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=self._separator, strict=True, quoting=quoting)  # type: ignore[arg-type]
        self.rows, ends = list[list[str]](), [0]
        try:
            for row in reader:
                self.rows.append(row)
                ends.append(reader.line_num)
        except csv.Error as error:
            raise document.error(ends[-1] + 1, f"the quotes of this row do not pair up ({error})") from None
        if not (columns := document.columns_of(document.name, self.rows[:_ROWS_JUDGED])):
            raise _no_columns(document)
        self.columns, self.texts = columns, ["".join(lines[start:end]) for start, end in itertools.pairwise(ends)]

    def line(self, row: list[str], translation: str) -> str:
        """Returns the text of a row with this translation, without a line end."""
        row = row + [""] * (self.columns.target + 1 - len(row))
        row[self.columns.target] = "'" * bool(_FORMULA.match(translation)) + translation
        is_quoted = self._is_quoted or re.search("[\t\r\n]", "".join(row))
        csv.writer(written := io.StringIO(), delimiter=self._separator).writerow(row)
        return written.getvalue().removesuffix("\r\n") if is_quoted else self._separator.join(row)


def translate_delimited(document: Document) -> bytes:
    """The rows that it does not fill keep their very text."""
    texts = (table := Delimited(document)).texts
    for number, translation in _translations(document, table.rows, table.columns):
        texts[number] = table.line(table.rows[number], translation) + texts[number][len(texts[number].rstrip("\r\n")) :]
    return document.encoded("".join(texts))


def _fit(lines: list[str], separator: str) -> float:
    """Returns how many rows have the commonest width of several cells."""
    widths = []
    try:
        for row in csv.reader(lines, delimiter=separator, strict=True):
            widths += [len(row)] * (len(row) > 1)
    except csv.Error as error:
        if "end of data" not in str(error) or len(lines) != _ROWS_JUDGED:  # A sample may end inside a cell.
            return -1 + len(widths) / (len(lines) + 1)
    return max(map(widths.count, set(widths)), default=0)


class Sheet(NamedTuple):
    """A sheet that has a source and a target. elements: those of its rows, by their number from 0."""

    title: str
    rows: list[list[str]]
    columns: Columns
    root: Element
    elements: dict[int, Element]


def sheets_in(document: Document, archive: Archive) -> dict[str, Sheet]:
    """Returns them by their parts' names. openpyxl only reads the cells, since saving with it would lose charts."""
    import openpyxl  # It is slow to import.

    try:
        with warnings.catch_warnings(action="ignore"):  # About styles.
            sheets = openpyxl.load_workbook(io.BytesIO(document.content), read_only=True, data_only=True).worksheets
        tables, found = {sheet: _cells(sheet) for sheet in sheets}, {}
    except (KeyError, ValueError, TypeError, IndexError, SyntaxError, OSError) as error:
        raise InputError(f"{document.name}: this is no readable workbook ({error}). Save it as .xlsx.") from None
    for sheet, rows in tables.items():
        if not (columns := document.columns_of(f"{document.name}[{sheet.title}]", rows[:_ROWS_JUDGED])):
            document.counts[SKIPPED] += sum(map(any, rows))
            continue
        part = sheet._worksheet_path
        root, elements, number = parsed(f"{document.name}/{part}", archive.parts[part]), {}, 0
        for element in root.iterfind("{*}sheetData/{*}row"):
            elements[(number := int(element.get("r") or number + 1)) - 1] = element
        for number, row in enumerate(rows):  # A formula's result may be empty, and it is still not to be replaced.
            if number in elements and any(
                _column(cell) == columns.target for cell in elements[number].xpath("*[*[local-name()='f']]")
            ):
                row[columns.target : columns.target + 1] = [*[""] * (columns.target - len(row)), "="]
        for stated in root.findall("{*}dimension"):  # Readers would stop at the old last column.
            root.remove(stated)
        found[part] = Sheet(sheet.title, rows, columns, root, elements)
    if not found:
        raise _no_columns(document)
    return found


def translate_xlsx(document: Document) -> bytes:
    sheets = sheets_in(document, archive := Archive(document.name, document.content))
    for sheet in sheets.values():
        for number, translation in _translations(document, sheet.rows, sheet.columns):
            set_cell(sheet.elements[number], number, sheet.columns.target, translation)
    return archive.with_parts({part: sheet.root for part, sheet in sheets.items()})


def _cells(sheet: Element) -> list[list[str]]:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    rows = sheet.iter_rows(values_only=True)
    return [["" if value is None else str(value) for value in row[:_MOST_COLUMNS]] for row in rows]


def _column(cell: Element) -> int:
    from openpyxl.utils import column_index_from_string

    name = cell.get("r", "").rstrip("0123456789")
    return column_index_from_string(name) - 1 if name else cell.getparent().index(cell)


def set_cell(row: Element, number: int, column: int, text: str) -> None:
    """The cell's type is text, so a spreadsheet never takes it for a formula."""
    from openpyxl.utils import get_column_letter

    cell = next((cell for cell in row if _column(cell) == column), None)
    if cell is None:
        row.insert(sum(_column(other) < column for other in row), cell := etree.Element(tag_like(row, "c")))
    cell[:] = []
    cell.attrib.update({"r": f"{get_column_letter(column + 1)}{number + 1}", "t": "inlineStr"})
    row.attrib.pop("spans", None)
    holder = etree.SubElement(etree.SubElement(cell, tag_like(row, "is")), tag_like(row, "t"))
    holder.text = text
    holder.set(XML_SPACE, "preserve")
