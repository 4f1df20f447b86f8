"""Translates Apple's .strings files."""

import re
from collections.abc import Iterator

import openstep_plist

from serving.documents.document import Document
from serving.documents.keyed import Value, with_translations
from serving.documents.languages import require_source
from serving.documents.messages import choosing

_GAP = r"(?:\s++|//[^\n]*+|/\*.*?\*/)*+"
_STRING = r'"(?:[^"\\]++|\\.)*+"|[\w.$:/-]++'
_ENTRY = re.compile(rf"{_GAP}(?:(?P<key>{_STRING})(?:{_GAP}={_GAP}(?P<value>{_STRING}))?{_GAP};|\Z)", re.DOTALL)
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "\t": r"\t", "\r": r"\r"})


def translate_strings(document: Document) -> bytes:
    text = document.decoded()
    values = [value for value, _ in entries_in(document, text)]
    require_source(document, (value.text for value in values), hinted=document.named_language)
    return with_translations(document, text, values, choosing.if_formatted)


def entries_in(document: Document, text: str) -> Iterator[tuple[Value, tuple[int, int]]]:
    """Yields each value with the extent of its whole entry."""
    position = 0
    while (entry := _ENTRY.match(text, position)) and entry["key"]:
        key, position = _unquoted(entry["key"]), entry.end()
        if entry["value"]:
            value = Value(*entry.span("value"), _unquoted(entry["value"]), _quoted, (key,))
        else:  # A key on its own is its own text.
            value = Value(entry.end("key"), entry.end("key"), key, lambda new: f" = {_quoted(new)}", (key,))
        yield value, (entry.start("key"), position)
    if not entry:
        start = re.compile(_GAP, re.DOTALL).match(text, position).end()  # type: ignore[union-attr]
        raise document.error(text.count("\n", 0, start) + 1, 'this is not of the form "key" = "text";')


def _unquoted(raw: str) -> str:
    return openstep_plist.loads(raw) if "\\" in raw else raw.strip('"')


def _quoted(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'
