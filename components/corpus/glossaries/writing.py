"""Writes proposed terms as a table that is a glossary as it stands."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

import openpyxl

from model.errors import InputError
from serving.files import make_folder, printable
from serving.settings import Languages

SUFFIXES = (".csv", ".tsv", ".xlsx")

type Proposal = tuple[str, str, int, str]  # A term, its translation, its pairs, and what else they have for it.


def check_new(path: Path) -> None:
    """Raises `InputError` unless a glossary can be written there, and replaces nothing."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{printable(path)}: a glossary is written as {', '.join(SUFFIXES)}. Give it such a name.")
    if path.exists() or path.is_symlink():
        raise InputError(f"{printable(path)} exists, so it is left as it is. Give another name.")


def write_glossary(path: Path, proposals: Iterable[Proposal], languages: Languages) -> None:
    """Each text must begin with a letter, as a proposed one does, or a spreadsheet might take it for a formula."""
    rows = [(f"source ({languages.source})", f"target ({languages.target})", "pairs", "also seen"), *proposals]
    if path.suffix.lower() == ".xlsx":
        sheet = (book := openpyxl.Workbook()).worksheets[0]
        for row in rows:
            sheet.append(row)
        for column in "ABD":
            sheet.column_dimensions[column].width = 32
        book.save(saved := io.BytesIO())
        content = saved.getvalue()
    else:
        csv.writer(text := io.StringIO(), "excel-tab" if path.suffix.lower() == ".tsv" else "excel").writerows(rows)
        content = text.getvalue().encode("utf-8-sig")  # Excel needs the mark to see that it is UTF-8.
    try:
        make_folder(path.parent)
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"{printable(path)}: cannot be written ({error.strerror}). Give another name.") from None
