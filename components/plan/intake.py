"""Finds the inputs, and decides what to do about those that are unfinished or unreadable."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from components.corpus.locate import Trouble, locate
from components.corpus.readers import Corpus
from components.plan.survey import Input, hashes_of
from components.settings import CorpusEntry
from components.workspace import Workspace
from model.errors import InputError
from serving.files import place, read_json


@dataclass(frozen=True)
class Inputs:
    train: list[Input]
    dev: list[Input]
    tests: list[list[Input]]  # One list for each set.
    exclude: list[Input]
    warnings: list[str]

    @property
    def evaluated(self) -> list[Input]:
        return [*self.dev, *(each for test in self.tests for each in test)]


def latest_inputs(workspace: Workspace) -> Inputs | None:
    return read_json(workspace.current_inputs, Inputs) if workspace.current_inputs.exists() else None


def take_in(workspace: Workspace, fresh: bool = False) -> Inputs:
    data, intake = workspace.job.data, _Intake(workspace, fresh)
    exclude = intake.strictly(data.exclude, lambda each: each.is_surveyed(workspace))
    excluded = hashes_of(exclude, workspace)
    dev, *tests = (
        intake.strictly(entries, lambda each: each.is_held(workspace, excluded[:0]))
        for entries in (data.dev, *([entry] for entry in data.test))
    )
    train = intake.leniently(data.train, excluded)

    required = [("data.train", train), *(("An entry of data.test", test) for test in tests)]
    for name, inputs in required + [("data.dev", dev)] * bool(data.dev):
        if not len(hashes_of(inputs, workspace)):
            where = ", ".join(str(each.corpus) for each in inputs[:3]) or "any file of a known format"
            problem = f"{name} is empty: no pair in {where} has both a source and a target. Add some."
            raise InputError(" ".join([problem, *intake.warnings[-3:]]))
    return Inputs(train, dev, tests, exclude, intake.warnings)


class _Intake:
    def __init__(self, workspace: Workspace, fresh: bool) -> None:
        self._workspace = workspace
        earlier = None if fresh else latest_inputs(workspace)
        known = [*earlier.train, *earlier.evaluated, *earlier.exclude] if earlier else []
        self._read_without_languages = {each.digest for each in known if not each.corpus.languages}
        self.warnings: list[str] = []

    def strictly(self, entries: Sequence[CorpusEntry], is_held: Callable[[Input], bool]) -> list[Input]:
        """For dev, test and excluded pairs, without which a run would give a wrong verdict or a wrong model."""
        inputs, troubles = self._read(entries, is_held)
        if troubles:
            raise InputError(troubles[0].message)
        return inputs

    def leniently(self, entries: Sequence[CorpusEntry], excluded: np.ndarray) -> list[Input]:
        workspace = self._workspace
        inputs, troubles = self._read(entries, lambda each: each.is_held(workspace, excluded))
        earlier = latest_inputs(workspace)
        for trouble in troubles:
            if not trouble.unfinished and workspace.served_version() is None:
                raise InputError(trouble.message)
            # Or else a memory that is being exported again would count as removed.
            stand_ins = [
                each
                for each in (earlier.train if earlier else [])
                if {stream.path for stream in each.corpus.streams} & set(trouble.paths)
                and each.corpus not in [taken.corpus for taken in inputs]
                and each.is_held(workspace, excluded)
            ]
            inputs += stand_ins
            verb = "Deferred" if trouble.unfinished else "Set aside"
            self.warnings.append(f"{verb} {trouble.message}{' Its earlier contents are used.' if stand_ins else ''}")
        return inputs

    def _read(
        self, entries: Sequence[CorpusEntry], is_held: Callable[[Input], bool]
    ) -> tuple[list[Input], list[Trouble]]:
        workspace, job = self._workspace, self._workspace.job
        digested, troubles = [], []
        for entry in entries:
            located = locate(entry, workspace)
            self.warnings += located.notes
            troubles += located.troubles
            for corpus in located.corpora:
                try:
                    digested.append(self._input(corpus, entry.weight, is_held))
                except InputError as error:
                    troubles.append(Trouble(corpus.paths, str(error)))

        _wait_for_quiet([each for each in digested if not is_held(each)], job.data.settle_seconds)
        inputs = []
        for each in digested:
            try:
                if is_held(each) or each.take_snapshot(workspace):
                    inputs.append(each)
                else:
                    troubles.append(Trouble(each.corpus.paths, f"{each.corpus}: it is still being written.", True))
            except InputError as error:
                troubles.append(Trouble(each.corpus.paths, str(error)))
        return inputs, troubles

    def _input(self, corpus: Corpus, weight: float, is_held: Callable[[Input], bool]) -> Input:
        """A file that a release without headers has read keeps that reading, so that an upgrade starts no work."""
        if self._read_without_languages:
            plain = replace(corpus, languages=None)
            if (digest := plain.digest()) in self._read_without_languages and is_held(Input(plain, digest, weight)):
                return Input(plain, digest, weight)
        return Input(corpus, corpus.digest(), weight)


def _wait_for_quiet(inputs: list[Input], seconds: float) -> None:
    """Until each file is that old. One that is written to meanwhile then no longer has its digest."""
    files = [place(path) for each in inputs for path in each.corpus.paths]
    newest = max((file.stat().st_mtime for file in files if file.exists()), default=0)
    time.sleep(min(max(newest + seconds - time.time(), 0), seconds))
