"""Translates JSON: the files of i18next, vue-i18n, FormatJS, browser extensions and Flutter."""

import functools
import json
import re
from collections import defaultdict
from typing import Any

from serving.documents.document import SKIPPED, Document
from serving.documents.keyed import Change, Member, Value, below_root, with_translations
from serving.documents.languages import is_language, require_languages, require_source, target_tag
from serving.documents.messages import choosing
from serving.documents.messages.icu import ICU
from serving.documents.senses import is_language_root
from serving.unpacking import MOST_NESTING

TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*:)?|[][{},]')
COMMENT_KEYS = ("@", "$schema", "//", "_comment", "__comment")
# An object with one of these is a message. Its other fields are for translators and tools.
_SURE_TEXTS = frozenset({"defaultMessage", "string", "translation"})
_LIKELY_TEXTS = frozenset({"message", "other"})  # Only if the file has nothing else.
_NOTES = frozenset({"id", "key", "description", "comment", "developer_comment", "context", "meaning", "notes", "note"})
_NOTES |= {"placeholders", "file", "hash", "instruction", "tags"}


def as_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def loaded(document: Document, text: str) -> Any:
    """Returns the file's value. Raises `InputError` unless it is JSON within the limit of nesting."""
    depth = 0
    for token in TOKEN.finditer(text):
        if (depth := depth + (token[0] in "[{") - (token[0] in "]}")) > MOST_NESTING:
            raise document.error(text.count("\n", 0, token.start()) + 1, f"it is nested over {MOST_NESTING} deep")
    try:
        return json.loads(text)
    except ValueError as error:
        raise document.error(getattr(error, "lineno", 1), f"this is not JSON ({error})") from None


def translate_json(document: Document) -> bytes:
    loaded(document, text := document.decoded())
    values, root = _values(text)
    locale = next((value for value in values if value.path == ("@@locale",)), None)
    has_root = root and {value.path[0] if value.path[1:] else None for value in values} == {root[0][1:-1]}
    language = root[0][1:-1] if root and has_root and is_language_root(root[0][1:-1]) else None
    wanted = without_notes(below_root(values) if language else values)
    document.counts[SKIPPED] += len(values) - len(wanted)
    texts = [value.text for value in wanted]
    require_source(document, texts, locale and locale.text, language or document.named_language)

    if locale:
        require_languages(document)
    changes = list[Change]()
    if locale and (tag := target_tag(document, "_")):
        changes.append((locale.start, locale.end, as_json(tag)))
    if root and document.languages and is_language(language, document.languages.source):
        changes.append((*root.span(), as_json(target_tag(document, "_" if "_" in root[0] else "-") or "")))
    is_icu = document.name.lower().endswith(".arb") or any(value.path[-1:] == ("defaultMessage",) for value in wanted)
    syntax = ICU if is_icu else choosing.by_file(texts)
    return with_translations(document, text, wanted, lambda _: syntax, *changes)


def _values(text: str) -> tuple[list[Value], re.Match[str] | None]:
    """Returns the strings that are no keys, and the first key."""
    keys, values, first = list[str | int]([""]), list[Value](), None  # For each collection: its key, or an index.
    unescaped, key, space = functools.cache(json.loads), None, ""
    previous = 0
    for token in TOKEN.finditer(text):
        if token[2]:
            keys[-1], key, space = unescaped(token[1]), token, text[previous : token.start()]
            first = first or TOKEN.match(text, token.start(), token.end(1))
        elif token[1]:
            is_member = key and isinstance(keys[-1], str) and len(keys) > 1
            member = Member(key.start(), text[key.start() : token.start()], f",{space}") if key and is_member else None
            values.append(Value(*token.span(), json.loads(token[1]), as_json, tuple(map(str, keys[1:])), member))
        elif token[0] == ",":
            keys[-1] = keys[-1] + 1 if isinstance(keys[-1], int) else ""
        else:
            keys = [*keys, 0 if token[0] == "[" else ""] if token[0] in "[{" else keys[:-1]
        previous = token.end()
    return values, first


def without_notes(values: list[Value]) -> list[Value]:
    """Leaves out comments, and what stands beside a message for its translator."""
    values = [value for value in values if not any(key.startswith(COMMENT_KEYS) for key in value.path)]
    fields = defaultdict[tuple[str, ...], set[str]](set)  # Of each object, those that are strings.
    for value in values:
        fields[value.path[:-1]].update(value.path[-1:])
    has_only_messages = all(fields[value.path[:1]] & _LIKELY_TEXTS for value in values if value.path)

    def is_a_note(path: tuple[str, ...], depth: int) -> bool:
        beside = fields.get(path[:depth], set())
        if path[depth] == "id" and path[depth - 1].isdecimal():  # An item of a list is known by it.
            return True
        is_a_message = (beside & _SURE_TEXTS and beside <= _SURE_TEXTS | _NOTES) or "defaultMessage" in beside
        return bool(path[depth] in _NOTES and (is_a_message or (has_only_messages and depth == 1)))

    return [value for value in values if not any(is_a_note(value.path, depth) for depth in range(1, len(value.path)))]
