"""Checkpoints that outlive a killed run. TFX's own working directory is new on every attempt."""

import hashlib
import time
from dataclasses import asdict

from components.plan.planning import Plan
from components.tables import read_arrays, write_arrays
from model.checkpoint import Checkpoint
from model.settings import Recipe
from model.training import Training
from serving.files import children, remove

MOST_TIME_SPENT_SAVING = 0.05


class Checkpoints:
    """Of one training: the same data, settings, vocabulary and starting weights."""

    def __init__(self, plan: Plan, work: str, recipe: Recipe, vocabulary: bytes) -> None:
        inputs = {part: value for part, value in plan.fingerprint.items() if part not in ("gate", "decoding")}
        key = hashlib.sha256(repr([inputs, plan.baseline, str(work), asdict(recipe)]).encode() + vocabulary)
        self._path = plan.workspace.checkpoints / f"{key.hexdigest()[:32]}.npz"
        self._seconds = plan.job.training.checkpoint_seconds
        self._due = time.monotonic() + self._seconds

    def latest(self) -> Checkpoint | None:
        return Checkpoint.from_arrays(read_arrays(self._path)) if self._path.exists() else None

    def save_if_due(self, training: Training) -> None:
        if time.monotonic() >= self._due:
            self.save(training)

    def save(self, training: Training) -> None:
        started = time.monotonic()
        write_arrays(self._path, training.checkpoint().to_arrays())
        for other in children(self._path.parent):
            if other != self._path:
                remove(other)
        self._due = time.monotonic() + max(self._seconds, (time.monotonic() - started) / MOST_TIME_SPENT_SAVING)
