"""CSV, TSV and Excel. A row is known by its source, and keeps its other cells."""

from collections.abc import Iterator, Mapping
from typing import Self

from lxml import etree

from components.corpus.locale_files.base import Change, Known, LocaleFile, Translate, Wanted, numbered
from model.errors import InputError
from serving.documents.document import Columns, Document, Rows, line_end_of
from serving.documents.tables import Delimited, set_cell, sheets_in
from serving.documents.xml_trees import Archive, tag_like
from serving.segments import Sense


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) and row[column].strip() else ""


class _Table(LocaleFile):
    has_sources = True
    _rows: dict[str, tuple[str, int]]  # The sheet and the number of each key's row.

    def __init__(self, document: Document) -> None:
        self._cells = dict[str, str]()  # The sources with the spaces around them.
        super().__init__(document)

    def _add(self, sheet: str, rows: Rows, columns: Columns) -> Iterator[tuple[str, tuple[str, int]]]:
        found = [(n, list(row)) for n, row in enumerate(rows) if n >= columns.first_row]
        found = [(n, row) for n, row in found if _cell(row, columns.source)]
        names = numbered(f"{sheet}\4" * bool(sheet) + row[columns.source].strip() for _, row in found)
        for key, (number, row) in zip(names, found, strict=True):
            self.sources[key], self.texts[key] = row[columns.source].strip(), _cell(row, columns.target)
            self._cells[key] = row[columns.source]
            yield key, (sheet, number)

    def wanted(self, target: Self | None, known: Known) -> dict[str, Wanted]:
        return {key: Wanted(text, Sense()) for key, text in self.sources.items()}

    def as_asked(self, key: str, wanted: Wanted) -> str:
        return self._cells[key]

    def line_of(self, key: str) -> int:
        return self._rows[key][1] + 1

    def updated(self, target: Self | None, change: Change, translate: Translate) -> Self:
        drafts = self.like(translate(self._with(self, dict.fromkeys(change.fill, ""), set()))).texts
        target = target or self
        return target.like(target._with(self, {key: drafts[key] for key in change.fill}, change.drop))

    def _with(self, source: Self, filled: Mapping[str, str], dropped: set[str]) -> bytes:
        raise NotImplementedError

    def _new_row(self, row: list[str], ours: Columns, theirs: Columns, source: str) -> list[str]:
        """A table with other columns than the source's gets only the source."""
        return row if ours[:2] == theirs[:2] else [*[""] * theirs.source, source]


class DelimitedFile(_Table):
    def read(self) -> None:
        self._table = Delimited(self.document)
        self._rows = dict(self._add("", self._table.rows, self._table.columns))

    def _with(self, source: Self, filled: Mapping[str, str], dropped: set[str]) -> bytes:
        table, line_end = self._table, line_end_of(whole := self.document.decoded())
        lines = [[text.rstrip("\r\n")] for text in table.texts]  # Each row, with the new ones that follow it.
        first, before = list[str](), table.columns.first_row - 1
        for key, (_, number) in source._rows.items():
            if key in self._rows:
                before = self._rows[key][1]
                lines[before][0] = table.line(table.rows[before], filled[key]) if key in filled else lines[before][0]
            elif key in filled:
                row = self._new_row(
                    source._table.rows[number], source._table.columns, table.columns, source.sources[key]
                )
                (lines[before] if before >= 0 else first).append(table.line(row, filled[key]))
        for key in dropped:
            del lines[self._rows[key][1]][0]
        text = line_end.join(line for group in (first, *lines) for line in group)
        return self.document.encoded(text + line_end * (whole.endswith(("\n", "\r")) or not whole))


class WorkbookFile(_Table):
    """New rows go below the others, and a removed one is left empty, so that no formula's reference moves."""

    def read(self) -> None:
        self._archive = Archive(self.document.name, self.document.content)
        self._parts = sheets_in(self.document, self._archive)
        self._sheets = {
            sheet.title if self._parts.keys() - {part} else "": sheet for part, sheet in self._parts.items()
        }
        self._rows = dict(row for name, one in self._sheets.items() for row in self._add(name, one.rows, one.columns))

    def _with(self, source: Self, filled: Mapping[str, str], dropped: set[str]) -> bytes:
        copy = self.like(self.document.content)
        for key, (name, number) in ((key, row) for key, row in source._rows.items() if key in filled):
            if not (sheet := copy._sheets.get(name)):
                raise InputError(f"{self.document.name}: it lacks the source's sheet {name!r}. Copy that into it.")
            if key in self._rows:
                number = self._rows[key][1]
            else:
                ours = source._sheets[name]
                row = self._new_row(ours.rows[number], ours.columns, sheet.columns, source.sources[key])
                number, holder = next(reversed(sheet.elements), -1) + 1, sheet.root.find("{*}sheetData")
                sheet.elements[number] = etree.SubElement(holder, tag_like(holder, "row"), r=str(number + 1))
                for column, text in ((column, text) for column, text in enumerate(row) if text):
                    set_cell(sheet.elements[number], number, column, text)
            set_cell(sheet.elements[number], number, sheet.columns.target, filled[key])
        for name, number in map(self._rows.__getitem__, dropped):
            copy._sheets[name].elements[number][:] = []
        return copy._archive.with_parts({part: sheet.root for part, sheet in copy._parts.items()})
