"""Writes a plan's entries through the format's own translator, and says whose text each then is."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from components.corpus.locale_files.base import Change, Given, LocaleFile
from components.dataset.synced import lock
from components.dataset.synced.lock import Line
from components.dataset.synced.standing import LEAST_LIKENESS, approved, likeness
from model.errors import InputError
from pipeline.sync.answering import Answering, Asked, is_a_copy
from pipeline.sync.approved import Approved
from pipeline.sync.planning import FilePlan, peoples_pair
from pipeline.sync.translator import Translator
from serving.documents.document import COPIED, DRAFTED, FROM_MEMORY, SKIPPED, TRANSLATED, Document
from serving.documents.formats import BY_SUFFIX
from serving.glossary import Glossary

LEAST_MATCH = 55  # Per cent. The model uses no farther entry of its memory.


class Drafting:
    """The work on one file."""

    def __init__(self, plan: FilePlan, model: Translator, known: Approved) -> None:
        self._plan, self._survey, self._model, self._known = plan, plan.survey, model, known
        self._answering, self._matches = Answering(plan.survey, model, known), dict[str, int]()
        self.refreshed = set[str]()

    def refresh(self, drafts: list[Line], has_a_model: bool) -> None:
        """Adds to the plan those of these untouched texts for which the memory or the glossary has something better."""
        unsettled = [line.key for line in drafts if not self._known.correction_of(line.source, line.sense)]
        self._look_up(unsettled * has_a_model)
        document = self._document(b"", self._model.terms if self._matches else {})

        def missed(line: Line, text: str) -> int:
            return len(document.breaches(line.source, text)) if line.state == lock.DRAFT else 0

        def is_closer(line: Line) -> bool:
            return line.state == lock.DRAFT and self._matches.get(line.key, 0) > line.notes.get("match", 0)

        def may_gain(line: Line) -> bool:
            known = self._known.answer_for(line.source, line.sense)
            is_news = known and (known.text != line.target or (known.outcome, line.state) == (FROM_MEMORY, lock.DRAFT))
            return bool(is_news or self._matches.get(line.key) == 100 or is_closer(line) or missed(line, line.target))

        if not (tried := {line.key: line for line in drafts if may_gain(line)}):
            return
        olds = {key: peoples_pair(tried.get(key)) for key in self._plan.with_groups(set(tried))}
        trial = self._written(olds, {}, set())
        for key, line in tried.items():
            text, outcome = trial.texts.get(key, ""), self._answering.outcome_of(key)
            if outcome == FROM_MEMORY:  # In a group, only if the others lose their mark too.
                gains = text != line.target or (line.state == lock.DRAFT and trial.marks.get(key) != "open")
            elif outcome == DRAFTED:
                gains = text != line.target and line.state == lock.DRAFT
            else:
                has_more_terms = missed(line, text) < missed(line, line.target)
                gains = outcome == TRANSLATED and text != line.target and (is_closer(line) or has_more_terms)
            if gains:
                self._plan.asked[key] = olds[key]
                self.refreshed.add(key)

    def carry_out(self) -> tuple[LocaleFile | None, dict[str, Line]]:
        """Returns the new file, or None if it stays as it is, and its lines."""
        plan, survey = self._plan, self._survey
        lines = survey.lines | plan.settled
        for key in plan.dropped:
            lines.pop(key, None)
        settled = (key for key in plan.settled if key in survey.needs or survey.source.has_marks)
        if not (fill := plan.with_groups({*settled, *plan.asked})) and not plan.dropped:
            return None, lines
        kept = {key: lines[key] for key in fill - plan.asked.keys() if key in lines}
        file = self._written(plan.asked, kept, plan.dropped)
        if lost := next((key for key in lines.keys() - fill if file.texts.get(key) != lines[key].target), None):
            cause = f"the change would touch {lost!r} too"
            raise InputError(f"{file.document.name}: {cause}. Give that key once, and nest it as the source does.")
        self._look_up([key for key in plan.asked if self._answering.outcome_of(key) == TRANSLATED])
        for key in (*kept, *plan.asked):
            line = _as_written(kept[key], file, key) if key in kept else self._new_line(key, file)
            lines[key] = survey.placed(line, key, survey.wanted[key], file)
        return file, lines

    def _look_up(self, keys: list[str]) -> None:
        if keys := [key for key in keys if key not in self._matches]:
            matches = self._model.matches([self._survey.wanted[key].text for key in keys])
            self._matches |= {key: match * (match >= LEAST_MATCH) for key, match in zip(keys, matches, strict=True)}

    def _new_line(self, key: str, file: LocaleFile) -> Line:
        survey, outcome, text = self._survey, self._answering.outcome_of(key), file.texts.get(key, "")
        entry, old = survey.wanted[key], self._plan.asked[key]
        line = Line(survey.name, survey.locale, key, lock.DRAFT, entry.text, text)
        if entry.is_frame or (outcome == COPIED and text):
            return line._replace(state=lock.COPIED)
        is_corrected = key in self.refreshed and self._known.correction_of(entry.text, entry.sense) == text
        if is_corrected and survey.lines[key].state == lock.DRAFT:  # As on the review page.
            return _as_written(approved(survey.lines[key], text), file, key)
        is_own = old and old.key == key and old.state != lock.GUESS
        if old and (is_own or likeness(old.source, entry.text) >= LEAST_LIKENESS):
            line = line.noting(was=[old.source, old.target])
        if not text or (outcome == SKIPPED and text == entry.text):
            return line._replace(state=lock.OPEN)
        if outcome == FROM_MEMORY and file.marks.get(key) != "open":
            return line._replace(state=lock.MEMORY).noting(origin="exact")
        if outcome in (FROM_MEMORY, DRAFTED):
            return line.noting(origin="memory", match=100)
        match = self._matches.get(key, 0)
        return line.noting(origin="fuzzy" if match or key in self._answering.guided else "model", match=match)

    def _written(self, asked: Asked, kept: Mapping[str, Line], dropped: set[str]) -> LocaleFile:
        def translate(content: bytes) -> bytes:
            document = self._document(content, {})
            document.steering = partial(self._answering.answers, asked, kept)
            return BY_SUFFIX[PurePosixPath(document.name).suffix.lower()](document)

        own = (line for line in kept.values() if not is_a_copy(line))
        given = {line.key: Given(line.target, line.notes.get("raw", "")) for line in own}
        return self._survey.source.updated(self._survey.target, Change({*asked, *kept}, dropped, given), translate)

    def _document(self, content: bytes, terms: Glossary) -> Document:
        document = self._survey.source.document
        encoding = "utf-8" if document.name.lower().endswith((".po", ".pot")) else document.encoding
        named = document.language_tags[0]  # The configuration says so, whatever a few labels look like.
        return replace(document.like(content, encoding), model=self._model, terms=terms, named_language=named)


def _as_written(line: Line, file: LocaleFile, key: str) -> Line:
    """A text that shares its mark with a draft waits for review with it."""
    line, is_marked = line._replace(target=file.texts.get(key, "")), file.marks.get(key) == "open"
    if is_marked and line.state not in (lock.DRAFT, lock.WORKING):
        return line._replace(state=lock.WORKING if line.state in lock.PEOPLES else lock.DRAFT)
    return line._replace(state=lock.UNCONFIRMED) if line.state == lock.WORKING and not is_marked else line
