"""XLIFF 1.2 and 2. A unit is a node, and each of its segments an entry."""

import copy
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Self

from components.corpus.formats.inline import texts_of
from components.corpus.formats.xliff import attributes_of, is_unapproved
from components.corpus.locale_files.base import Change, Known, Mark, Translate, Wanted, numbered
from components.corpus.locale_files.outline import Path
from components.corpus.locale_files.xml_files import XmlFile, raw_of, set_raw
from serving.documents import xliff
from serving.documents.codes import Shown
from serving.documents.languages import is_language, require_target
from serving.documents.xml_trees import Element, insert_before, name_of, serialized

_UNITS, _HOLDERS = ("trans-unit", "unit"), ("file", "body", "group")
_GUESSES = ("fuzzy-match", "id-match", "leveraged-inherited", "needs-translation", "needs-adaptation")
_APPROVALS = ("approved", "state", "subState")


def _text(source: Element, element: Element | None, data: Mapping[str, str]) -> str:
    """Both sides name their codes as the source has them."""
    if element is not None and not len(element) and "\n" not in (text := element.text or "") and "  " not in text:
        return text
    codes = () if element is None else (f"{{{code.get('id', '')}}}" for code in element.iterchildren("*"))
    return texts_of(source, element, data)[1].strip() or "".join(codes)  # A program misses a unit of codes alone too.


def _mark(said: dict[str, str]) -> Mark | None:
    state, qualifier = said.get("state", ""), said.get("state-qualifier") or said.get("subState", "")
    if not said or not is_unapproved(said):
        return None
    if state == "translated" and not is_unapproved(said | {"state-qualifier": "", "subState": ""}):
        return "suggested"
    return "guess" if state in _GUESSES or qualifier.endswith(_GUESSES) else "open"


def _is_own(note: Element) -> bool:
    return note.get("from") == "transloom" or note.get("category", "").startswith("transloom:")


def _remove(element: Element) -> None:
    previous, parent = element.getprevious(), element.getparent()
    if previous is None:
        parent.text = element.tail
    else:
        previous.tail = element.tail
    parent.remove(element)


class XliffFile(XmlFile):
    root_name, has_marks, has_sources, places_texts = "xliff", True, True, True

    def read(self) -> None:
        super().read()
        self._segments, self._groups = dict[str, Element](), dict[str, str]()
        units = [(path, unit) for path, unit, _ in self.elements() if name_of(unit) in _UNITS]
        for name, (path, unit) in zip(numbered(xliff.name_of_unit(unit) for _, unit in units), units, strict=True):
            is_second = name_of(unit) == "unit"
            data = {one.get("id"): one.text or "" for one in unit.iterfind("{*}originalData/{*}data") if is_second}
            for number, segment in enumerate(unit.iterchildren("{*}segment") if is_second else [unit]):
                if (source := segment.find("{*}source")) is None:
                    continue
                key, target = f"{name} [{number}]" if number else name, segment.find("{*}target")
                self._segments[key], self._groups[key], self.paths[key] = segment, name, path
                self.sources[key] = _text(source, source, data)
                self.texts[key] = "" if xliff.is_open(segment) else _text(source, target, data)
                if mark := _mark(attributes_of(unit, segment, target)):
                    self.marks[key] = mark
                if target is not None and len(target):
                    self.raws[key] = raw_of(target)

    def elements(self) -> Iterator[tuple[Path, Element, Element]]:
        holders: list[tuple[Path, Element]] = [((), self.root)]
        for above, holder in holders:
            children = list(holder.iterchildren("*"))
            # The tools of the two sides may name a file otherwise, so that goes by its place.
            names = (f"{name_of(one)} {xliff.name_of_unit(one) * (name_of(one) != 'file')}" for one in children)
            for name, child in zip(numbered(names), children, strict=True):
                yield (path := (*above, name)), child, child
                holders += [(path, child)] * (name_of(child) in _HOLDERS)

    @cached_property
    def _has_own_texts(self) -> bool:
        source, target = vars(self.document.languages).values()
        labels = [holder.get(attribute) for holder, attribute in xliff.language_holders(self.root)]
        return any(is_language(label, source) and not is_language(label, target) for label in labels)

    def wanted(self, target: Self | None, known: Known) -> dict[str, Wanted]:
        for holder, attribute in xliff.language_holders(target.root) if target else ():
            require_target(target.document, holder.get(attribute))  # type: ignore[union-attr]
        wanted = {}
        for key, segment in self._segments.items():
            if (text := (self._has_own_texts and self.texts[key]) or self.sources[key]) and xliff.is_meant(segment):
                wanted[key] = Wanted(text, xliff.sense_of(segment), group=self._groups[key])
        return wanted

    def as_asked(self, key: str, wanted: Wanted) -> str:
        return Shown(xliff.text_of(self._segments[key]).items).text

    def is_named_by_key(self, key: str) -> bool:
        return self._has_own_texts and key not in self.raws and not len(self._segments[key].find("{*}source"))

    def drafted(self, target: Self | None, change: Change, translate: Translate) -> Self:
        emptied = self.like(self.document.content)
        for holder, attribute in xliff.language_holders(emptied.root) if self._has_own_texts else ():
            holder.attrib.pop(attribute, None)
        for key in change.fill:
            _empty(emptied._segments[key], target._segments.get(key) if target else None)
        fresh = self.like(translate(serialized(emptied.root, self.document.content)))
        for key, given in change.given.items():
            element = xliff.target_of(fresh._segments[key])
            set_raw(element, given.raw)
            element.text = element.text if given.raw else given.text
        return fresh.like(serialized(fresh.root, fresh.document.content)) if change.given else fresh


def _empty(segment: Element, theirs: Element | None) -> None:
    """Removes the translation with its marks and our notes. theirs: the target's, whose people's notes are kept."""
    is_second = name_of(segment) == "segment"
    unit, notes = (segment.getparent(), "{*}notes/{*}note") if is_second else (segment, "{*}note")
    for element in (*segment.findall("{*}target"), *filter(_is_own, unit.findall(notes))):
        _remove(element)
    for attribute in _APPROVALS:
        segment.attrib.pop(attribute, None)
    if theirs is not None:
        other, known = theirs.getparent() if is_second else theirs, {note.text for note in unit.iterfind(notes)}
        kept = [note for note in other.iterfind(notes) if not _is_own(note) and note.text not in known]
        if kept and is_second and unit.find("{*}notes") is None:
            (holder := copy.deepcopy(other.find("{*}notes")))[:] = []
            insert_before(unit[0], holder)
        for note in map(copy.deepcopy, kept):
            if len(holder := unit.find("{*}notes") if is_second else unit):
                holder[-1].tail, note.tail = holder.text, holder[-1].tail
            holder.append(note)
    for holder in (holder for holder in unit.findall("{*}notes") if not len(holder)):
        _remove(holder)
