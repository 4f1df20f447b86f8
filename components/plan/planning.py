"""Compares the inputs and settings, by content, with those of the last finished run. Imports no TensorFlow."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Self

import numpy as np

from components.corpus.hashing import digest_of, distinct, is_among
from components.corpus.streams import Stream
from components.embeddings.vector_file import check_width
from components.learnt import Learnt
from components.plan.glossary import read_glossary
from components.plan.intake import Inputs, take_in
from components.plan.presets import with_preset
from components.plan.survey import hashes_of
from components.publish.versions import settle
from components.records import Record, last_finished, next_run, now, read_records, write_record
from components.settings import Job
from components.tables import read_hashes, write_hashes
from components.workspace import Workspace
from model.errors import InputError
from model.settings import Hardware
from serving.files import Place, place, read_json, write_json
from serving.version import Manifest, VersionFolder

LARGEST_LOSS = 0.1
_WITHOUT_EFFECT_ON_THE_MODEL = {"checkpoint_seconds", "job_folder", *asdict(Hardware())}


@dataclass(frozen=True)
class Plan:
    job: Job
    run: int
    attempt: str
    started: datetime
    fresh: bool
    baseline: int | None  # The served version.
    last_finished_run: int
    inputs: Inputs
    fingerprint: dict[str, str]
    changed: list[str]  # The parts of the fingerprint that differ from the last finished run's.
    unchanged_because: str | None
    glossary: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: str) -> Self:
        return read_json(place(folder) / "plan.json", cls)

    def write(self, folder: str) -> None:
        write_json(place(folder) / "plan.json", self)

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.job)

    @property
    def dropped(self) -> Place:
        return self.workspace.dropped / f"{self.run:06d}"

    @property
    def served(self) -> VersionFolder | None:
        return None if self.baseline is None else self.workspace.version(self.baseline)


def make_plan(job: Job, attempt: str, fresh: bool = False, allow_removal: bool = False) -> Plan:
    workspace, started = Workspace(job), now()
    glossary = read_glossary(job.decoding.glossary, job.languages)
    workspace.create()
    settle(workspace)
    inputs = take_in(workspace, fresh)
    read = distinct(hashes_of(inputs.train, workspace))
    pairs = read[~is_among(read, hashes_of(inputs.exclude, workspace))]
    baseline = workspace.served_version()
    served = None if baseline is None else workspace.version(baseline).manifest()
    job = replace(job, model=with_preset(job.model, job.training, len(pairs), None if fresh else served))
    if job.embeddings.file:
        check_width(job.embeddings.file, job.model.shape().width)
    fingerprint = {
        "train": digest_of(pairs) + job.data.conflicts,
        "dev": digest_of(hashes_of(inputs.dev, workspace, whole_only=False)),
        "test": ",".join(digest_of(hashes_of(test, workspace, whole_only=False)) for test in inputs.tests),
        **_settings_fingerprint(job, glossary),
    }

    records = read_records(workspace)
    last = last_finished(records)
    before = last.fingerprint if last else {}
    changed = [part for part in fingerprint | before if before.get(part) != fingerprint.get(part)]
    unchanged_because = None
    if last and not fresh and [each for each in records if each.status != "failed"][-1].version == baseline:
        if not changed:
            unchanged_because = f"Nothing has changed since run {last.report_run or last.run}."
        elif served and served.fingerprint == fingerprint:
            unchanged_because = f"The data and the settings are again those of version {baseline}."
    if served and not fresh and not unchanged_because:
        _refuse_another_model(job, served)
    if baseline and served and served.languages == job.languages and not allow_removal:
        _refuse_a_large_loss(workspace, baseline, read)

    write_hashes(workspace.current_pairs, pairs)
    write_json(workspace.current_inputs, inputs)
    write_json(workspace.latest_attempt, attempt)
    return Plan(
        job=job,
        run=next_run(records),
        attempt=attempt,
        started=started,
        fresh=fresh or served is None,
        baseline=baseline,
        last_finished_run=last.run if last else 0,
        inputs=inputs,
        fingerprint=fingerprint,
        changed=changed,
        unchanged_because=unchanged_because,
        glossary=glossary,
    )


def record_unchanged(plan: Plan) -> Record:
    last = last_finished(read_records(plan.workspace))
    assert last is not None
    assert plan.unchanged_because is not None
    repeated = ("candidate_dir", "bleu", "chrf", "signature", "pairs", "dropped", "sets", "left_out")
    record = Record(
        run=plan.run,
        status="unchanged",
        reason=plan.unchanged_because,
        version=plan.baseline,
        started=plan.started,
        report_run=last.report_run or last.run,
        warnings=plan.inputs.warnings,
        fingerprint=plan.fingerprint,
        **{name: getattr(last, name) for name in repeated},
    )
    return write_record(plan.workspace, record)


def _refuse_a_large_loss(workspace: Workspace, baseline: int, read: np.ndarray) -> None:
    """Known pairs are those of the served version that the latest run still had. Excluding a pair is not losing it."""
    learnt = Learnt.read(workspace.version(baseline).pair_hashes)
    known = distinct(learnt.train, learnt.held_out)
    if workspace.current_pairs.exists():
        known = np.intersect1d(known, read_hashes(workspace.current_pairs), assume_unique=True)
    if (lost := len(np.setdiff1d(known, read, assume_unique=True))) > LARGEST_LOSS * len(known):
        raise InputError(
            f"{lost:,} of the {len(known):,} known pairs ({lost / len(known):.0%}) are gone from data.train. "
            "Check that every folder is mounted or, if this is meant, run once with --allow-removal."
        )


def _settings_fingerprint(job: Job, glossary: dict[str, str]) -> dict[str, str]:
    def given(section: Any) -> dict[str, Any]:
        """Without the defaults, so that a release that adds a setting or changes a default starts no work."""
        defaults = asdict(type(section)())
        return {key: value for key, value in asdict(section).items() if value != defaults[key]}

    training = {key: value for key, value in given(job.training).items() if key not in _WITHOUT_EFFECT_ON_THE_MODEL}
    if embeddings := given(job.embeddings):
        files = filter(None, (embeddings.pop("file", None), *embeddings.pop("monolingual", ())))
        training["embeddings"] = {**embeddings, "files": [Stream(path).digest() for path in files]}
    decoding = given(job.decoding)
    decoding.pop("glossary", None)  # It counts by content.
    if glossary:
        decoding["glossary"] = hashlib.sha256(json.dumps(glossary).encode()).hexdigest()
    parts = {
        "finetuning": training.pop("finetune_steps", None),
        "training": training,
        "weights": [[index, entry.weight] for index, entry in enumerate(job.data.train) if entry.weight != 1],
        "model": [asdict(job.languages), given(job.vocabulary), given(replace(job.model, choose_preset=False))],
        "decoding": decoding,
        "gate": given(job.gate),
        **({"cleaning": cleaning} if (cleaning := given(job.cleaning)) else {}),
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
