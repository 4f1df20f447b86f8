"""Brings one locale's files up to date."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from components.dataset.synced import lock
from components.dataset.synced.lock import Line
from components.dataset.synced.repository import Repository
from model.errors import InputError
from pipeline.sync.approved import Approved
from pipeline.sync.committing import Update, commit
from pipeline.sync.drafting import Drafting
from pipeline.sync.planning import FilePlan, Planner, approvals
from pipeline.sync.refreshing import Compared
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


def sync(repository: Repository, model: Translator) -> Synced:
    if any(survey.has_new_edits for survey in repository.surveys.values()):
        model.learn_edits()  # First, so that this very sync has their gain.
    known = Approved(repository)
    plans = Planner(repository, known).plans()
    compared, work = Compared(repository, model, known), _Work(repository)
    for plan in plans:
        if (lines := work.add(plan, Drafting(plan, model, known), compared.refresh)) is not None:
            work.retire(plan, lines)
            work.result.untranslated += [lines[key] for key in plan.asked if lines[key].state == lock.OPEN]
    work.retire_lost_files()
    if not (result := work.committed()).failed:
        compared.store([line for update in work.updates for line in update.lines.values()])
    return result


def approve(repository: Repository, is_chosen: Callable[[Line], bool]) -> Synced:
    work, model, known = _Work(repository), Translator(repository.job), Approved(repository)
    for plan in approvals(repository, is_chosen):
        if (lines := work.add(plan, Drafting(plan, model, known))) is not None:
            lines |= plan.survey.absent
    return work.committed()


class _Work:
    """Collects each file's update. A fault in one file does not stop the others."""

    def __init__(self, repository: Repository) -> None:
        self._repository, self.result = repository, Synced(failed=list(repository.faults.values()))
        self.updates, self._retired, self._moved = list[Update](), list[Line](), set[int]()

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
            result.failed += [str(error)] * (str(error) not in result.failed)
            self.updates += [Update(survey, survey.absent | survey.lines)] * isinstance(error, ModelError)
            return None
        self.updates.append(Update(survey, lines, file.document.content if file else None))
        result.waiting += len([line for line in lines.values() if line[3] in lock.WAITING])
        return lines

    def retire(self, plan: FilePlan, lines: dict[str, Line]) -> None:
        survey = plan.survey
        self._moved |= {id(old) for key, old in plan.renamed.items() if lines[key].target == old.target}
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

    def committed(self) -> Synced:
        peoples = (line for line in self._retired if line.state in (*lock.PEOPLES, lock.GUESS))
        retired = [line for line in peoples if id(line) not in self._moved]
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
