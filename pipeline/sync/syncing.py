"""Brings the locale files up to date, or approves what they hold."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from components.dataset.synced import lock
from components.dataset.synced.lock import Line, Lock
from components.dataset.synced.repository import Repository, read_lock
from components.settings import Job
from model.errors import InputError
from pipeline.sync.approved import Approved
from pipeline.sync.committing import Update, alone_in, commit, write_lock
from pipeline.sync.drafting import Drafting
from pipeline.sync.locales import repositories
from pipeline.sync.planning import FilePlan, Planner, approvals
from pipeline.sync.refreshing import Compared
from pipeline.sync.seals import Seal, digest_of, store_seal, unbroken_seal
from pipeline.sync.translator import Translator
from serving.client import ModelError
from serving.files import printable

COUNTED = ("drafted", "from_memory", "copied", "refreshed", "renamed", "deleted", "adopted", "approved", "edited")


@dataclass
class Synced:
    """What a sync has done in one locale."""

    written: list[str] = field(default_factory=list)
    texts: Counter[str] = field(default_factory=lambda: Counter(dict.fromkeys(COUNTED, 0)))
    waiting: int = 0  # For review.
    untranslated: list[Line] = field(default_factory=list)
    unconfirmed: list[Line] = field(default_factory=list)
    without_source: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)


class Outcome(NamedTuple):
    locales: dict[str, Synced]
    written: list[str]
    unreadable: int  # Lines of the lock.


def sync(jobs: Sequence[Job], model_of: Callable[[Job], Translator]) -> Outcome:
    """One locale's model is loaded at a time."""
    results = dict[str, Synced]()
    with alone_in(jobs[0]):
        known = read_lock(jobs[0])

        def is_at_rest(job: Job) -> bool:
            seal = unbroken_seal(job, known)
            if not seal or (seal.has_drafts and seal.version != model_of(job).version()):
                return False
            results[job.languages.target] = Synced(waiting=seal.waiting)
            return True

        for repository in repositories(itertools.filterfalse(is_at_rest, jobs), known):
            with closing(model_of(repository.job)) as model:
                results[repository.locale] = _sync(repository, model)
        return _finished(jobs[0], known, results)


def approve(jobs: Sequence[Job], is_chosen: Callable[[Line], bool]) -> Outcome:
    results = dict[str, Synced]()
    with alone_in(jobs[0]):
        for repository in repositories(jobs, known := read_lock(jobs[0])):
            work, model, approved = _Work(repository), Translator(repository.job), Approved(repository)
            for plan in approvals(repository, is_chosen):
                if (lines := work.add(plan, Drafting(plan, model, approved))) is not None:
                    lines |= plan.survey.absent
            results[repository.locale] = work.committed()
        return _finished(jobs[0], known, results)


def _finished(job: Job, known: Lock, results: dict[str, Synced]) -> Outcome:
    written = [name for result in results.values() for name in result.written]
    is_changed = write_lock(job, known) or bool(written)
    return Outcome(results, list(dict.fromkeys(written + [lock.NAME] * is_changed)), known.unreadable)


def _sync(repository: Repository, model: Translator) -> Synced:
    if any(survey.has_new_edits for survey in repository.surveys.values()):
        model.learn_edits()  # First, so that this very sync has their gain.
    approved, work = Approved(repository), _Work(repository)
    compared = Compared(repository, model, approved)
    for plan in Planner(repository, approved).plans():
        if (lines := work.add(plan, Drafting(plan, model, approved), compared.refresh)) is not None:
            work.retire(plan, lines)
            work.result.untranslated += [lines[key] for key in plan.asked if lines[key].state == lock.OPEN]
    work.retire_lost_files()
    if not (result := work.committed()).failed:
        with suppress(ModelError):  # No text has needed the server, so its silence is no fault.
            has_drafts = compared.store([line for update in work.updates for line in update.lines.values()])
            if not (result.untranslated or result.without_source):
                digest = digest_of(repository.job, repository.lock, approved.contents | work.contents())
                store_seal(repository.job, Seal(digest, result.waiting, compared.version, has_drafts))
    return result


