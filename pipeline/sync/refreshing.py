"""Which of our own untouched texts are tried again, since the memory or the glossary may have something better."""

import zlib

from components.dataset.synced import lock
from components.dataset.synced.lock import Line
from components.dataset.synced.repository import Repository
from components.workspace.own_places import sync_folders
from pipeline.sync.approved import Approved
from pipeline.sync.committing import write
from pipeline.sync.drafting import Drafting
from pipeline.sync.planning import FilePlan
from pipeline.sync.translator import Translator

_OURS = (lock.DRAFT, lock.MEMORY)


class Compared:
    """Remembers on this machine which texts today's version has been asked about, so that none needs it twice."""

    def __init__(self, repository: Repository, model: Translator, known: Approved) -> None:
        self._model, self._known, self._path = model, known, sync_folders(repository.job)[0] / "compared"
        self.version: str | None = None
        self._done: set[bytes] | None = None

    def refresh(self, plan: FilePlan, drafting: Drafting) -> None:
        survey = plan.survey
        own = {key for key, line in survey.lines.items() if line[3] in _OURS} - {*survey.needs, *plan.settled}
        if own and survey.source.has_marks:
            worked = {key for key, line in survey.lines.items() if line.state == lock.WORKING}
            own -= plan.with_groups(worked & survey.wanted.keys())
        if own and self._done is None:
            self.version = self._model.version()
            first, *done = self._path.read_bytes().split(b"\n") if self._path.is_file() else [b""]
            self._done = set(done) if first == repr(self.version).encode() else set()
        lines = map(survey.lines.__getitem__, sorted(own))
        if drafts := [line for line in lines if self._stamp(line) not in (self._done or ())]:
            drafting.refresh(drafts, has_a_model=self.version is not None)

    def store(self, lines: list[Line]) -> bool:
        """Returns whether any of these lines is ours."""
        if lines := [line for line in lines if line[3] in _OURS]:
            self.version = self._model.version() if self._done is None else self.version
            write(self._path, b"\n".join([repr(self.version).encode(), *sorted(map(self._stamp, lines))]))
        return bool(lines)

    def _stamp(self, line: Line) -> bytes:
        return b"%x" % zlib.crc32(ascii((line[3:6], self._known.answer_for(line.source, line.sense))).encode())
