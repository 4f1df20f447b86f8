"""Documents without keys. Each paragraph is an entry, known by its source, and so is the markup before it."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Self

from components.corpus.locale_files.aligning import Piece, aligned
from components.corpus.locale_files.base import Change, Known, LocaleFile, Translate, Wanted, numbered
from model.errors import InputError
from serving.documents import html, markdown, subtitles
from serving.documents.document import with_line_feeds
from serving.documents.html_text import runs_of
from serving.documents.html_tokens import HTML
from serving.documents.markdown_blocks import FRONT_MATTER
from serving.documents.messages.translating import Message
from serving.segments import Sense

END, BEFORE = "#end", " before"


class ProseFile(LocaleFile):
    places_texts = True
    reach = 0  # How many pieces before its own a text's message may begin.

    def pieces(self) -> list[Piece]:
        """Returns the file in pieces. The last has no text."""
        raise NotImplementedError

    def joined(self, text: str, fresh: Self) -> bytes:
        return self.document.encoded(text.replace("\n", self._line_end))

    def text_of(self, piece: Piece) -> str:
        return piece.text

    def frame_of(self, piece: Piece) -> str:
        """Returns what the lock knows a frame by. A blank one is no entry."""
        return piece.frame if piece.frame.strip() else ""

    def read(self) -> None:
        self._pieces, self._places = self.pieces(), dict[str, int]()
        digests = (hashlib.sha256(self.text_of(piece).encode()).hexdigest()[:8] for piece in self._pieces[:-1])
        self._keyed = dict(zip([*numbered(f"#{digest}" for digest in digests), END], self._pieces, strict=True))

    def _decoded(self) -> str:
        text, self._line_end = with_line_feeds(self.document.decoded())
        return text

    def _cut(self, text: str, spans: Iterable[tuple[int, int]], restored: Callable[[str], str] = str) -> list[Piece]:
        pieces, position, line = list[Piece](), 0, 1
        for start, end in (*spans, (len(text), len(text))):
            frame, own = restored(text[position:start]), restored(text[start:end])
            lines = line, line + frame.count("\n"), line + frame.count("\n") + own.count("\n")
            pieces.append(Piece(frame, own, lines))
            position, line = end, lines[2]
        return pieces

    def wanted(self, target: Self | None, known: Known) -> dict[str, Wanted]:
        if target and not target._places:
            texts = {key: line.target for key, line in known.items() if not key.endswith(BEFORE)}
            ours = {key: piece._replace(text=self.text_of(piece)) for key, piece in self._keyed.items() if key != END}
            theirs = [piece._replace(text=target.text_of(piece)) for piece in target._pieces[:-1]]
            places, target.doubtful = aligned(ours, theirs, texts)
            target._place(places | {END: len(theirs)})
        wanted = dict[str, Wanted]()
        for key, piece in self._keyed.items():
            if frame := self.frame_of(piece):
                wanted[key + BEFORE] = Wanted(frame, Sense(), is_frame=True)
            if key != END:
                wanted[key] = Wanted(self.text_of(piece), Sense())
        return wanted

    def _place(self, places: dict[str, int]) -> None:
        self._places = places
        for key, index in places.items():
            found = {key + BEFORE: self.frame_of(self._pieces[index]), key: self.text_of(self._pieces[index])}
            self.texts |= {name: text for name, text in found.items() if text}

    def is_spare(self, key: str, source: Self) -> bool:
        return key.endswith(BEFORE) and key.removesuffix(BEFORE) in source._keyed

    def line_of(self, key: str) -> int:
        return self._pieces[self._places[key.removesuffix(BEFORE)]].lines[1]

    def key_finder(self, wanted: Mapping[str, Wanted]) -> Callable[[Message], list[str]]:
        by_line = defaultdict[int, list[str]](list)
        for number, (key, piece) in enumerate(self._keyed.items()):
            first, own, last = piece.lines
            for line in range(self._pieces[max(number - self.reach, 0)].lines[1], last + 1):
                by_line[line] += [key] * (key in wanted)
            for line in range(first, own + 1) if re.search(r"""=\s*["']""", piece.frame) else ():  # Its attributes.
                by_line[line] += [key + BEFORE] * (key + BEFORE in wanted)

        def keys_of(message: Message) -> list[str]:
            keys = by_line[int(str(message.place).rpartition(" ")[2])]
            same = [key for key in keys if wanted[key].text.split() == message.text.split()]
            return same or keys

        return keys_of

    def given_piece(self, key: str, change: Change, drafted: str) -> str:
        return change.given[key].text if key in change.given else drafted

    def updated(self, target: Self | None, change: Change, translate: Translate) -> Self:
        fresh = self.like(translate(self.document.content))
        if len(fresh._pieces) != len(self._pieces):
            raise InputError(
                f"{self.document.name}: its translation would have other paragraphs. Translate it by hand."
            )
        places, theirs = (target._places, target._pieces) if target else ({}, [])
        gone = {index for key, index in places.items() if key not in self._keyed}
        taken, pieces, found, last = set(places.values()), list[str](), dict[str, int](), -1

        def add_own(start: int) -> None:
            """Adds the translator's own pieces that begin here, or after those that have gone."""
            nonlocal last
            for index in range(start, len(theirs)):
                if index in taken and index not in gone:
                    return
                if index not in taken:
                    pieces.append(theirs[index].frame + theirs[index].text)
                    last = index

        add_own(0)
        for key, new in zip(self._keyed, fresh._pieces, strict=True):
            index = places.get(key)
            old = new if index is None else theirs[index]
            if key + BEFORE in change.fill:
                frame = self.given_piece(key + BEFORE, change, new.frame)
            else:  # Blank lines depend on what comes before.
                is_in_place = index == last + 1 and key + BEFORE not in change.drop
                frame = old.frame if is_in_place or self.frame_of(self._keyed[key]) else new.frame
            frame = frame or (fresh._pieces[1].frame if pieces and key != END and fresh._pieces[1:] else "")
            found[key], last = len(pieces), -2 if index is None else index
            pieces.append(frame + (self.given_piece(key, change, new.text) if key in change.fill else old.text))
            if index is not None:
                add_own(index + 1)
        result = (target or fresh).like((target or fresh).joined("".join(pieces), fresh))
        if len(result._pieces) != len(pieces):
            raise InputError(f"{result.document.name}: its own markup does not fit the source's changes. Merge them.")
        result._place(found)
        return result


