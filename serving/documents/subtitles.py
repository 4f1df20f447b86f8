"""Translates SRT and WebVTT cues."""

import html
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from serving.documents.codes import Code, Items, Role, cut_at, written
from serving.documents.document import Document, line_finder, spliced, with_line_feeds
from serving.documents.inline import Text, translate_items
from serving.documents.languages import require_source, target_tag

_BLOCK = re.compile(r"(?m)(?:^[^\S\n]*+\S[^\n]*+\n?)+")
_TIME = r"(?:\d+:)?\d\d:\d\d[.,]\d{1,3}"
_CUE = re.compile(rf"(?:[^\n]*\n)?[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}[^\n]*(?:\n|\Z)")
_NO_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|\Z)")
_LANGUAGE = re.compile(r"WEBVTT.*\n(?:.+\n)*?Language: *([\w-]+)")
_CODE = re.compile(r"(</?[A-Za-z\d][^<>]*>|\{\\[^{}]*\}| ?[♪♫♬]+ ?|^[-–—] ?)")
_TAGS = r"(?:<[^<>]*>|\{\\[^{}]*\})*"
_NEW_VOICE = re.compile(rf"{_TAGS}(?:[-–—♪♫♬#\[]|>>|&gt;&gt;|<v\b|[A-Z][A-Z .]+:)")
_END_OF_A_VOICE = re.compile(rf"[♪♫♬\]]{_TAGS}\s*$")
_COLOUR = re.compile(r"<(?:font|c\.|v )[^<>]*>")
_CJK = "\u3041-\u30ff\u3400-\u9fff"
# A line may break at a space, or between two characters of a script without spaces.
_BREAKS = re.compile(rf" +|(?<=[{_CJK}、。，！？])(?=[{_CJK}])(?![ーっゃゅょ])")
MOST_CUES_OF_A_SENTENCE, _MOST_LINES = 4, 20


class _Lines(NamedTuple):
    """What one voice says in one cue."""

    start: int
    text: str

    @property
    def on_one_line(self) -> str:
        return " ".join(map(str.strip, self.text.split("\n")))


def translate_subtitles(document: Document) -> bytes:
    text, line_end = with_line_feeds(document.decoded())
    is_vtt, stated, line_of = text.startswith("WEBVTT"), _LANGUAGE.match(text), line_finder(text)
    sentences = _sentences(list(voices_in(document, text, is_vtt)))
    whole = [" ".join(lines.on_one_line for lines in sentence) for sentence in sentences]
    require_source(document, whole, hinted=stated[1] if stated else document.named_language)

    def items_of(one: str) -> Items:
        return [html.unescape(item) if isinstance(item, str) and is_vtt else item for item in cut_at(_CODE, one, _role)]

    texts = [Text(items_of(one), line_of(sentence[0].start)) for one, sentence in zip(whole, sentences, strict=True)]
    changes = [(*stated.span(1), tag)] if stated and (tag := target_tag(document)) else []
    for sentence, translation in zip(sentences, translate_items(document, texts), strict=True):
        shares = _shared(_written(translation.items, is_vtt), [len(lines.text) for lines in sentence])
        shares += shares[-1:] * (len(sentence) - len(shares))  # With too few words, the last stay on the screen.
        for lines, share in zip(sentence, shares, strict=True) if translation.is_changed else ():
            wrapped = "\n".join(_shared(share, [1] * min(lines.text.count("\n") + 1, _MOST_LINES)))
            changes.append((lines.start, lines.start + len(lines.text), wrapped.replace("\0", " ")))
    return document.encoded(spliced(text, changes).replace("\n", line_end))


def voices_in(document: Document, text: str, is_vtt: bool) -> Iterator[_Lines]:
    for block in _BLOCK.finditer(text):
        if is_vtt and _NO_CUE.match(block[0]):
            continue
        if not (head := _CUE.match(block[0])):
            raise document.error(text.count("\n", 0, block.start()) + 1, "this cue has no line of times")
        start, voices = block.start() + head.end(), list[list[str]]()
        for line in filter(None, block[0][head.end() :].rstrip().split("\n")):
            if voices and not _is_another_voice(voices[-1][-1], line):
                voices[-1].append(line)
            else:
                voices.append([line])
        for lines in map("\n".join, voices):
            yield _Lines(start, lines)
            start += len(lines) + 1


def _is_another_voice(before: str, line: str) -> bool:
    """A dash, a name or a colour begins a voice, and a verse stands between notes."""
    is_closed = bool(re.search(r"</(?:font|c|v)>\s*$", before))
    has_another_colour = _COLOUR.findall(before) != _COLOUR.findall(line) and (is_closed or _COLOUR.match(line))
    return bool(_NEW_VOICE.match(line) or _END_OF_A_VOICE.search(before) or has_another_colour)


def _sentences(voices: list[_Lines]) -> list[list[_Lines]]:
    """Joins the cues that one sentence runs over. Those with tags stay apart, since a tag cannot span two."""
    sentences = list[list[_Lines]]()
    for lines in voices:
        last = sentences[-1] if sentences else []
        goes_on = last and re.search(r"[\w,]$", last[-1].text) and lines.text[0].islower()
        if goes_on and len(last) < MOST_CUES_OF_A_SENTENCE and not _CODE.search(last[-1].text + lines.text):
            last.append(lines)
        else:
            sentences.append([lines])
    return sentences


def _role(code: str) -> Role:
    return "closes" if re.fullmatch("</[biu]>", code) else "opens" if re.fullmatch("<[biu]>", code) else "mark"


def _written(items: Items, is_vtt: bool) -> str:
    """No line may break inside a code, so its spaces are written as NUL for now."""
    unbroken = [item if isinstance(item, str) else Code("mark", item.value.replace(" ", "\0")) for item in items]
    return written(unbroken, lambda part: html.escape(part, quote=False) if is_vtt else part.replace("-->", "→"))


def _shared(text: str, weights: list[int]) -> list[str]:
    """Cuts the text into parts of about these relative lengths, or into fewer if it has too few words."""
    gaps, parts, start = [gap.span() for gap in _BREAKS.finditer(text.rstrip()) if gap.start()], list[str](), 0
    for done, weight in enumerate(itertools.accumulate(weights[:-1]), 1):
        later = [gap for gap in gaps if gap[0] > start]
        if not (usable := later[: max(len(later) + done + 1 - len(weights), 1)]):
            break
        _, end, following = min((abs(gap[0] - len(text) * weight / sum(weights)), *gap) for gap in usable)
        parts.append(text[start:end])
        start = following
    return [*parts, text[start:].strip()]
