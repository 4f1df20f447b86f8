"""Whose text each entry of a target file is now, by what the lock says that it was."""

import datetime
import itertools
from collections.abc import Callable
from functools import cached_property
from typing import Literal, Protocol

from rapidfuzz.distance import Indel

from components.corpus.formats.markers import without_marker
from components.corpus.formats.reading import Row
from components.corpus.locale_files.base import LocaleFile, Wanted
from components.dataset.synced import lock
from components.dataset.synced.guesses import Guesses
from components.dataset.synced.lock import Line, by_key, usual_sense

type Need = Literal["missing", "stale", "deleted"]

LEAST_LIKENESS = 0.6  # Of a changed source to what it was.
BY_RULE = "copy"  # The origin of a text that `sync.copy` has copied.
_AT_REST = {(state, None) for state in (*lock.LEARNT, lock.DRAFT, lock.MEMORY)}
_AT_REST_WITH_MARKS = {*itertools.product((*lock.LEARNT, lock.MEMORY), (None, "confirmed")), (lock.DRAFT, "open")}


class Elsewhere(Protocol):
    """What is known beyond a file's own lines."""

    def remembered(self, file: str) -> dict[str, list[Line]]:
        """Returns this machine's copy of the file's lines, with the drafts that it has had before."""

    def lines_with(self, target: str) -> list[tuple[Line, bool]]:
        """Returns the locale's lines that have this translation, each with whether its key has left its file."""


