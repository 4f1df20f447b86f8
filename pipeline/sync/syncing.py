"""Brings one locale's files up to date."""

import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from components.dataset.synced import lock
from components.dataset.synced.lock import Line
from components.dataset.synced.repository import Repository
from components.workspace.own_places import sync_folders
from model.errors import InputError
from pipeline.sync.approved import Approved
from pipeline.sync.committing import Update, commit, write
from pipeline.sync.drafting import Drafting
from pipeline.sync.planning import FilePlan, Planner, approvals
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
    compared = _Compared(repository, model, known)
    result = _carry_out(repository, plans, model, known, compared.refresh)
    if not result.failed:
        compared.store()
    return result


def approve(repository: Repository, is_chosen: Callable[[Line], bool]) -> Synced:
    return _carry_out(
        repository, approvals(repository, is_chosen), Translator(repository.job), Approved(repository), None
    )


def _carry_out(
    repository: Repository,
    plans: list[FilePlan],
    model: Translator,
    known: Approved,
    refresh: Callable[[FilePlan, Drafting], None] | None,
) -> Synced:
    result, updates, retired = Synced(failed=list(repository.faults.values())), list[Update](), list[Line]()
    moved = set[int]()
    for plan in plans:
        survey, drafting = plan.survey, Drafting(plan, model, known)
        try:
            if refresh:
                refresh(plan, drafting)
            file, lines = drafting.carry_out()
            updates.append(Update(survey, list(lines.values()), file.document.content if file else None))
            if file or lines != survey.recorded_by_key:
                list(
                    map(Line.encoded, lines.values())
                )  # So that a text which the lock cannot hold stops only its file.
                _count(result, plan, lines, drafting.refreshed)
        except InputError as error:
            result.failed += [str(error)] * (str(error) not in result.failed)
            if updates and updates[-1].survey is survey:
                updates.pop()
            elif isinstance(error, ModelError):
                updates.append(Update(survey, [*survey.lines.values(), *survey.absent.values()]))
            continue
        if refresh:
            moved |= {id(old) for key, old in plan.renamed.items() if key in lines and lines[key].target == old.target}
            retired += [*survey.absent.values(), *(survey.lines[key] for key in survey.needs if key in survey.lines)]
        else:
            updates[-1].lines.extend(survey.absent.values())
        result.waiting += sum(line.state in lock.WAITING for line in lines.values())
        result.untranslated += [line for line in lines.values() if line.state == lock.OPEN and refresh]
    for name, left in repository.unsurveyed.items() if refresh else ():
        if not (repository.folder / name).exists() and name not in repository.faults:
            retired += left
            repository.lock.put(name, repository.locale, [])
        elif name not in repository.faults:
            result.without_source.append(printable(name))
    retired = [line for line in retired if line.state in (*lock.PEOPLES, lock.GUESS) and id(line) not in moved]
    result.written, faults = commit(repository, updates, retired)
    result.failed += faults
    return result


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


class _Compared:
    """Remembers which drafts have been held against today's memory, so that none needs the model twice."""

    def __init__(self, repository: Repository, model: Translator, known: Approved) -> None:
        self._repository, self._model, self._known = repository, model, known
        self._path = sync_folders(repository.job)[0] / "compared"
        self._version: str | None = None
        self._done: set[bytes] | None = None

    def refresh(self, plan: FilePlan, drafting: Drafting) -> None:
        lines = plan.survey.lines
        own = {key for key, line in lines.items() if line.state in (lock.DRAFT, lock.MEMORY)}
        if not (own := own - plan.survey.needs.keys() - plan.settled.keys()):
            return
        own -= plan.with_groups(
            {key for key, line in lines.items() if line.state == lock.WORKING and key in plan.survey.wanted}
        )
        if self._done is None:
            self._version = self._model.version()
            first, *done = self._path.read_bytes().split(b"\n") if self._path.is_file() else [b""]
            self._done = set(done) if first == repr(self._version).encode() else set()
        if drafts := [line for key, line in lines.items() if key in own and self._stamp(line) not in self._done]:
            drafting.refresh(drafts, asks_the_model=self._version is not None)

    def _stamp(self, line: Line) -> bytes:
        known = self._known.answer_for(line.source, line.sense)
        return b"%x" % zlib.crc32(repr(known).encode(), zlib.crc32(line.encoded()))

    def store(self) -> None:
        repository = self._repository
        sections = (
            repository.lock.sections[name, repository.locale] for name in repository.lock.files_of(repository.locale)
        )
        own = b"\n".join(line for section in sections for line in section if b'"origin":' in line)
        lines = [
            line
            for line in lock.Lock(content=own).lines_in(repository.locale)
            if line.state in (lock.DRAFT, lock.MEMORY)
        ]
        if lines and (self._done is not None or any(survey.needs for survey in repository.surveys.values())):
            version = self._model.version() if self._done is None and self._model.was_asked else self._version
            write(self._path, b"\n".join([repr(version).encode(), *map(self._stamp, lines)]))
