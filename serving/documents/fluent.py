"""Translates the files of Project Fluent."""

import re
from functools import partial

from fluent.syntax import FluentParser, ast

from serving.documents.document import SKIPPED, Document, line_end_of, line_finder, spliced
from serving.documents.languages import require_source
from serving.documents.messages.fluent_patterns import FLUENT, span_of
from serving.documents.messages.translating import Message, translate_messages
from serving.segments import Sense

NOT_TEXT = re.compile(r"(?i).*(?:access|command)-?key|key(?:code)?|modifiers|style|href|src|gender")
_USUAL_INDENT = "    "


def translate_fluent(document: Document) -> bytes:
    """Terms stay, since they are mostly brands, and their attributes are for the grammar of other messages."""
    line_end = line_end_of(text := document.decoded())
    line_of, patterns = line_finder(text := text.replace("\r\n", "\n")), list[tuple[str, ast.Pattern]]()
    for entry in entries_in(document, text):
        if isinstance(entry, ast.Message):
            wanted = [attribute for attribute in entry.attributes if not NOT_TEXT.fullmatch(attribute.id.name)]
            patterns += [(entry.id.name, entry.value)] if entry.value else []
            patterns += [(f"{entry.id.name}.{attribute.id.name}", attribute.value) for attribute in wanted]
            document.counts[SKIPPED] += len(entry.attributes) - len(wanted)
        document.counts[SKIPPED] += isinstance(entry, ast.Term)

    places = list(map(partial(located, text), (pattern for _, pattern in patterns)))
    messages = [
        Message(text[start:end].replace(f"\n{indent}", "\n"), line_of(start), Sense(key), FLUENT)
        for (key, _), (start, end, indent) in zip(patterns, places, strict=True)
    ]
    require_source(document, (message.text for message in messages), hinted=document.named_language)
    changes = (
        (start, end, _written(answer.text, indent or _USUAL_INDENT))
        for (start, end, indent), message, answer in zip(
            places, messages, translate_messages(document, messages), strict=True
        )
        if answer.text != message.text
    )
    return document.encoded(spliced(text, changes).replace("\n", line_end))


def entries_in(document: Document, text: str) -> list[ast.EntryType]:
    try:
        entries = FluentParser().parse(text).body
    except RecursionError:
        raise document.error(1, "its placeables are nested too deep", "Flatten them") from None
    if junk := next((entry for entry in entries if isinstance(entry, ast.Junk)), None):
        error = junk.annotations[0]
        raise document.error(line_finder(text)(span_of(error)[0]), f"this is not Fluent ({error.message})")
    return entries


def located(text: str, pattern: ast.Pattern) -> tuple[int, int, str]:
    """Returns where a pattern starts and ends, and the indentation that its later lines share."""
    start, end = span_of(pattern)
    raw = text[start:end]
    indent = min(re.findall(r"\n( +)\S", raw.strip()), key=len, default="")
    return end - len(raw.lstrip(" \n")), start + len(raw.rstrip(" \n")), indent


def _written(translation: str, indent: str) -> str:
    """A pattern may begin on a line of its own, where these three characters would begin something else."""
    return re.sub(r"\n(?=.)", f"\n{indent}", re.sub(r"^[\[*.]", r'{"\g<0>"}', translation))
