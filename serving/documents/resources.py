"""Translates the values of JSON, YAML and Java properties files in place, so that keys, order and comments stay."""

import functools
import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import javaproperties
from ruamel.yaml import YAML, YAMLError, events
from ruamel.yaml.nodes import ScalarNode

from serving.documents.document import SKIPPED, Document, spliced
from serving.documents.senses import is_language_root, sense_of_key
from serving.unpacking import MOST_NESTING

_JSON_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*:)?|[][{},]')
_PROPERTY_KEY = re.compile(r"\s*(?:[^\s=:\\]|\\.)*[ \t\f]*[=:]?[ \t\f]*", re.DOTALL)
_YAML_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")  # An anchor and a tag.
_NOT_TEXT = re.compile(
    r"\[\w*\]|:\w+|%[-\w:/ .,%]*%[-\w:/ .,%]*"
)  # Rails keeps symbols and date formats among its texts.


class _Value(NamedTuple):
    start: int
    end: int
    text: str
    written: Callable[[str], str]
    path: tuple[str, ...]  # Its keys, from the top. An item of a list has its index.


def _with_translations(document: Document, text: str, values: list[_Value]) -> bytes:
    values = [value for value in values if value.text.strip()]
    answers = document.translate([value.text for value in values], [sense_of_key(value.path) for value in values])
    changed = ((value, answer.text) for value, answer in zip(values, answers, strict=True) if answer.text != value.text)
    return document.encoded(spliced(text, ((value.start, value.end, value.written(new)) for value, new in changed)))


def _below_its_language(values: list[_Value]) -> list[_Value]:
    roots = {value.path[0] if len(value.path) > 1 else None for value in values}
    has_root = len(roots) == 1 and is_language_root(*roots)
    return [value._replace(path=value.path[1:]) for value in values] if has_root else values


def _as_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def translate_json(document: Document) -> bytes:
    """Flutter's `@` entries, and the notes beside a browser extension's `message`, are not texts."""
    text, keys = document.decoded(), list[str | int]([""])  # For each collection: its key, or a list's index.
    strings = list[tuple[tuple[str | int, ...], re.Match[str]]]()
    for token in _JSON_TOKEN.finditer(text):
        if token[2]:
            keys[-1] = token[1][1:-1]
        elif token[1]:
            strings.append((tuple(keys), token))
        elif token[0] == ",":
            keys[-1] = keys[-1] + 1 if isinstance(keys[-1], int) else ""
        else:
            keys = [*keys, 0 if token[0] == "[" else ""] if token[0] in "[{" else keys[:-1] or [""]
            if len(keys) > MOST_NESTING + 1:
                raise document.error(text.count("\n", 0, token.start()) + 1, f"it is nested over {MOST_NESTING} deep")
    try:
        json.loads(text)
    except ValueError as error:
        raise document.error(getattr(error, "lineno", 1), f"this is not JSON ({error})") from None
    unescaped = functools.cache(lambda key: json.loads(f'"{key}"'))
    values = [
        _Value(*token.span(), json.loads(token[1]), _as_json, tuple(map(unescaped, path[1:])))
        for path, token in strings
    ]
    paths = [value.path for value in values]
    messages = {path[0] for path in paths if len(path) == 2 and path[1] in ("message", "defaultMessage")}

    def is_text(path: tuple[str, ...]) -> bool:
        is_note = len(path) > 1 and path[0] in messages and path[1] in ("description", "placeholders")
        is_note &= document.name.endswith("messages.json")
        return not (is_note or any(key.startswith(("@", "$schema")) for key in path))

    wanted = [value for value in values if is_text(value.path)]
    document.counts[SKIPPED] += len(values) - len(wanted)
    return _with_translations(document, text, _below_its_language(wanted))


