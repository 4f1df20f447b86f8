"""Decides where the text of each entry that is not up to date comes from. It asks no model."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from rapidfuzz import fuzz, process

from components.corpus.locale_files.base import Wanted
from components.corpus.locale_files.formats import kind_of
from components.dataset.synced import lock
from components.dataset.synced.lock import Line
from components.dataset.synced.repository import Repository
from components.dataset.synced.standing import BY_RULE, LEAST_LIKENESS, Survey, approved, likeness
from pipeline.sync.approved import Approved
from pipeline.sync.guiding import merged

_MOST_COMPARED = 5_000  # Of a file's deleted texts, with each new one.
_MOST_NAMESAKES = 50


@dataclass
class FilePlan:
    """settled: the lines whose text is known. asked: the other keys, each with a person's earlier pair, if any."""

    survey: Survey
    settled: dict[str, Line] = field(default_factory=dict)
    asked: dict[str, Line | None] = field(default_factory=dict)
    dropped: set[str] = field(default_factory=set)
    renamed: dict[str, Line] = field(default_factory=dict)  # The line that each of these settled keys comes from.

    def with_groups(self, keys: set[str]) -> set[str]:
        groups = {self.survey.wanted[key].group for key in keys} - {""}
        return keys | {key for key, entry in self.survey.wanted.items() if entry.group in groups} if groups else keys


def approvals(repository: Repository, is_chosen: Callable[[Line], bool]) -> list[FilePlan]:
    """A plural's forms share one mark, so they are approved together."""
    plans = [FilePlan(survey) for survey in repository.surveys.values()]
    for plan in plans:
        waiting = {line.key: line for line in plan.survey.waiting()}
        keys = plan.with_groups({key for key, line in waiting.items() if is_chosen(line)})
        keys -= plan.with_groups(keys & plan.survey.needs.keys())
        plan.settled = {key: approved(waiting[key], waiting[key].target) for key in keys & waiting.keys()}
    return plans


class Planner:
    def __init__(self, repository: Repository, known: Approved) -> None:
        self._repository, self._known = repository, known
        self._donors = defaultdict[tuple[str, str], list[Line]](list)
        self._freed = {name: self._freed_in(survey) for name, survey in repository.surveys.items()}
        left = (lines for name, lines in repository.unsurveyed.items() if name not in repository.faults)
        for line in (line for lines in (*self._freed.values(), *left) for line in lines):
            if line.state not in (lock.GUESS, lock.OPEN) and line.notes.get("origin") != BY_RULE:
                self._donors[line.source, line.sense.plural_form].append(line)
        self._earlier: dict[tuple[str, str, str], Line] | None = None

    @staticmethod
    def _freed_in(survey: Survey) -> list[Line]:
        """Returns the lines whose key has gone, or has another source now."""
        lines = [*(survey.lines[key] for key in survey.needs if key in survey.lines), *survey.absent.values()]
        return [line for line in lines if line.key not in survey.wanted or survey.wanted[line.key].text != line.source]

    def plans(self) -> list[FilePlan]:
        plans = [self._plan(survey) for survey in self._repository.surveys.values()]
        for plan in plans:
            self._known.staying += plan.settled.values()
        used = {id(line) for plan in plans for line in plan.renamed.values()}
        self._known.retiring += (line for lines in self._freed.values() for line in lines if id(line) not in used)
        return plans

    def _plan(self, survey: Survey) -> FilePlan:
        plan = FilePlan(survey, dropped={key for key, need in survey.needs.items() if need == "deleted"})
        freed = [line for line in self._freed[survey.name] if line.state in (*lock.LEARNT, lock.ADAPTED)]
        freed = freed[:_MOST_COMPARED]
        sources = [line.source.casefold() for line in freed]
        for key in (key for key in survey.needs if key not in plan.dropped):
            entry, line = survey.wanted[key], survey.lines.get(key) or survey.absent.get(key)
            if found := self._known_line(plan, key, entry, line):
                plan.settled[key] = survey.placed(found, key, entry, None)
                continue
            if not (old := peoples_pair(line)) or old.source == entry.text:
                least = 100 * LEAST_LIKENESS
                closest = process.extractOne(entry.text.casefold(), sources, scorer=fuzz.ratio, score_cutoff=least)
                old = freed[closest[2]] if closest else None
            if entry.is_frame and old and (text := merged(old.source, old.target, entry.text, by_line=True)):
                plan.settled[key] = Line(survey.name, survey.locale, key, lock.ADAPTED, entry.text, text)
            else:
                plan.asked[key] = old
        for line in survey.waiting():
            if self._known.correction_of(line.source, line.sense) == line.target:  # As on the review page.
                plan.settled[line.key] = approved(line, line.target)
        unapproved = {line.key for line in survey.waiting()} - plan.settled.keys()
        for key in plan.with_groups(unapproved) & plan.settled.keys() - survey.needs.keys():
            del plan.settled[key]
        return plan

    def _known_line(self, plan: FilePlan, key: str, entry: Wanted, line: Line | None) -> Line | None:
        """Returns the line of a text that this very source has had."""
        survey = plan.survey
        new = Line(survey.name, survey.locale, key, lock.APPROVED, entry.text, "")
        if key in survey.copied:
            return new._replace(state=lock.COPIED, target=entry.text).noting(origin=BY_RULE)
        is_misplaced = bool(survey.target and key in survey.target.misplaced)
        stands = line and line.source == entry.text and line.state != lock.OPEN
        if line and stands and (line.state in lock.PEOPLES or is_misplaced):
            return plan.renamed.setdefault(key, line)
        donors = self._donors.get((entry.text, entry.sense.plural_form), [])
        fitting = [one for one in donors[:_MOST_NAMESAKES] if survey.source.keeps_renamed or one.key == key]
        fitting = [one for one in fitting if kind_of(one.file) is kind_of(survey.name)]
        if fitting and not (line and line.source == entry.text and line.state == lock.OPEN):
            donor = max(fitting, key=lambda one: (one.state in lock.PEOPLES, likeness(one.key, key)))
            donors.remove(donor)
            return plan.renamed.setdefault(key, donor)
        if self._earlier is None:
            self._earlier = {(one.file, one.key, one.source): one for one in self._repository.history}
        if (earlier := self._earlier.get((survey.name, key, entry.text))) and earlier.state in lock.PEOPLES:
            return earlier.noting(draft=None, reviewed=None, origin=None, match=None)  # Its review has been counted.
        if survey.target and (pair := survey.target.obsolete.get(key)) and pair[0] == entry.text:
            return new._replace(target=pair[1])
        was = line.notes.get("was") if line else None  # Only the history tells whether that was approved.
        return new._replace(state=lock.WORKING, target=was[1]) if was and was[0] == entry.text else None


def peoples_pair(line: Line | None) -> Line | None:
    """Returns the last text that a person had for this line's key, with its source."""
    if line and "was" in line.notes and line.state not in lock.PEOPLES:
        return line._replace(source=line.notes["was"][0], target=line.notes["was"][1])
    return line if line and line.source and line.state in (*lock.PEOPLES, lock.GUESS) else None
