"""Fills the empty translations of a PO file, and leaves every other line as it is."""

import codecs
import re
from contextlib import suppress

from serving.documents.document import FROM_MEMORY, SKIPPED, TRANSLATED, Answer, Document, line_end_of
from serving.documents.plural_forms import PluralForms
from serving.documents.po_syntax import Message, Parser, header_fields

FROM_MEMORY_COMMENT = "# Exact match from the translation memory."
_CHARSET = re.compile(rb"Content-Type:[^\"\n]*charset=([\w.-]+)")
_MOST_FORMS = 10
_GONE = "\0"  # In the place of a removed line, so that the others keep their numbers.
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "\t": r"\t", "\r": r"\r"})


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
    forms, stated = PluralForms(rule), re.search(r"nplurals\s*=\s*([1-9]\d?)", rule)

    def sources_of(message: Message) -> list[str]:
        if message.plural is None:
            return [message.msgid]
        count = min(int(stated[1]), _MOST_FORMS) if stated else len(message.translations)
        return [message.plural if forms.translates_plural(form) else message.msgid for form in range(count)]

    entries = [message for message in messages if message.msgid and not message.is_obsolete]
    empty = [message for message in entries if not any(message.translations) and _has_own_lines(message, lines)]
    document.counts[SKIPPED] += len(entries) - len(empty)
    answers = iter(document.translate([source for message in empty for source in sources_of(message)]))
    asked = ((message, [next(answers) for _ in sources_of(message)]) for message in empty)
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
    if TRANSLATED in outcomes and not message.is_fuzzy:
        flags = next((number for number in range(top, first) if lines[number].startswith("#,")), None)
        if flags is None:
            lines[first] = f"#, fuzzy\n{lines[first]}"
        else:
            lines[flags] = f"#, fuzzy,{lines[flags][2:]}"
    elif FROM_MEMORY in outcomes and TRANSLATED not in outcomes:
        lines[top] = f"{FROM_MEMORY_COMMENT}\n{lines[top]}"
    if note:
        lines[top] = f"# {note}\n{lines[top]}"


def _quoted(text: str) -> str:
    lines = [f'"{line.translate(_ESCAPES)}"' for line in re.findall(r"[^\n]*\n|[^\n]+", text)] or ['""']
    return "\n".join(['""', *lines] if len(lines) > 1 else lines)
