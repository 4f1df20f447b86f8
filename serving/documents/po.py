"""Fills the empty translations of a PO file, completes its header, and leaves every other line as it is."""

import codecs
import itertools
import re
from contextlib import suppress

from model.errors import InputError
from serving.documents import po_header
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
from serving.documents.languages import require_source
from serving.documents.messages import choosing
from serving.documents.messages.translating import Message, attempted
from serving.documents.plural_forms import PluralForms, count_of
from serving.documents.po_syntax import Message as Entry
from serving.documents.po_syntax import Parser, header_fields
from serving.segments import Sense

FROM_MEMORY_COMMENT = "# Exact match from the translation memory."
_CHARSET = re.compile(rb"Content-Type:[^\"\n]*charset=([\w.-]+)")
_MOST_FORMS = 10
_GONE = "\0"  # In the place of a removed line, so that the others keep their numbers.
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "\t": r"\t", "\r": r"\r"})


def translate_po(document: Document) -> bytes:
    text, line_end = text_of(document)
    everything, lines = list(Parser(document.name, text, document.encoding).messages()), text.split("\n")
    entries = [entry for entry in everything if entry.msgid and not entry.is_obsolete]
    empty, header = [entry for entry in entries if not any(entry.translations)], header_fields(everything)
    require_source(document, (entry.msgid for entry in entries), header.get("x-source-language"))
    fields = po_header.missing_fields(document, header, len(empty) == len(entries))
    document.counts[SKIPPED] += len(entries) - len(empty)
    _fill_all(document, lines, empty, header | {name.lower(): value for name, value in fields.items()})

    try:
        document.encoded("".join(lines))
    except InputError:  # Its charset lacks the target's letters.
        fields |= po_header.IN_UTF_8
    document.encoding = "utf-8" if "Content-Type" in fields else document.encoding
    if fields:
        _complete_header(lines, next((entry for entry in everything if entry.is_header), None), fields)
    return document.encoded("\n".join(line for line in lines if line != _GONE).replace("\n", line_end))


def text_of(document: Document) -> tuple[str, str]:
    """Returns the text with line feeds, in the charset that it declares, and its own line end."""
    if document.encoding == "utf-8" and (declared := _CHARSET.search(document.content)):
        with suppress(LookupError):  # A template says `CHARSET`.
            document.encoding = codecs.lookup(declared[1].decode()).name.replace("ascii", "utf-8")
    text = document.decoded()
    return text.replace("\r\n", "\n").replace("\\\n", ""), line_end_of(text)  # The parser joins continued lines too.


def _fill_all(document: Document, lines: list[str], empty: list[Entry], header: dict[str, str]) -> None:
    rule = header.get("plural-forms", "")
    forms = PluralForms(rule, header.get("language", ""), document.language_tags[1])
    for entry in (entry for entry in empty if not _has_own_lines(entry, lines)):
        document.leave(entry.line, entry.msgid, "it shares a line with another field, which `msgcat` mends")
    wanted = [(entry, _messages(entry, forms, count_of(rule))) for entry in empty if _has_own_lines(entry, lines)]
    answers, filled = iter(attempted(document, list(itertools.chain(*(own for _, own in wanted))))), []
    for entry, own in wanted:
        found = [_checked(next(answers), message.text, own.count(message) > 1) for message in own]
        for message, answer in zip(own, found, strict=True):
            document.record(message.place, message.text, answer)
        filled += [(entry, found)] * all(answer.outcome != SKIPPED for answer in found)
    for (entry, found), note in zip(filled, document.review_notes([found for _, found in filled]), strict=True):
        _fill(lines, entry, found, note)


def _messages(entry: Entry, forms: PluralForms, stated: int | None) -> list[Message]:
    syntax = choosing.by_flags(entry.flags, entry.plural or entry.msgid)
    message = Message(entry.msgid, entry.line, Sense(entry.context or ""), syntax, entry.plural)
    if entry.plural is None:
        return [message]
    return [
        message._replace(
            text=entry.plural if forms.translates_plural(form) else entry.msgid,
            sense=Sense(entry.context or "", category),
        )
        for form, category in enumerate(forms.categories(min(stated or len(entry.translations), _MOST_FORMS)))
    ]


def _checked(answer: Answer, source: str, is_shared: bool) -> Answer:
    """is_shared: another form was asked for in the same words, as where the language is not known."""
    if is_shared and answer.outcome == FROM_MEMORY:
        answer = answer._replace(outcome=DRAFTED)
    if all(has(answer.text, "\n") == has(source, "\n") for has in (str.startswith, str.endswith)):
        return answer
    # An entry from another format may end otherwise than its source, which msgfmt refuses.
    return answer._replace(text=source.replace(source.strip(), answer.text.strip(), 1))


def _has_own_lines(entry: Entry, lines: list[str]) -> bool:
    """gettext allows several fields on one line, but no tool writes that."""
    first, translation, last = (lines[number - 1].strip() for number in entry.extent)
    return first.startswith(("msgctxt", "msgid", "#|")) and translation.startswith("msgstr") and "msgid" not in last


def _complete_header(lines: list[str], header: Entry | None, fields: dict[str, str]) -> None:
    text = _quoted(po_header.with_fields(header.translations[0] if header else "", fields))
    if not header:
        lines.insert(0, f'msgid ""\nmsgstr {text}\n')
    elif _has_own_lines(header, lines):
        _replace_translation(lines, header, f"msgstr {text}")
        first = header.extent[0] - 1
        if "Language" in fields and first and lines[first - 1].strip() == "#, fuzzy":  # As msginit does.
            lines[first - 1] = _GONE


def _replace_translation(lines: list[str], entry: Entry, text: str) -> None:
    _, translation, last = (number - 1 for number in entry.extent)
    lines[translation : last + 1] = [text, *[_GONE] * (last - translation)]


def _fill(lines: list[str], entry: Entry, answers: list[Answer], note: str | None) -> None:
    names = ["msgstr"] if entry.plural is None else [f"msgstr[{form}]" for form in range(len(answers))]
    fields = (f"{name} {_quoted(answer.text)}" for name, answer in zip(names, answers, strict=True))
    _replace_translation(lines, entry, "\n".join(fields))

    top = first = entry.extent[0] - 1
    while top and lines[top - 1].startswith("#") and not lines[top - 1].startswith("#~"):
        top -= 1
    outcomes = {answer.outcome for answer in answers}
    is_draft = bool(outcomes & {TRANSLATED, DRAFTED})
    if is_draft and not entry.is_fuzzy:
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
