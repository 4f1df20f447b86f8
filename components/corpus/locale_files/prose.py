"""Documents without keys. Each paragraph is an entry, known by its source, and so is the markup before it."""

import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Self

from components.corpus.locale_files.aligning import Piece, aligned
from components.corpus.locale_files.base import Change, Known, LocaleFile, Translate, Wanted, numbered
from model.errors import InputError
from serving.documents.document import with_line_feeds
from serving.documents.messages.translating import Message
from serving.segments import Sense

END, BEFORE = "#end", " before"


class ProseFile(LocaleFile):
    places_texts = True
    gap = ""  # What divides two pieces.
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
            places, target.doubtful, target.misplaced = aligned(ours, theirs, texts)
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

    def framed(self, frame: str, text: str) -> str:
        return frame + text

    def is_sound(self, *others: Self) -> bool:
        """Whether this file, which is made of pieces of the others, has their structure."""
        return True

    def given_piece(self, key: str, change: Change, drafted: str) -> str:
        return change.given[key].text if key in change.given else drafted

    def updated(self, target: Self | None, change: Change, translate: Translate) -> Self:
        fresh = self.like(translate(self.document.content))
        if len(fresh._pieces) != len(self._pieces):
            raise InputError(f"{self.document.name}: a translation would change its paragraphs. Translate it by hand.")
        places, theirs = (target._places, target._pieces) if target else ({}, [])
        own = {*range(len(theirs))} - {*places.values()}  # The translator's pieces, which follow what they followed.
        living, pieces, found, last = {places.get(key) for key in self._keyed}, list[str](), dict[str, int](), -1

        def add(frame: str, text: str, was_first: bool) -> None:
            needs_a_gap = was_first and pieces and text and not frame.startswith("\n")
            pieces.append(self.gap * bool(needs_a_gap) + self.framed(frame, text))

        following = _own_after(-1, own, living)
        for number, (key, new) in enumerate(zip(self._keyed, fresh._pieces, strict=True)):
            for last in following:
                add(*theirs[last][:2], last == 0)
            index = places.get(key)
            old = new if index is None else theirs[index]
            text = self.given_piece(key, change, new.text) if key in change.fill else old.text
            if key + BEFORE in change.fill:
                add(self.given_piece(key + BEFORE, change, new.frame), text, number == 0)
            elif self.frame_of(self._keyed[key]) or (index == last + 1 and key + BEFORE not in change.drop):
                add(old.frame, text, index == 0)  # Blank lines stay only where they follow the same piece.
            else:
                add(new.frame, text, number == 0)
            found[key], last = len(pieces) - 1, -2 if index is None else index
            following = [] if index is None or key == END else _own_after(index, own, living)
        result = (target or fresh).like((target or fresh).joined("".join(pieces), fresh))
        if len(result._pieces) != len(pieces) or not result.is_sound(fresh, target or fresh):
            cause = "its own markup does not fit the source's changes"
            raise InputError(f"{result.document.name}: {cause}. Make those by hand, or take its additions out.")
        result._place(found)
        return result


def _own_after(index: int, own: set[int], living: set[int | None]) -> list[int]:
    """Returns the translator's pieces from this one to the next that the source has. The last piece is such a one."""
    between = itertools.takewhile(lambda number: number not in living, itertools.count(index + 1))
    return [number for number in between if number in own] if own else []
