"""Writes a plan's entries through the format's own translator, and says whose text each then is."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import PurePosixPath

from components.corpus.locale_files.base import Change, Given, LocaleFile
from components.dataset.synced import lock
from components.dataset.synced.lock import Line
from components.dataset.synced.standing import BY_RULE, LEAST_LIKENESS, approved, likeness
from model.errors import InputError
from pipeline.sync.approved import Approved
from pipeline.sync.guiding import merged, with_same_change
from pipeline.sync.planning import FilePlan, peoples_pair
from pipeline.sync.translator import Translator
from serving.documents.document import COPIED, DRAFTED, FROM_MEMORY, SKIPPED, TRANSLATED, Answer, Document
from serving.documents.flags import missed_terms
from serving.documents.formats import BY_SUFFIX
from serving.documents.messages.translating import Message, checked_answers
from serving.segments import Sense

LEAST_MATCH = 55  # Per cent. The model uses no farther entry of its memory.
_WORST_FIRST = (SKIPPED, TRANSLATED, DRAFTED, FROM_MEMORY, COPIED)


class Drafting:
    """The work on one file."""

    def __init__(self, plan: FilePlan, model: Translator, known: Approved) -> None:
        self._plan, self._survey, self._model, self._known = plan, plan.survey, model, known
        self._made = dict[tuple[str, Sense], Answer]()
        self._answers, self._guided = defaultdict[str, list[Answer]](list), set[str]()
        self._matches = dict[str, int]()
        self.refreshed = set[str]()

    def refresh(self, drafts: list[Line], has_a_model: bool) -> None:
        """Adds to the plan those of these untouched texts for which the memory or the glossary has something better."""
        uncorrected = [
            line for line in drafts if has_a_model and not self._known.correction_of(line.source, line.sense)
        ]
        matches = self._model.matches([line.source for line in uncorrected]) if uncorrected else []
        self._matches = {line.key: match for line, match in zip(uncorrected, matches, strict=True)}
        document = self._document(b"", self._model.terms if uncorrected else {})

        def missed(line: Line, text: str) -> int:
            return len(list(missed_terms(document, line.source, text))) if line.state == lock.DRAFT else 0

        def is_closer(line: Line) -> bool:
            return line.state == lock.DRAFT and self._matches.get(line.key, 0) > max(
                line.notes.get("match", 0), LEAST_MATCH - 1
            )

        def may_gain(line: Line) -> bool:
            known = self._known.answer_for(line.source, line.sense)
            is_news = known and (known.text != line.target or (known.outcome, line.state) == (FROM_MEMORY, lock.DRAFT))
            return bool(is_news or self._matches.get(line.key) == 100 or is_closer(line) or missed(line, line.target))

        if not (tried := {line.key: line for line in drafts if may_gain(line)}):
            return
        olds = {key: peoples_pair(tried.get(key)) for key in self._plan.with_groups(set(tried))}
        trial = self._written(olds, {}, set())
        for key, line in tried.items():
            text, outcome = trial.texts.get(key, ""), self._outcome(key)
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
        lines = survey.lines.copy()
        for key in plan.dropped:
            lines.pop(key, None)
        only_approved = {key for key in plan.settled if key not in survey.needs and not survey.source.has_marks}
        lines |= {key: plan.settled[key] for key in only_approved}
        fill = plan.with_groups({*plan.settled, *plan.asked} - only_approved)
        if not fill and not plan.dropped:
            return None, lines
        kept = {
            key: plan.settled.get(key) or lines[key]
            for key in fill - plan.asked.keys()
            if key in plan.settled or key in lines
        }
        file = self._written(plan.asked, kept, plan.dropped)
        if lost := next((key for key in lines.keys() - fill if file.texts.get(key) != lines[key].target), None):
            raise InputError(
                f"{file.document.name}: the change would touch {lost!r} too. Nest that key as the source does."
            )
        drafted = [key for key in plan.asked if self._outcome(key) == TRANSLATED and key not in self._matches]
        self._matches |= zip(drafted, self._model.matches([survey.wanted[key].text for key in drafted]), strict=True)
        for key in (*kept, *plan.asked):
            line = _as_written(kept[key], file, key) if key in kept else self._new_line(key, file)
            lines[key] = survey.placed(line, key, survey.wanted[key], file)
        return file, {
            key: line for key, line in lines.items() if line.target or "was" in line.notes or line.state == lock.OPEN
        }

    def _new_line(self, key: str, file: LocaleFile) -> Line:
        survey, outcome, text = self._survey, self._outcome(key), file.texts.get(key, "")
        entry, old = survey.wanted[key], self._plan.asked[key]
        line = Line(survey.name, survey.locale, key, lock.DRAFT, entry.text, text)
        if entry.is_frame or (outcome == COPIED and text):
            return line._replace(state=lock.COPIED)
        if key in self.refreshed:
            if self._known.correction_of(entry.text, entry.sense) == text and survey.lines[key].state == lock.DRAFT:
                return _as_written(approved(survey.lines[key], text), file, key)  # As on the review page.
            line = line.noting(was=survey.lines[key].notes.get("was"))
        elif old and (
            (old.key == key and old.state != lock.GUESS) or likeness(old.source, entry.text) >= LEAST_LIKENESS
        ):
            line = line.noting(was=[old.source, old.target])
        if not text or (outcome == SKIPPED and text == entry.text):
            return line._replace(state=lock.OPEN)
        if outcome == FROM_MEMORY and file.marks.get(key) != "open":
            return line._replace(state=lock.MEMORY).noting(origin="exact")
        match = 100 if outcome in (FROM_MEMORY, DRAFTED) else self._matches.get(key, 0)
        is_fuzzy = match >= LEAST_MATCH or key in self._guided
        origin = "memory" if outcome in (FROM_MEMORY, DRAFTED) else "fuzzy" if is_fuzzy else "model"
        return line.noting(origin=origin, match=match * (match >= LEAST_MATCH))

    def _outcome(self, key: str) -> str:
        return min((answer.outcome for answer in self._answers[key]), key=_WORST_FIRST.index, default=COPIED)

    def _written(self, asked: dict[str, Line | None], kept: dict[str, Line], dropped: set[str]) -> LocaleFile:
        source = self._survey.source
        given = {
            key: Given(line.target, line.notes.get("raw", "")) for key, line in kept.items() if not _is_a_copy(line)
        }

        def translate(content: bytes) -> bytes:
            document = self._document(content, {})
            document.steering = partial(self._steer, asked, kept)
            return BY_SUFFIX[PurePosixPath(document.name).suffix.lower()](document)

        return source.updated(self._survey.target, Change({*asked, *kept}, dropped, given), translate)

    def _document(self, content: bytes, terms: dict[str, str]) -> Document:
        document = self._survey.source.document
        encoding = "utf-8" if document.name.lower().endswith((".po", ".pot")) else document.encoding
        named = document.language_tags[0]  # The configuration says so, whatever a few labels look like.
        return replace(document.like(content, encoding), model=self._model, terms=terms, named_language=named)

    @cached_property
    def _keys_of(self) -> Callable[[Message], list[str]]:
        return self._survey.source.key_finder(self._survey.wanted)

    def _steer(
        self, asked: dict[str, Line | None], kept: dict[str, Line], document: Document, messages: Sequence[Message]
    ) -> list[Answer]:
        """A message that is not asked for gets its own text, which is never copied into the target."""
        source, owners, new = (
            self._survey.source,
            list(map(self._keys_of, messages)),
            dict[tuple[str, Sense], Message](),
        )
        olds = dict[tuple[str, Sense], tuple[str, Line]]()
        for message, keys in zip(messages, owners, strict=True):
            if (key := next((key for key in keys if key in asked), None)) is not None and _use(
                message
            ) not in self._made:
                entry, use = self._survey.wanted[key], _use(message)
                message = (
                    message._replace(text=entry.text, plural=None)
                    if source.is_named_by_key(key) and entry.text != message.text
                    else message
                )
                is_plain = message.syntax.as_stored(message.text).split() == entry.text.split()
                known = self._known.answer_for(entry.text, entry.sense) if is_plain else None
                new[use] = message._replace(proposal=known)
                if is_plain and not known and (old := asked[key]):
                    olds[use] = key, old
        self._ask(document, new, olds)
        answers = list[Answer]()
        for message, keys in zip(messages, owners, strict=True):
            if own := [key for key in keys if key in asked]:
                answers.append(self._made[_use(message)])
                for key in own:
                    self._answers[key].append(answers[-1])
            elif line := next((kept[key] for key in keys if key in kept), None):
                is_own = source.places_texts or (_is_a_copy(line) and not source.is_named_by_key(line.key))
                text = message.text if is_own else line.notes.get("raw", line.target)
                answers.append(Answer(text, TRANSLATED if line.state in (lock.DRAFT, lock.WORKING) else COPIED))
            else:
                answers.append(Answer(message.text, COPIED))
        return answers

    def _ask(
        self, document: Document, new: dict[tuple[str, Sense], Message], olds: dict[tuple[str, Sense], tuple[str, Line]]
    ) -> None:
        """The old translation guides a text that the memory has no answer for."""
        if not new:
            return
        if any(not message.proposal and any(map(str.isalpha, message.text)) for message in new.values()):
            document.terms = self._model.terms
        for use, message in new.items():
            if not any(map(str.isalpha, message.text)):
                new[use] = message._replace(proposal=Answer(message.text, COPIED))
        made = dict(zip(new, checked_answers(document, list(new.values())), strict=True))
        olds = {use: old for use, old in olds.items() if made[use].outcome in (TRANSLATED, SKIPPED)}
        olds = {use: (key, old) for use, (key, old) in olds.items() if likeness(old.source, use[0]) >= LEAST_LIKENESS}
        before = document.ask([old.source for _, old in olds.values()], [use[1] for use in olds])
        guided = dict[tuple[str, Sense], Message]()
        for (use, (key, old)), first in zip(olds.items(), before, strict=True):
            message, text = new[use], self._survey.wanted[key].text
            repaired = with_same_change(old.source, text, old.target)
            if not repaired and made[use].outcome == TRANSLATED:
                stored = message.syntax.as_stored(made[use].text)
                repaired = merged(first.text, old.target, stored) if stored != first.text else None
            if repaired:
                guided[use] = message._replace(proposal=Answer(repaired, TRANSLATED, made[use].confidence))
                self._guided.add(key)
        for use, answer in zip(guided, checked_answers(document, list(guided.values())), strict=True):
            made[use] = made[use] if answer.outcome == SKIPPED else answer
        self._made |= made


def _use(message: Message) -> tuple[str, Sense]:
    return message.text, message.sense


def _is_a_copy(line: Line) -> bool:
    return line.state == lock.COPIED and line.notes.get("origin") == BY_RULE


def _as_written(line: Line, file: LocaleFile, key: str) -> Line:
    """A text that shares its mark with a draft waits for review with it."""
    line, is_marked = line._replace(target=file.texts.get(key, "")), file.marks.get(key) == "open"
    if is_marked and line.state not in (lock.DRAFT, lock.WORKING):
        return line._replace(state=lock.WORKING if line.state in lock.PEOPLES else lock.DRAFT)
    return line._replace(state=lock.UNCONFIRMED) if line.state == lock.WORKING and not is_marked else line
