"""The files in which a program keeps the texts of one language, each under a key."""

import html
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import javaproperties
import openstep_plist
from lxml import etree
from ruamel.yaml import YAML, YAMLError

from components.corpus.formats.markup import units
from components.corpus.formats.reading import Reading
from model.errors import InputError
from serving.documents.android import Unescaper
from serving.documents.messages.message_format import HAS_AN_ARGUMENT, IN_PROPERTIES
from serving.documents.resx import is_text
from serving.documents.senses import android_sense, is_language_root, sense_of_key
from serving.documents.xml_trees import Element, name_of
from serving.segments import Sense
from serving.unpacking import MOST_NESTING

_TEXT_FIELDS = ("message", "defaultMessage")  # Browser extensions and FormatJS keep notes beside each text.
_APPLE_TEXT = re.compile(r'"(?:[^"\\]++|\\.)*+"?|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)  # Strings and comments.
_LENGTH = re.compile(r"(?<=\d)/\d+$")
_PLAIN_IN_ANDROID = re.compile(r'(?![@?])[^\s\\"]++(?: [^\s\\"]++)*+')
_ANDROID_WRAPPER = re.compile(r"</?xliff:g\b[^>]*>|\sxmlns:\w+=\"[^\"]*\"")


class Text(NamedTuple):
    key: str
    text: str
    line: int  # Or its number, in a format without lines.
    left_out: str | None = None
    sense: Sense = Sense()


type Texts = Callable[[Reading], Iterator[Text]]


def json_texts(reading: Reading) -> Iterator[Text]:
    content = reading.stream.whole(reading.encoding)
    try:
        return _leaves(reading, json.loads(content), len(content))
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise InputError(f"{reading.stream}:{line}: this is not JSON ({error}). Check that it is whole.") from None


def yaml_texts(reading: Reading) -> Iterator[Text]:
    content = reading.stream.whole(reading.encoding)
    try:
        return _leaves(reading, YAML(typ="safe").load(content) or {}, len(content))
    except (YAMLError, ValueError, RecursionError) as error:
        line = mark.line + 1 if (mark := getattr(error, "problem_mark", None)) else 1
        cause = getattr(error, "problem", None) or type(error).__name__
        raise InputError(f"{reading.stream}:{line}: this is not YAML ({cause}). Mend that line.") from None


def _leaves(reading: Reading, document: Any, size: int) -> Iterator[Text]:
    """Yields the texts of a nested document. size: its characters, which only aliases can outnumber its values by."""
    if isinstance(document, dict) and len(document) == 1:
        ((key, inner),) = document.items()
        document = inner if isinstance(inner, dict) and is_language_root(key) else document
    waiting: list[tuple[tuple[str, ...], Any]] = [((), document)]
    count = 0
    while waiting:
        path, value = waiting.pop()
        if len(path) > MOST_NESTING or (count := count + 1) > size + 1:
            raise InputError(f"{reading.stream}: it is nested over {MOST_NESTING} deep, or its aliases multiply it.")
        if isinstance(value, dict):
            fields = [field for field in _TEXT_FIELDS if isinstance(value.get(field), str) and "description" in value]
            keys = fields[:1] or [key for key in value if not str(key).startswith("@")]  # Flutter's notes begin so.
            waiting += [((*path, str(key)), value[key]) for key in reversed(keys)]
        elif isinstance(value, list):  # Lists of different lengths share no key, since their items may not correspond.
            waiting += [((*path, f"{index}/{len(value)}"), item) for index, item in reversed(list(enumerate(value)))]
        else:
            sense = sense_of_key([_LENGTH.sub("", key) for key in path])
            yield Text(".".join(path), value if isinstance(value, str) else "", count, sense=sense)


def properties_texts(reading: Reading) -> Iterator[Text]:
    line = 1
    try:
        for element in javaproperties.parse(reading.stream.whole(reading.encoding)):
            if isinstance(element, javaproperties.KeyValue):
                # A text with an argument goes through MessageFormat, for which an apostrophe is written twice.
                text = (
                    IN_PROPERTIES.as_stored(element.value) if HAS_AN_ARGUMENT.search(element.value) else element.value
                )
                yield Text(element.key, text, line, sense=sense_of_key([element.key]))
            line += element.source.count("\n")
    except javaproperties.InvalidUEscapeError as error:
        raise InputError(f"{reading.stream}:{line}: {error}. Write a backslash twice.") from None


def apple_texts(reading: Reading) -> Iterator[Text]:
    content = reading.stream.whole(reading.encoding)
    structure = _APPLE_TEXT.sub("", content)
    if structure.count("(") + structure.count("{") > MOST_NESTING:  # The parser recurses without a limit.
        raise InputError(f"{reading.stream}: it is nested over {MOST_NESTING} deep. Give a .strings file.")
    try:
        return _leaves(reading, {"": openstep_plist.loads(content) if content.strip() else {}}, len(content) + 1)
    except openstep_plist.ParseError as error:
        line = found[1] if (found := re.search(r"line (\d+)", str(error))) else 1
        raise InputError(f"{reading.stream}:{line}: this is not a .strings file ({error}). Mend that line.") from None


def resx_texts(reading: Reading) -> Iterator[Text]:
    for unit in units(reading, {"data"}):
        name = unit.get("name", "")
        yield Text(
            name, unit.findtext("value", "") if is_text(unit) else "", unit.sourceline, sense=sense_of_key([name])
        )


def android_texts(reading: Reading) -> Iterator[Text]:
    for unit in units(reading, {"string", "string-array", "plurals"}):
        key, left_out = f"{unit.get('name')} {unit.get('product', '')}", None
        if unit.get("translatable") == "false":
            left_out = "not_a_translation"
        items = [unit] if name_of(unit) == "string" else unit.findall("item")
        for index, item in enumerate(items):
            place = item.get("quantity") or f"{name_of(unit)} {index}/{len(items)}"
            sense = android_sense(unit.get("name", ""), item.get("quantity"), None if item is unit else index)
            yield Text(f"{key} {place}", android_text(item), item.sourceline, left_out, sense)


def android_text(element: Element) -> str:
    """Returns the text as the program sees it, with its style tags. A reference to another resource has none."""
    if not len(element) and _PLAIN_IN_ANDROID.fullmatch(element.text or ""):
        return element.text
    tags = (html.unescape(_ANDROID_WRAPPER.sub("", etree.tostring(child, encoding="unicode"))) for child in element)
    text, unescaped = "".join([element.text or "", *tags]).strip(" \t\r\n"), Unescaper()
    if re.fullmatch(r"\s*[@?][\w:+.]+/[\w.]+\s*", text):
        return ""

    parts = re.split(r"(</?[A-Za-z][^<>]*>)", text)  # The quotation marks of a tag's attributes stay.
    return "".join(part.replace('\\"', '"') if index % 2 else unescaped(part) for index, part in enumerate(parts))
