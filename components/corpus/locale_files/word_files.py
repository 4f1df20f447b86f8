"""Word documents. The lock has a paragraph's words, and a paragraph that is kept keeps its very XML."""

import hashlib
import re
from typing import Self

from components.corpus.locale_files.aligning import Piece
from components.corpus.locale_files.base import Change
from components.corpus.locale_files.prose import ProseFile
from components.corpus.locale_files.xml_files import extents_in
from model.errors import InputError
from serving.documents import docx
from serving.documents.codes import has_text
from serving.documents.xml_trees import Archive, parsed, tag_like

_PART = re.compile(r"\0([^\0]+)\0")  # Stands before each part's XML.
_LINK = re.compile(r'\sr:(?:id|embed|link)="([^"]+)"')
_VOLATILE = re.compile(r'\s(?:w:rsid\w+|w14:\w+Id)="\w+"')  # Word renews these whenever it saves.


class WordFile(ProseFile):
    def pieces(self) -> list[Piece]:
        self._archive, self._words = Archive(self.document.name, self.document.content), dict[str, str]()
        roots, numbers = dict(self._archive.roots(docx.WITH_TEXT.fullmatch)), dict[object, int]()
        if not roots:
            raise InputError(f"{self.document.name}: it holds no Word document. Save it as .docx.")
        for element in (element for root in roots.values() for element in root.iter(tag_like(root, "p"))):
            if has_text(docx.Paragraph(element).items):
                numbers[element] = len(numbers) + 1
        whole, spans, places = "", list[tuple[int, int]](), list[tuple[int, int, int]]()
        for part, root in sorted(roots.items()):
            whole += f"\0{part}\0"
            text, tag = self._archive.parts[part].decode("utf-8-sig", "replace"), tag_like(root, "p")
            extents = extents_in(f"{self.document.name}/{part}", text, root)
            for element in (element for element in root.iter(tag) if next(element.iterancestors(tag), None) is None):
                if own := [numbers[inner] for inner in element.iter(tag) if inner in numbers]:  # With its text boxes.
                    start, end = extents[element]
                    self._words[text[start:end]] = "".join(one.text or "" for one in element.iter(tag_like(root, "t")))
                    spans.append((len(whole) + start, len(whole) + end))
                    places.append((own[0], own[0], own[-1]))
            whole += text
        pieces = zip(self._cut(whole, spans), [*places, (0, 0, 0)], strict=True)
        return [piece._replace(lines=place) for piece, place in pieces]

    def _place(self, places: dict[str, int]) -> None:
        super()._place(places)
        self.raws = {key: self._pieces[index].text for key, index in places.items() if key in self.texts}

    def text_of(self, piece: Piece) -> str:
        return self._words.get(piece.text, "")

    def frame_of(self, piece: Piece) -> str:
        return piece.frame.strip() and hashlib.sha256(_VOLATILE.sub("", piece.frame).encode()).hexdigest()[:16]

    def given_piece(self, key: str, change: Change, drafted: str) -> str:
        return (key in change.given and change.given[key].raw) or drafted

    def joined(self, text: str, fresh: Self) -> bytes:
        """The parts go into whichever archive has all that they refer to."""
        names, texts = (parts := _PART.split(text))[1::2], parts[2::2]
        for file, other in ((self, fresh), (fresh, self)):
            if all(file._can_hold(name, own, other) for name, own in zip(names, texts, strict=True)):
                roots = {name: parsed(self.document.name, own.encode()) for name, own in zip(names, texts, strict=True)}
                return file._archive.with_parts(roots)
        raise InputError(
            f"{self.document.name}: it and its source each have pictures or links that the other lacks. Copy the "
            "changed paragraphs into it in Word."
        )

    def _can_hold(self, part: str, text: str, other: Self) -> bool:
        """Whether each link means here what it meant in the file that its piece came from."""
        own, theirs = self._links(part), other._links(part)
        foreign = {piece.text for piece in other._pieces} - {piece.text for piece in self._pieces}
        borrowed = {name for piece in foreign if _LINK.search(piece) and piece in text for name in _LINK.findall(piece)}
        is_there = part in self._archive.parts and {*_LINK.findall(text)} <= own.keys()
        return is_there and all(own.get(name) == theirs.get(name) for name in borrowed)

    def _links(self, part: str) -> dict[str, str]:
        name = part.replace("word/", "word/_rels/") + ".rels"
        return {one.get("Id"): one.get("Target") for _, root in self._archive.roots(name.__eq__) for one in root}
