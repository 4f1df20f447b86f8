"""Compares the inputs and settings, by content, with those of the last finished run. Imports no TensorFlow."""

import json
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import numpy as np

from components.corpus.hashing import digest_of
from components.corpus.locate import locate
from components.learnt import no_hashes
from components.plan.survey import Input, survey
from components.records import Record, last_finished, next_run, now, read_records, write_record
from components.settings import CorpusEntry, Job
from components.workspace import Workspace
from model.errors import InputError
from serving.stored import read_json, replacing, write_json
from serving.version import Manifest, VersionFolder


@dataclass(frozen=True)
class Plan:
    job: Job
    run: int
    started: datetime
    fresh: bool
    baseline: int | None  # The served version.
    last_finished_run: int
    train: list[Input]
    dev: list[Input]
    tests: list[list[Input]]  # One list for each set.
    exclude: list[Input]
    fingerprint: dict[str, str]
    changed: list[str]  # The parts of the fingerprint that differ from the last finished run's.
    unchanged_because: str | None
    warnings: list[str]

    @classmethod
    def read(cls, folder: str) -> Self:
        return read_json(Path(folder, "plan.json"), cls)

    def write(self, folder: str) -> None:
        write_json(Path(folder, "plan.json"), self)

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.job)

    @property
    def served(self) -> VersionFolder | None:
        return None if self.baseline is None else self.workspace.version(self.baseline)


def make_plan(job: Job, fresh: bool = False) -> Plan:
    workspace = Workspace(job)
    started = now()
    warnings: list[str] = []

    def inputs(*entries: CorpusEntry) -> list[Input]:
        found = []
        for entry in entries:
            corpora, skipped = locate(entry, job.languages, workspace.downloads)
            warnings.extend(f"Skipped {stream}: by its name it is not a corpus." for stream in skipped)
            found += [Input(corpus, corpus.digest(), entry.weight) for corpus in corpora]
        return found

    def hashes(sources: list[Input], whole_only: bool, needed_for: str | None = None) -> np.ndarray:
        surveys = [survey(source, workspace.surveys) for source in sources]
        if needed_for and not any(found.whole.any() for found in surveys):
            where = ", ".join(str(source.corpus) for source in sources[:3]) or "any file named *.tsv, *.txt or *.LANG"
            raise InputError(f"{needed_for} is empty: no pair in {where} has both a source and a target. Add some.")
        return np.concatenate([no_hashes(), *(s.hashes[s.whole] if whole_only else s.hashes for s in surveys)])

    train, dev, exclude = inputs(*job.data.train), inputs(*job.data.dev), inputs(*job.data.exclude)
    tests = [inputs(entry) for entry in job.data.test]
    pairs = np.setdiff1d(hashes(train, True, "data.train"), hashes(exclude, True))
    fingerprint = {
        "train": digest_of(pairs) + job.data.conflicts,
        "dev": digest_of(hashes(dev, False, "data.dev" if job.data.dev else None)),
        "test": ",".join(digest_of(hashes(test, False, "An entry of data.test")) for test in tests),
        **_settings_fingerprint(job),
    }
    with replacing(workspace.current_pairs) as file:
        np.save(file, pairs)

    records = read_records(workspace)
    last = last_finished(records)
    baseline = workspace.served_version()
    served = None if baseline is None else workspace.version(baseline).manifest()
    changed = [part for part, value in fingerprint.items() if not last or last.fingerprint.get(part) != value]
    unchanged_because = None
    if last and not fresh and records[-1].version == baseline:
        if not changed:
            unchanged_because = f"Nothing has changed since run {last.run}."
        elif served and served.fingerprint == fingerprint:
            unchanged_because = f"The data and the settings are again those of version {baseline}."
    if served and not fresh and not unchanged_because:
        _refuse_another_model(job, served)
    return Plan(
        job=job,
        run=next_run(records),
        started=started,
        fresh=fresh or served is None,
        baseline=baseline,
        last_finished_run=last.run if last else 0,
        train=train,
        dev=dev,
        tests=tests,
        exclude=exclude,
        fingerprint=fingerprint,
        changed=changed,
        unchanged_because=unchanged_because,
        warnings=warnings,
    )


def record_unchanged(plan: Plan) -> Record:
    last = last_finished(read_records(plan.workspace))
    assert last is not None
    assert plan.unchanged_because is not None
    figures = replace(last, work=None, new_pairs=0, removed_pairs=0, training={}, evaluation_seconds=None, parent=None)
    record = replace(
        figures,
        run=plan.run,
        status="unchanged",
        reason=plan.unchanged_because,
        version=plan.baseline,
        started=plan.started,
        finished=now(),
        warnings=plan.warnings,
        fingerprint=plan.fingerprint,
    )
    return write_record(plan.workspace, record)


def _settings_fingerprint(job: Job) -> dict[str, str]:
    def given(section: Any) -> dict[str, Any]:
        """Without the defaults, so that a release that adds a setting or changes a default starts no work."""
        defaults = asdict(type(section)())
        return {key: value for key, value in asdict(section).items() if value != defaults[key]}

    training = given(job.training)
    parts = {
        "finetuning": training.pop("finetune_steps", None),
        "training": training,
        "weights": [[index, entry.weight] for index, entry in enumerate(job.data.train) if entry.weight != 1],
        "model": [asdict(job.languages), given(job.vocabulary), given(job.model)],
        "decoding": given(job.decoding),
        "gate": given(job.gate),
    }
    return {part: json.dumps(value, sort_keys=True) for part, value in parts.items()}


def _refuse_another_model(job: Job, served: Manifest) -> None:
    def fixed(languages: Any, shape: Any, vocabulary_size: int) -> dict[str, Any]:
        return {
            **{f"languages.{key}": value for key, value in asdict(languages).items()},
            **{f"model.{key}": value for key, value in asdict(shape).items()},
            "vocabulary.size": vocabulary_size,
        }

    was = fixed(served.languages, served.shape, served.vocabulary_ceiling)
    wanted = fixed(job.languages, job.model.shape(), job.vocabulary_ceiling)
    if differences := [f"{key} went from {was[key]} to {value}" for key, value in wanted.items() if value != was[key]]:
        raise InputError(
            f"The served model cannot be trained on, since {'; '.join(differences)}. "
            "Undo that, or run with --fresh to start from a new vocabulary and new weights."
        )
