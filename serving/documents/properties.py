"""Translates Java's properties files."""

import re
from functools import partial

import javaproperties

from serving.documents.document import Document, line_end_of
from serving.documents.keyed import Member, Value, with_translations
from serving.documents.languages import require_source
from serving.documents.messages import choosing, message_format
from serving.documents.messages.syntax import Syntax

_KEY = re.compile(r"\s*(?:[^\s=:\\]|\\.)*[ \t\f]*[=:]?[ \t\f]*", re.DOTALL)


def translate_properties(document: Document) -> bytes:
    values = values_in(document, text := document.decoded())
    require_source(document, (value.text for value in values), hinted=document.named_language)
    return with_translations(document, text, values, syntax_of)


def values_in(document: Document, text: str) -> list[Value]:
    values, position = list[Value](), 0
    written, line_end = partial(_written, document.encoding != "utf-8" or "\\u" in text), line_end_of(text)
    try:
        for element in javaproperties.parse(text):
            if isinstance(element, javaproperties.KeyValue):
                lead = _KEY.match(element.source)[0]  # type: ignore[index]
                extent = position + len(lead), position + len(element.source.rstrip("\r\n"))
                values.append(Value(*extent, element.value, written, (element.key,), Member(position, lead, line_end)))
            position += len(element.source)
    except javaproperties.InvalidUEscapeError as error:
        raise document.error(text.count("\n", 0, position) + 1, str(error), "Write a backslash twice") from None
    return values


def syntax_of(text: str) -> Syntax:
    """Only a text with an argument goes through MessageFormat. In any other, an apostrophe is written once."""
    is_formatted = message_format.HAS_AN_ARGUMENT.search(text) and not choosing.HAS_A_CHOICE.search(text)
    return message_format.IN_PROPERTIES if is_formatted else choosing.if_formatted(text)


def _written(is_ascii: bool, translation: str) -> str:
    line = javaproperties.join_key_value("", translation, "", ensure_ascii=is_ascii)
    return re.sub(r"\\(.)", lambda escape: escape[1] if escape[1] in ":=#!" and escape.start() else escape[0], line)
