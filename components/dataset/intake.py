"""Finds the inputs, and decides what to do about those that are unfinished or unreadable."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from components.corpus.languages import MissingLanguagesError
from components.corpus.locate import InputProblem, locate
from components.corpus.readers import READER_VERSION, Corpus
from components.dataset.caches import discard_damaged_caches
from components.dataset.earlier_readings import EarlierReadings
from components.dataset.held_corrections import held_warnings
from components.dataset.inputs import RULES, Input, Inputs, excluded_entries, hashes_of, latest_inputs
from components.dataset.stored_inputs import stored_corrections, stored_removals
from components.dataset.synced.pairs import SyncedPairs
from components.dataset.texts import read_texts
from components.settings import CorpusEntry
from components.workspace.folders import Workspace
from components.workspace.records import FINISHED, latest_record
from components.workspace.unused import UnusedFile
from model.errors import InputError
from serving.files import place, printable, remove


def read_inputs(workspace: Workspace, fresh: bool = False) -> Inputs:
    """Finds the configuration's input files, takes snapshots of the new ones, and returns them all.

    fresh: no file keeps the reading that an earlier release gave it.
    """
    data, intake = workspace.job.data, _Intake(workspace, fresh)
    exclude = intake.exclusions()
    excluded = excluded_entries(exclude, workspace)
    dev, *tests = (
        intake.strictly(entries, lambda file: file.is_held(workspace, excluded[:0]))
        for entries in (data.dev, *([entry] for entry in data.test))
    )
    train = intake.leniently(data.train, lambda file: file.is_held(workspace, excluded))
    train += intake.synced.inputs(excluded, are_edits=False)
    corrections = intake.corrections(excluded)

    # Some models need no training files. But files without a single pair are more likely a mistake.
    required = [("data.train", train)] if train or workspace.job.needs_pairs else []
    required += [("An entry of data.test", test) for test in tests] + [("data.dev", dev)] * bool(data.dev)
    for name, inputs in required:
        require_pairs(name, inputs, workspace, intake.warnings)
    texts = read_texts(workspace, intake.warnings)
    outdated = intake.earlier_readings.outdated
    warnings = [*intake.warnings, *filter(None, outdated.values())]
    found = Inputs(
        train, dev, tests, exclude, warnings, RULES, corrections, READER_VERSION, outdated, texts, intake.unused
    )
    return replace(found, warnings=warnings + held_warnings(workspace, found))


def with_todays_corrections(workspace: Workspace, inputs: Inputs) -> Inputs:
    """Reads only the corrections and the excluded pairs again. The warnings are those of this reading."""
    intake = _Intake(workspace, fresh=False)
    exclude = intake.exclusions()
    found = replace(inputs, exclude=exclude, corrections=intake.corrections(excluded_entries(exclude, workspace)))
    return replace(found, warnings=intake.warnings + held_warnings(workspace, found))


def require_pairs(name: str, inputs: list[Input], workspace: Workspace, warnings: list[str]) -> None:
    """Raises `InputError` if these files have no pair. The latest warnings may say why."""
    if not len(hashes_of(inputs, workspace)):
        where = ", ".join(str(file.corpus) for file in inputs[:3]) or "any file of a known format"
        problem = f"{name} is empty: no pair in {where} has both a source and a target. Add some."
        raise InputError(" ".join([problem, *warnings[-3:]]))


class _Intake:
    def __init__(self, workspace: Workspace, fresh: bool) -> None:
        self._workspace = workspace
        self.earlier_readings = EarlierReadings(workspace, keeps_them=not fresh)
        self.warnings: list[str] = []
        self.unused: list[UnusedFile] = []
        self.synced = SyncedPairs(workspace, self.warnings)
        last = latest_record(workspace, FINISHED)
        self._told = set(last.warnings if last else ())

    def _note_arrival(self, file: str, warning: str) -> None:
        """A file that is sound and merely has nothing for us may be meant so. It counts only when it is new."""
        if warning not in self._told:
            self.unused.append(UnusedFile(file, warning))
            self._told.add(warning)

    def exclusions(self) -> list[Input]:
        workspace = self._workspace
        listed = self.strictly(workspace.job.data.exclude, lambda file: file.has_file_hashes(workspace), True)
        return listed + stored_removals(workspace)

    def corrections(self, excluded: np.ndarray) -> list[Input]:
        """The stored ones come last, so that they win. Planning reads the text of all, so damage must be found now."""
        workspace = self._workspace

        def is_held(file: Input) -> bool:
            return file.is_held(workspace, excluded) and not discard_damaged_caches(workspace, [file])

        listed = self.leniently(workspace.job.data.corrections, is_held)
        edits = self.synced.inputs(excluded, are_edits=True)
        listed += edits if all(map(is_held, edits)) else self.synced.inputs(excluded, are_edits=True)
        stored = stored_corrections(workspace, excluded, self.warnings)
        return listed + (stored if all(map(is_held, stored)) else stored_corrections(workspace, excluded, []))

    def strictly(
        self, entries: Sequence[CorpusEntry], is_held: Callable[[Input], bool], takes_drafts: bool = False
    ) -> list[Input]:
        """Reads entries in which any fault is an error.

        This is for dev, test and excluded pairs, without which a run would give a wrong verdict or a wrong model.
        """
        inputs, troubles = self._read(entries, is_held, takes_drafts)
        if troubles:
            raise InputError(troubles[0].message)
        return inputs

    def leniently(self, entries: Sequence[CorpusEntry], is_held: Callable[[Input], bool]) -> list[Input]:
        """Reads training entries. An unfinished file is only a warning, as is a broken one once a model is served."""
        workspace = self._workspace
        inputs, troubles = self._read(entries, is_held)
        earlier = latest_inputs(workspace)
        for trouble in troubles:
            if not trouble.unfinished and workspace.served_version() is None:
                raise InputError(trouble.message)
            # Use the file's earlier contents, or a memory that is being exported again would count as removed.
            stand_ins = [
                file
                for file in (earlier.trainable if earlier else [])
                if {stream.path for stream in file.corpus.streams} & set(trouble.paths)
                and not file.is_synced
                and file.corpus not in [taken.corpus for taken in inputs]
                and is_held(file)
            ]
            inputs += stand_ins
            verb = "Deferred" if trouble.unfinished else "Set aside"
            self.warnings.append(f"{verb} {trouble.message}{' Its earlier contents are used.' if stand_ins else ''}")
            self.unused.append(UnusedFile(printable(trouble.paths[0]), self.warnings[-1]))
        for file in inputs:
            hashes = file.file_hashes(workspace)
            if not (hashes.whole.any() or len(hashes.extras)) and _has_bytes(file):
                self.warnings.append(f"{file.corpus}: it has no pair. `transloom inspect` shows what it holds.")
                self._note_arrival(str(file.corpus), self.warnings[-1])
        return inputs

    def _read(
        self, entries: Sequence[CorpusEntry], is_held: Callable[[Input], bool], takes_drafts: bool = False
    ) -> tuple[list[Input], list[InputProblem]]:
        workspace, job = self._workspace, self._workspace.job
        digested, troubles = [], []
        for entry in entries:
            kept, located = self.earlier_readings.applied(locate(entry, workspace), entry, is_held)
            found = list(kept)
            self.warnings += located.notes
            troubles += located.troubles
            for name, note in (located.unread | self.earlier_readings.passed_over).items():
                self._note_arrival(name, note)
            for corpus in located.corpora:
                try:
                    file = _input(corpus if takes_drafts else self.synced.drafts.left_out_of(corpus), entry.weight)
                    if not job.data.other_targets or is_held(file) or not self._is_for_another_target(corpus):
                        found.append(file)
                except InputError as error:
                    troubles.append(InputProblem(corpus.paths, str(error)))
            digested += sorted(found, key=lambda file: str(file.corpus)) if kept else found

        _wait_for_quiet([file for file in digested if not is_held(file)], job.data.settle_seconds)
        inputs = []
        for file in digested:
            try:
                if is_held(file) or file.take_snapshot(workspace):
                    inputs.append(file)
                else:
                    troubles.append(InputProblem(file.corpus.paths, f"{file.corpus}: it is still being written.", True))
            except InputError as error:
                troubles.append(InputProblem(file.corpus.paths, str(error)))
        for path in {path for trouble in troubles if not trouble.unfinished for path in trouble.paths}:
            if path.startswith(f"{workspace.downloads}/"):  # The server may have a better file next time.
                remove(place(path))
        return inputs, troubles

    def _is_for_another_target(self, corpus: Corpus) -> bool:
        """Whether it cannot be read for this job's languages, and can for those of a job over the same files."""
        job = self._workspace.job

        def fault(target: str) -> InputError | None:
            try:
                next(replace(corpus, languages=replace(job.languages, target=target)).pairs(), None)
            except InputError as error:
                return error
            return None

        if not (ours := fault(job.languages.target)):
            return False
        other = next((tag for tag in job.data.other_targets if not fault(tag)), None)
        if other and not isinstance(ours, MissingLanguagesError):  # Then that is only a guess.
            self.warnings.append(f"Taken to be for {other} and skipped: {ours}")
        return bool(other)


def _input(corpus: Corpus, weight: float) -> Input:
    # A corpus without languages is read as the first readers did.
    corpus = replace(corpus, reader_version=READER_VERSION) if corpus.languages else corpus
    return Input(corpus, corpus.digest(), weight)


def _has_bytes(file: Input) -> bool:
    return any(path.exists() and path.stat().st_size for path in map(place, file.corpus.paths))


def _wait_for_quiet(inputs: list[Input], seconds: float) -> None:
    """Waits until the newest file is `seconds` old. A file that is written meanwhile no longer matches its digest."""
    files = [place(path) for file in inputs for path in file.corpus.paths]
    newest = max((file.stat().st_mtime for file in files if file.exists()), default=0)
    time.sleep(min(max(newest + seconds - time.time(), 0), seconds))