class _Work:
    """Collects each file's update. A fault in one file does not stop the others."""

    def __init__(self, repository: Repository) -> None:
        self._repository, self.result = repository, Synced(failed=list(repository.faults.values()))
        self.updates, self._retired = list[Update](), list[Line]()
        self._moved = dict[int, str]()  # The file that each renamed line has gone to, by the line's identity.

    def add(
        self, plan: FilePlan, drafting: Drafting, refresh: Callable[[FilePlan, Drafting], None] | None = None
    ) -> dict[str, Line] | None:
        """Returns the file's new lines, unless it has failed."""
        survey, result = plan.survey, self.result
        try:
            if refresh:
                refresh(plan, drafting)
            file, lines = drafting.carry_out()
            if file or lines != survey.recorded_by_key:
                for line in lines.values():
                    line.encoded()  # A text that the lock cannot hold stops only its file.
                _count(result, plan, lines, drafting.refreshed)
        except InputError as error:
            result.failed.append(str(error))
            self.updates += [Update(survey, survey.all_lines())] * isinstance(error, ModelError)
            return None
        self.updates.append(Update(survey, lines, file.document.content if file else None))
        result.waiting += len([line for line in lines.values() if line[3] in lock.WAITING])
        return lines

    def retire(self, plan: FilePlan, lines: dict[str, Line]) -> None:
        survey = plan.survey
        self._moved |= {id(old): survey.name for key, old in plan.renamed.items() if lines[key].target == old.target}
        self._retired += [*survey.absent.values(), *(survey.lines[key] for key in survey.needs if key in survey.lines)]

    def retire_lost_files(self) -> None:
        """A file that is still there keeps its lines, or its drafts would pass for people's."""
        repository = self._repository
        for name in sorted(repository.unsurveyed.keys() - repository.faults.keys()):
            if (repository.folder / name).exists():
                self.result.without_source.append(printable(name))
            else:
                self._retired += repository.unsurveyed[name]
                repository.lock.put(name, repository.locale, [])

    def contents(self) -> dict[str, bytes]:
        found = dict[str, bytes]()
        for survey, _, content in self.updates:
            found[survey.source.document.name] = survey.source.document.content
            found[survey.name] = content or (survey.target.document.content if survey.target else b"")
        return found

    def committed(self) -> Synced:
        peoples = (line for line in self._retired if line.state in (*lock.PEOPLES, lock.GUESS))
        # A text that moves to another file is kept too, since a kill may come between the two. Its review moves.
        left = (line for line in peoples if self._moved.get(id(line)) != line.file)
        retired = [line.noting(draft=None, origin=None) if id(line) in self._moved else line for line in left]
        self.result.written, faults = commit(self._repository, self.updates, retired)
        self.result.failed += faults
        return self.result


def _count(result: Synced, plan: FilePlan, lines: dict[str, Line], refreshed: set[str]) -> None:
    by_state = {lock.DRAFT: "drafted", lock.MEMORY: "from_memory", lock.COPIED: "copied"}
    result.texts["deleted"] += len(plan.dropped)
    for key, line in lines.items():
        before = plan.survey.recorded_by_key.get(key)
        if key in plan.survey.needs or (key in refreshed and line.state not in lock.LEARNT):
            is_renamed = key in plan.settled and line.state != lock.COPIED
            name = "refreshed" if key in refreshed else "renamed" if is_renamed else by_state.get(line.state)
        elif before and before[3:6] == line[3:6]:
            continue
        else:
            name = line.state if before and line.state in lock.LEARNT else "adopted" * (line.state in lock.LEARNT)
            result.unconfirmed += [line] * (line.state == lock.UNCONFIRMED)
        if name:
            result.texts[name] += 1
