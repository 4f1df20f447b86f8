"""Plain text, Markdown, HTML and subtitles, as pieces."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Self

from components.corpus.locale_files.aligning import Piece
from components.corpus.locale_files.prose import ProseFile
from serving.documents import html, markdown, subtitles
from serving.documents.html_text import runs_of
from serving.documents.html_tokens import HTML
from serving.documents.markdown_blocks import FRONT_MATTER

_SLOT, _CLOSING = "\ufffc", re.compile(r"(?:\s*</(?!body|html)[^<>]*>)*")


class TextFile(ProseFile):
    gap = "\n"

    def pieces(self) -> list[Piece]:
        return self._cut(text := self._decoded(), (line.span() for line in re.finditer(r"\S(?:[^\n]*\S)?", text)))


class MarkdownFile(ProseFile):
    gap = "\n\n"

    def pieces(self) -> list[Piece]:
        page = markdown.Page(self.document)
        front, body, self._line_end = len(page.front), page.body.text, page.line_end
        spans = ((front + one.start, front + one.end) for one in page.stretches)
        return self._cut(page.front + body, spans, page.body.restored)


class HtmlFile(ProseFile):
    """A frame has the end tags after its text too, so that a piece can move."""

    def pieces(self) -> list[Piece]:
        html.declares_its_charset(self.document)
        front = len(found[0]) if (found := FRONT_MATTER.match(text := self._decoded())) else 0
        pieces = self._cut(text, ((front + run.start, front + run.end) for run in runs_of(text[front:], HTML)))
        for number, (piece, following) in enumerate(itertools.pairwise(pieces.copy())):
            closing = _CLOSING.match(following.frame)[0]  # type: ignore[index]
            pieces[number] = piece._replace(frame=pieces[number].frame + _SLOT + closing)
            pieces[number + 1] = following._replace(frame=following.frame.removeprefix(closing))
        return pieces

    def framed(self, frame: str, text: str) -> str:
        return text.join(frame.rsplit(_SLOT, 1))

    def is_sound(self, *others: Self) -> bool:
        return self._open_tags() in [other._open_tags() for other in others]

    def _open_tags(self) -> Counter[str]:
        counts = Counter[str]()
        for slash, name in re.findall(r"<(/?)(div|[ou]l|table|section|h\d)\b", self.document.decoded().lower()):
            counts[name] += -1 if slash else 1
        return counts

    def joined(self, text: str, fresh: Self) -> bytes:
        return self.document.encoded(text.replace("\n", self._line_end), "xmlcharrefreplace")


class SubtitleFile(ProseFile):
    gap = "\n\n"
    reach = subtitles.MOST_CUES_OF_A_SENTENCE - 1

    def pieces(self) -> list[Piece]:
        return self._cut(text := self._decoded(), self._cues(text))

    def _cues(self, text: str) -> Iterator[tuple[int, int]]:
        spans = list[tuple[int, int]]()
        for voice in subtitles.voices_in(self.document, text, text.startswith("WEBVTT")):
            start = spans.pop()[0] if spans and spans[-1][1] + 1 == voice.start else voice.start
            spans.append((start, voice.start + len(voice.text)))
        return iter(spans)
