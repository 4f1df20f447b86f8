"""Reads and writes a glossary's terms for one pair of languages, as DeepL's clients send them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from serving.glossary import MAX_TERMS, fault_in
from serving.language_tags import language_of
from serving.server.bodies import Fields, text_in
from serving.server.errors import ApiError
from serving.settings import primary_language

MAX_DICTIONARIES = 100
_MAX_LINES = 10 * MAX_TERMS  # With the empty ones, and those for other languages.
_SEPARATORS = {"tsv": "a tab", "csv": "a comma"}
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_BARE_CELL = re.compile(r'(?:^|[\t\r\n]) *+[^"\s]')


class Direction(NamedTuple):
    """Two primary languages."""

    source_lang: str
    target_lang: str

    def __str__(self) -> str:
        return f"{self.source_lang} to {self.target_lang}"


type Dictionaries = dict[Direction, dict[str, str]]


def direction_in(fields: Fields) -> Direction:
    codes = {name: _primary(text_in(fields, name)) for name in Direction._fields}
    if wrong := [name for name, code in codes.items() if not code]:
        raise ApiError(f"Value for '{wrong[0]}' not supported. Give a language code, such as en.")
    return Direction(**codes)


def dictionaries_in(given: Any) -> Dictionaries:
    """Returns the terms of a list of objects that each have two languages, `entries` and `entries_format`."""
    if not isinstance(given, list) or not given or not all(isinstance(one, dict) for one in given):
        raise ApiError("Parameter 'dictionaries' must be a list of objects, each with its languages and 'entries'.")
    check_count(len(given))
    found: Dictionaries = {}
    for fields in given:
        if (direction := direction_in(fields)) in found:
            raise ApiError(f"There are two dictionaries for {direction}. Join them.")
        if not (entries := _entries(fields, direction)):
            raise ApiError(f"The dictionary for {direction} has no entries.")
        found[direction] = entries
    return found


def check_count(dictionaries: int) -> None:
    if dictionaries > MAX_DICTIONARIES:
        raise ApiError(f"A glossary may have up to {MAX_DICTIONARIES} dictionaries.")


def check_size(direction: Direction, entries: Mapping[str, str]) -> None:
    if len(entries) > MAX_TERMS:
        raise ApiError(f"The dictionary for {direction} is over the limit of {MAX_TERMS:,} entries.")


def as_tsv(entries: Mapping[str, str]) -> str:
    return "\n".join(f"{source}\t{target}" for source, target in entries.items())


def _entries(fields: Fields, direction: Direction) -> dict[str, str]:
    if (kind := text_in(fields, "entries_format").lower() or "tsv") not in _SEPARATORS:
        raise ApiError("Value for 'entries_format' not supported. This server takes tsv, csv.")
    if not isinstance(text := fields.get("entries"), str):
        raise ApiError("Parameter 'entries' must be text, with a term and its translation on each line.")
    entries: dict[str, str] = {}
    for line, cells in _rows(text.removeprefix("\ufeff"), kind, direction):
        # A row may name its languages, so that one table holds several pairs.
        if len(cells) == 4 and all(languages := tuple(map(_primary, cells[2:]))):
            if languages != direction:
                continue
        elif len(cells) != 2:
            raise _fault(direction, line, f"it must be a term and its translation, with {_SEPARATORS[kind]} between")
        source, target = cells[:2]
        for side, term in (("term", source), ("translation", target)):
            if cause := fault_in(term):
                raise _fault(direction, line, f"its {side} cannot be used, since {cause}")
        if entries.setdefault(source, target) != target:
            raise _fault(direction, line, f"{source!r} has another translation on an earlier line")
        check_size(direction, entries)
    return entries


def _rows(text: str, kind: str, direction: Direction) -> Iterator[tuple[int, list[str]]]:
    """Yields each row that is not empty, with its line.

    Clients never quote in TSV, and spreadsheets do. So there quotes are text, unless they surround every cell, or one
    with doubled quotes inside.
    """
    if max(text.count("\n"), text.count("\r")) > _MAX_LINES:
        raise ApiError(f"The dictionary for {direction} is over the limit of {MAX_TERMS:,} entries.")
    form: dict[str, Any] = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if kind == "tsv" else {"strict": True}
    rows = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True, **form)
    are_all_quoted = not _BARE_CELL.search(text)
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if kind == "tsv":
                cells = [_unquoted(cell) if are_all_quoted or '""' in cell else cell for cell in cells]
            while cells and not cells[-1]:  # A spreadsheet pads its rows.
                cells.pop()
            if cells:
                yield rows.line_num, cells
    except csv.Error:
        raise _fault(direction, rows.line_num, "a quotation mark is out of place, or a term is far too long") from None


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if _QUOTED.fullmatch(cell) else cell


def _primary(code: str) -> str:
    return primary_language(str(language)) if (language := language_of(code[:100])) else ""


def _fault(direction: Direction, line: int, cause: str) -> ApiError:
    return ApiError(f"Line {line} of the entries for {direction} is wrong: {cause}.")
