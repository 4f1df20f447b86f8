"""Fills the empty translations of a PO file, and leaves every other line as it is."""

import codecs
import re
from contextlib import suppress

from serving.documents.document import (
    DRAFT_NOTE,
    DRAFTED,
    FROM_MEMORY,
    SKIPPED,
    TRANSLATED,
    Answer,
    Document,
    line_end_of,
)
from serving.documents.plural_forms import PluralForms
from serving.documents.po_syntax import Message, Parser, header_fields
from serving.segments import Sense

FROM_MEMORY_COMMENT = "# Exact match from the translation memory."
_CHARSET = re.compile(rb"Content-Type:[^\"\n]*charset=([\w.-]+)")
_MOST_FORMS = 10
_GONE = "\0"  # In the place of a removed line, so that the others keep their numbers.
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "\t": r"\t", "\r": r"\r"})

type _Use = tuple[str, Sense]


def translate_po(document: Document) -> bytes:
    if document.encoding == "utf-8" and (declared := _CHARSET.search(document.content)):
        with suppress(LookupError):  # A template says `CHARSET`.
            document.encoding = codecs.lookup(declared[1].decode()).name.replace("ascii", "utf-8")
    line_end = line_end_of(text := document.decoded())
    text = text.replace("\r\n", "\n").replace("\\\n", "")  # The parser joins continued lines too.
    messages, lines = list(Parser(document.name, text, document.encoding).messages()), text.split("\n")
    header = header_fields(messages)
    document.require_target(header.get("language"))
    rule = header.get("plural-forms", "")
    forms = PluralForms(rule, header.get("language", ""), document.languages.target if document.languages else "")
    stated = re.search(r"nplurals\s*=\s*([1-9]\d?)", rule)

    def uses_of(message: Message) -> list[_Use]:
        if message.plural is None:
            return [(message.msgid, Sense(message.context or ""))]
        count = min(int(stated[1]), _MOST_FORMS) if stated else len(message.translations)
        return [
            (message.plural if forms.translates_plural(form) else message.msgid, Sense(message.context or "", category))
            for form, category in enumerate(forms.categories(count))
        ]

    entries = [message for message in messages if message.msgid and not message.is_obsolete]
    empty = [message for message in entries if not any(message.translations) and _has_own_lines(message, lines)]
    document.counts[SKIPPED] += len(entries) - len(empty)
    asked = zip(empty, _answers(document, list(map(uses_of, empty))), strict=True)
    filled = [(message, found) for message, found in asked if all(answer.outcome != SKIPPED for answer in found)]
    notes = document.unsure_notes([min(answer.confidence for answer in found) for _, found in filled])
    for (message, found), note in zip(filled, notes, strict=True):
        _fill(lines, message, found, note)
    translated = "\n".join(line for line in lines if line != _GONE).replace("\n", line_end)
    if not translated.isascii():
        translated = re.sub(
            r"(?i)(Content-Type:[^\"\n]*charset=)(?:CHARSET|(?:US-)?ASCII)\b", r"\1UTF-8", translated, count=1
        )
    return document.encoded(translated)


def _answers(document: Document, messages: list[list[_Use]]) -> list[list[Answer]]:
    """Returns the answers for the forms of each message, and counts them."""
    uses = [use for message in messages for use in message]
    answers = iter(document.ask([source for source, _ in uses], [sense for _, sense in uses]))
    found = [[_checked(next(answers), use[0], message.count(use) > 1) for use in message] for message in messages]
    document.counts.update(answer.outcome for message in found for answer in message)
    return found


def _checked(answer: Answer, source: str, is_shared: bool) -> Answer:
    """is_shared: another form was asked for in the same words, as where the language is not known."""
    if is_shared and answer.outcome == FROM_MEMORY:
        answer = answer._replace(outcome=DRAFTED)
    if all(has(answer.text, "\n") == has(source, "\n") for has in (str.startswith, str.endswith)):
        return answer
    # An entry from another format may end otherwise than its source, which msgfmt refuses.
    return answer._replace(text=source.replace(source.strip(), answer.text.strip(), 1))


def _has_own_lines(message: Message, lines: list[str]) -> bool:
    """gettext allows several fields on one line, but no tool writes that."""
    first, translation, last = (lines[number - 1].strip() for number in message.extent)
    return first.startswith(("msgctxt", "msgid", "#|")) and translation.startswith("msgstr") and "msgid" not in last


def _fill(lines: list[str], message: Message, answers: list[Answer], note: str | None) -> None:
    first, translation, last = (number - 1 for number in message.extent)
    names = ["msgstr"] if message.plural is None else [f"msgstr[{form}]" for form in range(len(answers))]
    fields = (f"{name} {_quoted(answer.text)}" for name, answer in zip(names, answers, strict=True))
    lines[translation : last + 1] = ["\n".join(fields), *[_GONE] * (last - translation)]

    top = first
    while top and lines[top - 1].startswith("#") and not lines[top - 1].startswith("#~"):
        top -= 1
    outcomes = {answer.outcome for answer in answers}
    is_draft = bool(outcomes & {TRANSLATED, DRAFTED})
    if is_draft and not message.is_fuzzy:
        flags = next((number for number in range(top, first) if lines[number].startswith("#,")), None)
        if flags is None:
            lines[first] = f"#, fuzzy\n{lines[first]}"
        else:
            lines[flags] = f"#, fuzzy,{lines[flags][2:]}"
    elif FROM_MEMORY in outcomes and not is_draft:
        lines[top] = f"{FROM_MEMORY_COMMENT}\n{lines[top]}"
    for comment in filter(None, (DRAFT_NOTE * (DRAFTED in outcomes), note)):
        lines[top] = f"# {comment}\n{lines[top]}"


def _quoted(text: str) -> str:
    lines = [f'"{line.translate(_ESCAPES)}"' for line in re.findall(r"[^\n]*\n|[^\n]+", text)] or ['""']
    return "\n".join(['""', *lines] if len(lines) > 1 else lines)