class Survey:
    """A target file as it stands.

    lines: one for each entry that has a text. absent: the lines of the entries that no longer have one.
    needs: the keys that are not up to date.
    """

    def __init__(
        self, name: str, locale: str, source: LocaleFile, target: LocaleFile | None, recorded: list[Line]
    ) -> None:
        self.name, self.locale, self.source, self.target = name, locale, source, target
        self.recorded, self.recorded_by_key = recorded, {line.key: line for line in recorded}
        self._several = by_key(recorded) if len(self.recorded_by_key) < len(recorded) else {}
        self.wanted = source.wanted(target, self.recorded_by_key)
        self.texts = target.texts if target else {}
        self.lines, self.absent, self.needs = dict[str, Line](), dict[str, Line](), dict[str, Need]()
        self.copied, self.has_new_edits = set[str](), False

    def classify(self, elsewhere: Elsewhere, is_copied: Callable[[str], object] | None) -> None:
        """is_copied: whether `sync.copy` names a key or a context."""
        self._elsewhere, texts, first, lines = elsewhere, self.texts, self.recorded_by_key, self.lines
        if is_copied:
            self.copied = {key for key, entry in self.wanted.items() if is_copied(entry.sense.context or key)}
            self.copied |= {*filter(is_copied, self.wanted)}
        marks, raws = (self.target.marks, self.target.raws) if self.target else ({}, {})
        plain = first.copy()
        for key in (*self._several, *self.copied, *raws, *(self.target.misplaced if self.target else ())):
            plain.pop(key, None)
        at_rest = _AT_REST_WITH_MARKS if self.source.has_marks else _AT_REST
        for key, entry in self.wanted.items():
            # Nearly every entry is as the lock has it, and a large project has half a million.
            line = plain.get(key)
            if line and line[4] == entry[0] and line[5] == texts.get(key) and (line[3], marks.get(key)) in at_rest:
                lines[key] = line
            else:
                self._classify(key, entry)
        for key in sorted(texts.keys() - self.wanted.keys()):
            assert self.target is not None
            if key in first or not (key in self.source.texts or self.target.is_spare(key, self.source)):
                self.needs[key] = "deleted"
                if texts[key]:
                    known = first[key].source if key in first else ""
                    lines[key] = self._standing(key, self.target.sources.get(key, known), texts[key])
        self.absent = {key: self._absent(key) for key in sorted(first.keys() - lines.keys())}
        self._keep_groups_whole()

    def _classify(self, key: str, entry: Wanted) -> None:
        text = self.texts.get(key, "")
        is_known = key in self.recorded_by_key and self.recorded_by_key[key].target == text
        if not text.strip() or (not is_known and _is_a_marker(entry.text, text)):
            self.needs |= {} if entry.is_optional else {key: "missing"}
            return
        assert self.target is not None
        own = self.target.sources.get(key)
        line = self._standing(key, own if own and own != self.source.sources.get(key, own) else entry.text, text)
        is_copied, was_copied = key in self.copied, line.notes.get("origin") == BY_RULE
        if is_copied and text == entry.text:
            line = Line(*line[:3], lock.COPIED, entry.text, text, {"origin": BY_RULE})
        elif entry.is_frame and line.state not in (lock.COPIED, lock.ADAPTED):
            line = Line(*line[:3], lock.COPIED if text == line.source else lock.ADAPTED, line.source, text)
        elif is_copied or (was_copied and line.state == lock.COPIED) or key in self.target.misplaced:
            self.needs[key] = "stale"
        if line.source != entry.text or line.state in (lock.GUESS, lock.OPEN):
            self.needs[key] = "missing" if line.state == lock.OPEN else "stale"
        self.lines[key] = self.placed(line, key, entry, self.target)

    def _absent(self, key: str) -> Line:
        """A person may have reviewed it before a tool made it obsolete."""
        line, pair = _best(self._lines_of(key), ""), self.target.obsolete.get(key) if self.target else None
        is_news = pair and pair[0] == line.source and (line.state in lock.WAITING or pair[1] != line.target)
        return approved(line, pair[1]) if pair and is_news else line

    def placed(self, line: Line, key: str, entry: Wanted, file: LocaleFile | None) -> Line:
        """Returns the line with the name, the sense and the markup of this entry. Without a file, its markup stays."""
        sense = None if entry.sense == usual_sense(key, line.source) else [*entry.sense]
        raw = file.raws.get(key) if file else line.notes.get("raw")
        if (line.file, line.key, line.notes.get("sense"), line.notes.get("raw")) == (self.name, key, sense, raw):
            return line
        return line._replace(file=self.name, key=key).noting(sense=sense, raw=raw)

    def _lines_of(self, key: str) -> list[Line]:
        return self._several.get(key) or ([self.recorded_by_key[key]] if key in self.recorded_by_key else [])

    def _standing(self, key: str, source: str, text: str) -> Line:
        """source: what the files give as the text's source."""
        assert self.target is not None
        lines, mark = self._lines_of(key), self.target.marks.get(key)
        if same := [line for line in lines if line.target == text]:
            line = same[0] if len(same) == 1 else _best(same, source)
            if line.source != source and mark == "confirmed" and not self.source.is_named_by_key(key):
                return self._new(key, lock.APPROVED, source, text)
            return self._by_mark(line) if line.source == source else line
        remembered = self._elsewhere.remembered(self.name).get(key, [])
        if same := [line for line in remembered if line.target == text]:
            # It may be of another branch, so it never costs a person's text.
            line, is_peoples = _best(same, source), any(line.state in lock.PEOPLES for line in lines)
            if not is_peoples and (line.source == source or line.state not in lock.PEOPLES):
                return self._by_mark(line) if line.source == source else line
            if not self.target.has_marks or line.source != source:
                return self._by_mark(self._new(key, lock.UNCONFIRMED, source, text))
        if lines := lines or sorted(remembered, key=lambda line: line.source != source)[:1]:
            return self._edited(_best(lines, source), source, text)
        return self._adopted(key, source, text)

    def _edited(self, line: Line, source: str, text: str) -> Line:
        """If the source has changed too, nothing tells which of the two the person translated."""
        source_stands = line.source == source and not (self.target and line.key in self.target.doubtful)
        is_restored = line.notes.get("was", ("", ""))[1] == text
        is_confirmed = self._mark(line.key) == "confirmed" and not self.source.is_named_by_key(line.key)
        if not source_stands and is_confirmed:
            return self._new(line.key, lock.APPROVED, source, text)
        if not source_stands or (is_restored and not self.source.has_marks):
            return self._by_mark(self._new(line.key, lock.UNCONFIRMED, source, text))
        if line.state in (lock.OPEN, lock.GUESS, lock.COPIED, lock.ADAPTED):
            return self._by_mark(self._new(line.key, lock.APPROVED, source, text))
        if self._is_marked(line):
            return with_its_draft(line)._replace(state=lock.WORKING, target=text)
        self.has_new_edits = True
        return approved(line, text)

    def _adopted(self, key: str, source: str, text: str) -> Line:
        assert self.target is not None
        mark, others = self._mark(key), self._elsewhere.lines_with(text)
        if mark in ("open", "guess", "suggested"):
            if (made_for := self._guesses.made_for(key, source, (line for line, _ in others))) is not None:
                return self._new(key, lock.GUESS, made_for, text)
            if moved := [line for line, is_gone in others if is_gone and line.source == source]:
                return self._by_mark(_best(moved, source)._replace(file=self.name, key=key))
            return self._new(key, lock.WORKING, source, text)
        if mark != "confirmed" and (moved := [line for line, is_gone in others if is_gone]):
            line = max(moved, key=lambda line: likeness(line.source, source))._replace(file=self.name, key=key)
            if likeness(line.source, source) >= LEAST_LIKENESS:  # Someone has renamed it in both files.
                return self._by_mark(line) if line.source == source else line
            return self._new(key, lock.UNCONFIRMED, source, text)
        states = {line.state for line, _ in others if line.source == source}
        is_a_copied_draft = states & lock.WAITING and not states & lock.LEARNT and not self.target.has_marks
        is_sure = not is_a_copied_draft and key not in self.target.doubtful
        return self._new(key, lock.APPROVED if is_sure else lock.UNCONFIRMED, source, text)

    @cached_property
    def _guesses(self) -> Guesses:
        return Guesses(self.target or self.source, self.recorded)

    def _by_mark(self, line: Line) -> Line:
        """A person may have only set or removed the format's mark."""
        if not self.target or not self.target.has_marks or line.state in (lock.GUESS, lock.OPEN):
            return line
        if line.state in (lock.DRAFT, lock.WORKING):
            return line if self._is_marked(line) else approved(line, line.target)
        return with_its_draft(line)._replace(state=lock.WORKING) if self._is_marked(line) else line

    def _mark(self, key: str) -> str | None:
        return self.target.marks.get(key) if self.target else None

    def _is_marked(self, line: Line) -> bool:
        """Editors change a draft's state, and leave the qualifier that we gave it."""
        mark = self._mark(line.key)
        return mark in ("open", "guess") or (mark == "suggested" and "origin" not in line.notes)

    def _new(self, key: str, state: str, source: str, text: str) -> Line:
        return Line(self.name, self.locale, key, state, source, text)

    def _keep_groups_whole(self) -> None:
        """While a person works on one form of a plural, the others are theirs too."""
        marked = [key for key, line in self.lines.items() if line[3] in (lock.GUESS, lock.WORKING)]
        groups = {key: self.wanted[key].group for key in marked if key in self.wanted}
        worked = {group for key, group in groups.items() if group and self.lines[key].state == lock.WORKING}
        for key in (key for key, group in groups.items() if group in worked and self.lines[key].state == lock.GUESS):
            self.lines[key] = self.lines[key]._replace(state=lock.WORKING, source=self.wanted[key].text)
            del self.needs[key]

    def all_lines(self) -> dict[str, Line]:
        """Returns what the lock should hold while the file stays as it is."""
        return self.absent | self.lines

    def waiting(self) -> list[Line]:
        """Returns the lines that a person may approve."""
        return [line for key, line in self.lines.items() if line.state in lock.WAITING and key not in self.needs]


def likeness(one: str, other: str) -> float:
    return Indel.normalized_similarity(one.casefold(), other.casefold())


def with_its_draft(line: Line) -> Line:
    return line.noting(draft=line.target) if line.state in (lock.DRAFT, lock.MEMORY) else line


def approved(line: Line, text: str) -> Line:
    """Returns the line once a person has approved this text for it. A change of an earlier text is a correction."""
    line = with_its_draft(line)
    is_edit = line.notes.get("draft", line.target) != text or line.state == lock.EDITED
    day = line.notes.get("reviewed") or datetime.date.today().isoformat() * ("draft" in line.notes)
    return line._replace(state=lock.EDITED if is_edit else lock.APPROVED, target=text).noting(was=None, reviewed=day)


def _best(lines: list[Line], source: str) -> Line:
    return min(lines, key=lambda line: (line.source != source, lock.STATES.index(line.state), line.encoded()))


def _is_a_marker(source: str, text: str) -> bool:
    return without_marker(Row(0, source, text)).left_out == "no_translation"
