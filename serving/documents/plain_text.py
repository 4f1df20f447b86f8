"""Translates plain text. Each line is a text of its own, as on standard input."""

import re

from serving.documents.document import Document, line_finder, spliced
from serving.documents.languages import require_source
from serving.documents.messages.translating import Message, translate_messages


def translate_text(document: Document) -> bytes:
    lines = list(re.finditer(r"\S(?:[^\r\n]*\S)?", text := document.decoded()))
    require_source(document, (line[0] for line in lines), hinted=document.named_language)
    line_of = line_finder(text)
    answers = translate_messages(document, [Message(line[0], line_of(line.start())) for line in lines])
    changes = ((*line.span(), answer.text) for line, answer in zip(lines, answers, strict=True))
    return document.encoded(spliced(text, changes))
