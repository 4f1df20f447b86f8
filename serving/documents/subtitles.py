"""Translates SRT and WebVTT cues, and plain text."""

import html
import re
import textwrap

from serving.documents.document import Document, spliced, with_line_feeds
from serving.documents.inline import Code, Items, cut_at, translate_items, written

_BLOCK = re.compile(r"(?m)(?:^[^\S\n]*+\S[^\n]*+\n?)+")
_TIME = r"(?:\d+:)?\d\d:\d\d[.,]\d{1,3}"
_CUE = re.compile(rf"(?:[^\n]*\n)?[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}[^\n]*(?:\n|\Z)")
_NO_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|\Z)")
_CODE = re.compile(r"(</?[A-Za-z\d][^<>]*>|\{\\[^{}]*\})")
_SPEAKER = re.compile(r"\n(?=(?:<[^<>]*>)*(?:[-–—]|<v\b))")


def translate_subtitles(document: Document) -> bytes:
    text, line_end = with_line_feeds(document.decoded())
    is_vtt = text.startswith("WEBVTT")
    places = []  # Of each speaker's lines in each cue.
    for block in _BLOCK.finditer(text):
        if is_vtt and _NO_CUE.match(block[0]):
            continue
        if not (head := _CUE.match(block[0])):
            raise document.error(text.count("\n", 0, block.start()) + 1, "this cue has no line of times")
        start = block.start() + head.end()
        for lines in filter(None, _SPEAKER.split(block[0][head.end() :].rstrip())):
            places.append((start, start + len(lines), lines))
            start += len(lines) + 1

    def items_of(lines: str) -> Items:
        items = cut_at(_CODE, " ".join(map(str.strip, lines.split("\n"))), _role)
        return [html.unescape(item) if isinstance(item, str) and is_vtt else item for item in items]

    translations = translate_items(document, [items_of(lines) for *_, lines in places])
    changes = (
        (start, end, _wrapped(translation.items, lines.count("\n") + 1, is_vtt))
        for (start, end, lines), translation in zip(places, translations, strict=True)
        if translation.is_changed
    )
    return document.encoded(spliced(text, changes).replace("\n", line_end))


def _role(code: str) -> str:
    return "closes" if re.fullmatch("</[biu]>", code) else "opens" if re.fullmatch("<[biu]>", code) else "mark"


def _wrapped(items: Items, lines: int, is_vtt: bool) -> str:
    """Returns the text in at most so many lines, of about equal length."""
    unbroken = [item if isinstance(item, str) else Code("mark", item.value.replace(" ", "\0")) for item in items]
    text = written(unbroken, lambda part: html.escape(part, quote=False) if is_vtt else part.replace("-->", "→"))
    widths = range(len(text) // lines + 1, len(text) + 2)
    tried = (textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) for width in widths)
    return "\n".join(next(found for found in tried if len(found) <= lines)).replace("\0", " ")


def translate_text(document: Document) -> bytes:
    """Each line is a text of its own, as on standard input."""
    lines = list(re.finditer(r"\S(?:[^\r\n]*\S)?", text := document.decoded()))
    answers = document.translate([line[0] for line in lines])
    return document.encoded(
        spliced(text, ((*line.span(), answer.text) for line, answer in zip(lines, answers, strict=True)))
    )
