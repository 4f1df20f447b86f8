"""Translates YAML, as Rails and Symfony keep their texts."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ruamel.yaml import YAML, YAMLError, events
from ruamel.yaml.nodes import ScalarNode

from model.errors import InputError
from serving.documents.document import SKIPPED, Document, line_end_of
from serving.documents.json_resources import as_json
from serving.documents.keyed import Change, Member, Value, below_root, with_translations
from serving.documents.languages import is_language, require_languages, require_source, target_tag
from serving.documents.messages import choosing
from serving.documents.senses import is_language_root
from serving.unpacking import MOST_NESTING

_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")  # An anchor and a tag.
_SYMBOL = re.compile(r"\[\w*\]|:[\w.]+")
# Rails keeps these among its texts.
RAILS_SETTING = re.compile(r"(?:^|\.)(?:date\.order\.\d+|round_mode|i18n\.(?:plural|transliterate)\..*)$")


@dataclass
class _Collection:
    start: events.CollectionStartEvent | None
    key: events.NodeEvent | None = None
    nodes: int = 0

    @property
    def is_at_a_key(self) -> bool:
        return isinstance(self.start, events.MappingStartEvent) and self.nodes % 2 == 1

    @property
    def name(self) -> str:
        return str(getattr(self.key, "value", "")) if self.key else str(self.nodes - 1)


def translate_yaml(document: Document) -> bytes:
    text, roots = document.decoded(), list[events.ScalarEvent]()
    values = list(values_in(document, text, events_of(document, text), roots))
    language = _language(document, {root.value.lstrip(":") for root in roots}, values)
    if language:
        require_languages(document)
        values = below_root(values)
    wanted = [value for value in values if not RAILS_SETTING.search(".".join(value.path))]
    document.counts[SKIPPED] += len(values) - len(wanted)
    require_source(document, texts := [value.text for value in wanted], language, document.named_language)

    changes = (
        [_renamed(text, root, language, tag) for root in roots] if language and (tag := target_tag(document)) else []
    )
    syntax = choosing.by_file(texts)
    return with_translations(document, text, wanted, lambda _: syntax, *changes)


def _renamed(text: str, root: events.ScalarEvent, language: str, tag: str) -> Change:
    start = text.rindex(language, root.start_mark.index, root.end_mark.index)
    is_a_boolean = tag == "no" and root.value == language and not root.style
    return start, start + len(language), as_json(tag) if is_a_boolean else tag


def _language(document: Document, roots: set[str], values: list[Value]) -> str | None:
    """Returns the top key that names the file's language. Rails goes by that, and not by the file's name."""
    if not roots or not all(map(is_language_root, roots)) or any(len(value.path) < 2 for value in values):
        return None
    if len(roots) > 1 and document.languages and any(is_language(root, document.languages.source) for root in roots):
        raise InputError(
            f"{document.name}: it has the languages {', '.join(sorted(roots))}. Give a file with only one."
        )
    return min(roots) if len(roots) == 1 else None


def events_of(document: Document, text: str) -> Iterator[events.Event]:
    try:
        yield from YAML(typ="safe", pure=True).parse(text)
    except YAMLError as error:
        line = mark.line + 1 if (mark := getattr(error, "problem_mark", None)) else 1
        cause = getattr(error, "problem", None) or "a bad character"
        raise document.error(line, f"this is not YAML ({cause})") from None


def values_in(
    document: Document, text: str, parsed: Iterable[events.Event], roots: list[events.ScalarEvent]
) -> Iterator[Value]:
    """Also adds each key of the top level to `roots`."""
    yaml, opened, line_end = YAML(typ="safe", pure=True), [_Collection(None)], line_end_of(text)
    for event in parsed:
        if isinstance(event, events.CollectionEndEvent):
            opened.pop()
        if not isinstance(event, events.NodeEvent):
            continue
        opened[-1].nodes += 1
        if opened[-1].is_at_a_key:
            opened[-1].key = event
            roots += [event] if len(opened) == 2 and isinstance(event, events.ScalarEvent) else []
        if isinstance(event, events.CollectionStartEvent):
            opened.append(_Collection(event))
            if len(opened) > MOST_NESTING + 1:
                raise document.error(event.start_mark.line + 1, f"it is nested over {MOST_NESTING} deep")
        elif isinstance(event, events.ScalarEvent) and not (event.tag or any(one.is_at_a_key for one in opened)):
            is_string = event.style or str(yaml.resolver.resolve(ScalarNode, event.value, (True, False))).endswith(
                ":str"
            )
            if is_string and (event.style or not _SYMBOL.fullmatch(event.value)):
                path = tuple(collection.name for collection in opened[1:])
                yield _value(event, text, path, _member(opened[-1], text, line_end))


def _member(collection: _Collection, text: str, line_end: str) -> Member | None:
    if not (key := collection.key) or not collection.start:
        return None
    separator = ", " if collection.start.flow_style else line_end + " " * key.start_mark.column
    return Member(key.start_mark.index, f"{text[key.start_mark.index : key.end_mark.index]}: ", separator)


def _value(event: events.ScalarEvent, text: str, path: tuple[str, ...], member: Member | None) -> Value:
    start = len(_PROPERTIES.match(text, event.start_mark.index)[0]) + event.start_mark.index  # type: ignore[index]
    raw = text[start : event.end_mark.index].rstrip()
    comment, was_plain = re.match(r"[|>][-+\d]*([ \t]+#[^\r\n]*)", raw), not event.style

    def written(translation: str) -> str:
        # Plain only if no reader could take it for anything but text.
        is_plain = was_plain and re.fullmatch(r"[^\W\d_][\w .!?'-]*[\w.!?]", translation) and len(translation) > 5
        quoted = re.sub("[\x7f-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", as_json(translation))
        return (translation if is_plain else quoted) + (comment[1] if comment else "")

    return Value(start, start + len(raw), event.value, written, path, member)