class TextFile(ProseFile):
    def pieces(self) -> list[Piece]:
        return self._cut(text := self._decoded(), (line.span() for line in re.finditer(r"\S(?:[^\n]*\S)?", text)))


class MarkdownFile(ProseFile):
    def pieces(self) -> list[Piece]:
        page = markdown.Page(self.document)
        front, body, self._line_end = len(page.front), page.body.text, page.line_end
        spans = ((front + one.start, front + one.end) for one in page.stretches)
        return self._cut(page.front + body, spans, page.body.restored)


class HtmlFile(ProseFile):
    def pieces(self) -> list[Piece]:
        html.declares_its_charset(self.document)
        front = len(found[0]) if (found := FRONT_MATTER.match(text := self._decoded())) else 0
        return self._cut(text, ((front + run.start, front + run.end) for run in runs_of(text[front:], HTML)))

    def joined(self, text: str, fresh: Self) -> bytes:
        return self.document.encoded(text.replace("\n", self._line_end), "xmlcharrefreplace")


class SubtitleFile(ProseFile):
    reach = subtitles.MOST_CUES_OF_A_SENTENCE - 1

    def pieces(self) -> list[Piece]:
        return self._cut(text := self._decoded(), self._cues(text))

    def _cues(self, text: str) -> Iterator[tuple[int, int]]:
        spans = list[tuple[int, int]]()
        for voice in subtitles.voices_in(self.document, text, text.startswith("WEBVTT")):
            start = spans.pop()[0] if spans and spans[-1][1] + 1 == voice.start else voice.start
            spans.append((start, voice.start + len(voice.text)))
        return iter(spans)