def translate_yaml(document: Document) -> bytes:
    text = document.decoded()
    try:
        values = list(_yaml_values(document, text))
    except YAMLError as error:
        line = mark.line + 1 if (mark := getattr(error, "problem_mark", None)) else 1
        raise document.error(
            line, f"this is not YAML ({getattr(error, 'problem', None) or 'a bad character'})"
        ) from None
    return _with_translations(document, text, _below_its_language(values))


def _yaml_values(document: Document, text: str) -> Iterator[_Value]:
    yaml, is_key = YAML(typ="safe", pure=True), list[bool | None]([None])  # For each collection: None in a list.
    keys = list[str | int]([""])  # For each collection: its key, or a list's index.
    for event in yaml.parse(text):
        if isinstance(event, events.CollectionEndEvent):
            del is_key[-1], keys[-1]
        elif isinstance(event, events.NodeEvent):
            is_key[-1] = None if is_key[-1] is None else not is_key[-1]
            if is_key[-1]:
                keys[-1] = getattr(event, "value", "")
            elif isinstance(keys[-1], int):
                keys[-1] += 1
            if isinstance(event, events.CollectionStartEvent):
                keys.append("" if isinstance(event, events.MappingStartEvent) else -1)
                is_key.append(False if isinstance(event, events.MappingStartEvent) else None)
                if len(is_key) > MOST_NESTING + 1:
                    raise document.error(event.start_mark.line + 1, f"it is nested over {MOST_NESTING} deep")
            elif isinstance(event, events.ScalarEvent) and not any(is_key) and not event.tag:
                is_string = event.style or str(yaml.resolver.resolve(ScalarNode, event.value, (True, False))).endswith(
                    ":str"
                )
                if is_string and not (not event.style and _NOT_TEXT.fullmatch(event.value)):
                    yield _yaml_value(event, text, tuple(map(str, keys[1:])))


def _yaml_value(event: events.ScalarEvent, text: str, path: tuple[str, ...]) -> _Value:
    start = len(_YAML_PROPERTIES.match(text, event.start_mark.index)[0]) + event.start_mark.index  # type: ignore[index]
    raw = text[start : event.end_mark.index].rstrip()
    comment = re.match(r"[|>][-+\d]*([ \t]+#[^\r\n]*)", raw)

    def written(translation: str) -> str:
        # Plain only if no reader could take it for anything but text.
        is_plain = not event.style and re.fullmatch(r"[^\W\d_][\w .!?'-]*[\w.!?]", translation) and len(translation) > 5
        quoted = re.sub("[\x7f-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", _as_json(translation))
        return (translation if is_plain else quoted) + (comment[1] if comment else "")

    return _Value(start, start + len(raw), event.value, written, path)


def translate_properties(document: Document) -> bytes:
    text, values, position = document.decoded(), list[_Value](), 0
    try:
        for element in javaproperties.parse(text):
            if isinstance(element, javaproperties.KeyValue):
                values.append(_property(element, position, is_ascii=document.encoding != "utf-8" or "\\u" in text))
            position += len(element.source)
    except javaproperties.InvalidUEscapeError as error:
        raise document.error(text.count("\n", 0, position) + 1, str(error), "Write a backslash twice") from None
    return _with_translations(document, text, values)


def _property(element: javaproperties.KeyValue, position: int, is_ascii: bool) -> _Value:
    # A text with an argument goes through MessageFormat, for which an apostrophe is written twice.
    apostrophe = "''" if re.search(r"\{\d", element.value) else "'"

    def written(translation: str) -> str:
        line = javaproperties.join_key_value("", translation.replace("'", apostrophe), "", ensure_ascii=is_ascii)
        return re.sub(r"\\(.)", lambda escape: escape[1] if escape[1] in ":=#!" and escape.start() else escape[0], line)

    start = position + len(_PROPERTY_KEY.match(element.source)[0])  # type: ignore[index]
    end = position + len(element.source.rstrip("\r\n"))
    return _Value(start, end, element.value.replace(apostrophe, "'"), written, (element.key,))
