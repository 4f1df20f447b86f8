"""Translates the values of a file of keys in place, so that keys, order and comments stay, and adds plural forms."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from serving.documents.document import SKIPPED, Document, line_finder, spliced
from serving.documents.languages import is_language, is_right_to_left, target_tag
from serving.documents.messages.syntax import Syntax
from serving.documents.messages.translating import Message, translate_messages
from serving.documents.plural_forms import categories_of
from serving.documents.senses import sense_of_key
from serving.segments import PLURAL_FORMS

_NAME_A_LANGUAGE = ("locale", "lang", "language", "code", "culture")
_HAS_A_COUNT = re.compile(r"\{\{-? *count\b|%?\{count\}|%<count>")
_NOTES = ("description", "id", "hash")  # go-i18n keeps these beside a message's forms.

type Change = tuple[int, int, str]


class Member(NamedTuple):
    """How to write another key like this one before it."""

    start: int
    lead: str  # The key, and what stands between it and its value.
    separator: str  # What stands between a value and the next key.


class Value(NamedTuple):
    start: int
    end: int
    text: str
    written: Callable[[str], str]
    path: tuple[str, ...]  # Its keys, from the top. An item of a list has its index.
    member: Member | None = None


def with_translations(
    document: Document, text: str, values: Sequence[Value], syntax_of: Callable[[str], Syntax], *more: Change
) -> bytes:
    """Returns the file with its values translated. more: other changes to it."""
    changes, wanted = list(more), list[Value]()
    for value in (value for value in values if value.text.strip()):
        if setting := own_setting(document, value):
            changes.append((value.start, value.end, value.written(setting)))
            document.counts[SKIPPED] += 1
        else:
            wanted.append(value)
    line_of, plurals = line_finder(text), plurals_in(wanted)
    uses = [(value, form) for value in wanted for form in (*_missing_forms(document, value, plurals), "")]

    def message(value: Value, form: str) -> Message:
        sense = sense_of_key(value.path)
        other = plurals.get(sense.context, {}).get("other") if sense.plural_form else None
        plural = other.text if other and not sense.context.endswith("_ordinal") else None
        sense = sense._replace(plural_form=form or sense.plural_form)
        return Message(value.text, line_of(value.start), sense, syntax_of(plural or value.text), plural)

    added = defaultdict[int, str](str)
    for (value, form), answer in zip(uses, translate_messages(document, [message(*use) for use in uses]), strict=True):
        if form and value.member:
            lead = form.join(value.member.lead.rsplit("other", 1))
            added[value.member.start] += lead + value.written(answer.text) + value.member.separator
        elif answer.text != value.text:
            changes.append((value.start, value.end, value.written(answer.text)))
    return document.encoded(spliced(text, [*changes, *((start, start, new) for start, new in added.items())]))


def own_setting(document: Document, value: Value) -> str | None:
    """Returns the target's own value, if this one names the file's language or its direction."""
    if not document.languages or not value.path:
        return None
    key, target = value.path[-1].lower(), document.languages.target
    if key in ("dir", "direction") and value.text in ("ltr", "rtl"):
        return "rtl" if is_right_to_left(target) else "ltr"
    is_a_tag = key in _NAME_A_LANGUAGE and re.fullmatch(r"[a-z]{2}(?:[-_]\w{2,4})*", value.text)
    is_the_source = is_a_tag and is_language(value.text, document.languages.source)
    return target_tag(document, "_" if "_" in value.text else "-") if is_the_source else None


def plurals_in(values: Sequence[Value]) -> dict[str, dict[str, Value]]:
    """Returns the forms of each plural, by its key. `gender_other` and `other` beside `male` are none."""
    forms, crowded = defaultdict[str, dict[str, Value]](dict), set[tuple[str, ...]]()
    for value in values:
        if (sense := sense_of_key(value.path)).plural_form:
            forms[sense.context][sense.plural_form] = value
        if value.path and value.path[-1] not in (*PLURAL_FORMS, *_NOTES):
            crowded.add(value.path[:-1])

    def is_plural(found: dict[str, Value]) -> bool:
        other = found.get("other")
        is_crowded = other and other.path[-1] == "other" and other.path[:-1] in crowded
        return bool(other and (_HAS_A_COUNT.search(other.text) or ("one" in found and not is_crowded)))

    return {key: found for key, found in forms.items() if is_plural(found)}


def _missing_forms(document: Document, value: Value, plurals: dict[str, dict[str, Value]]) -> Iterator[str]:
    forms = plurals.get(key := sense_of_key(value.path).context, {})
    if value.member and forms.get("other") is value:
        wanted = categories_of(document.language_tags[1], key.endswith("_ordinal"))
        yield from (form for form in wanted if form not in forms)


def below_root(values: Sequence[Value]) -> list[Value]:
    return [value._replace(path=value.path[1:]) for value in values]
