"""What people have written or approved in the synced files, as inputs of a run."""

import json
from dataclasses import replace
from functools import cached_property

import numpy as np

from components.corpus.formats.synced import SUFFIX
from components.dataset.inputs import Input
from components.dataset.stored_inputs import input_of
from components.dataset.synced import lock
from components.dataset.synced.drafts import Drafts
from components.dataset.synced.lock import Line
from components.dataset.synced.repository import Repository
from components.workspace.folders import Workspace


class SyncedPairs:
    """The files are read as they stand, so an edit counts before a sync has seen it."""

    def __init__(self, workspace: Workspace, warnings: list[str]) -> None:
        self._workspace, job = workspace, workspace.job
        self._repository = Repository(job) if job.sync.files else None
        self.drafts = Drafts(job, self._repository)
        for fault in self._repository.faults.values() if self._repository else ():
            warnings.append(f"Set aside {fault} The pairs that {lock.NAME} has for it are used.")

    def inputs(self, excluded: np.ndarray, are_edits: bool) -> list[Input]:
        """Returns a file's pairs as one input. are_edits: the corrections are wanted, and not the other pairs."""
        found, state = list[Input](), lock.EDITED if are_edits else lock.APPROVED
        for name, lines in self._by_file.items():
            assert self._repository is not None
            rows = (
                [self._line_of(name, line), line.source, line.target, *line.sense]
                for line in lines
                if line.state == state
            )
            if content := "\n".join(map(json.dumps, rows)).encode():
                file = input_of(self._workspace, self._repository.folder / name, content, SUFFIX, None, excluded)
                found.append(replace(file, is_synced=True))
        return found

    @cached_property
    def _by_file(self) -> dict[str, list[Line]]:
        return self._repository.learnt() if self._repository else {}

    def _line_of(self, name: str, line: Line) -> int:
        survey = self._repository and self._repository.surveys.get(name)
        return survey.target.line_of(line.key) if survey and survey.target and line.key in survey.lines else 0
