"""Cuts a text that no server would take, or no format hold, into parts that can be translated on their own."""

import bisect
import re
from collections.abc import Iterator

from serving.settings import MAX_TEXT_BYTES
from serving.text import patterns

CONTROL = re.compile("([\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]+)")
# Where to cut, best first: at a line's end, a sentence's, a clause's or a word's. The group is what lies between.
_PLACES = [
    re.compile(pattern)
    for pattern in (r"(\n)|<br\b[^<>]*>()", r"[.!?](\s)|[。！？]()", r"[,;:](\s)|[，；：、]()", r"(\s)|>()")
]


def cut(text: str) -> list[str]:
    """Returns parts that join to the text. Those at odd places are control characters or spaces, and are copied.

    A part is over the limit only if it has nowhere to be cut.
    """
    parts = list[str]()
    for index, stretch in enumerate(CONTROL.split(text)):
        parts += [stretch] if index % 2 or len(stretch.encode()) <= MAX_TEXT_BYTES else _shortened(stretch)
    return parts


def _shortened(text: str) -> Iterator[str]:
    spans = [offset for match in patterns.compiled(patterns.protected()).finditer(text) for offset in match.span()]

    def is_in_a_span(offset: int) -> bool:
        place = bisect.bisect_left(spans, offset)
        return place % 2 == 1 and spans[place] != offset

    start = 0
    while (end := start + _fitting(text[start : start + MAX_TEXT_BYTES])) < len(text):
        gaps = (match.span(match.lastindex or 0) for place in _PLACES for match in _last_first(place, text, start, end))
        if not (gap := next((gap for gap in gaps if gap[0] > start and not is_in_a_span(gap[0])), None)):
            break
        yield from (text[start : gap[0]], text[gap[0] : gap[1]])
        start = gap[1]
    yield text[start:]


def _fitting(text: str) -> int:
    """Returns how many of the text's first characters are within the limit."""
    return len(text.encode()[:MAX_TEXT_BYTES].decode(errors="ignore"))


def _last_first(pattern: re.Pattern[str], text: str, start: int, end: int) -> list[re.Match[str]]:
    return list(pattern.finditer(text, start, end))[::-1]
