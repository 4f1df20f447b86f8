"""Checkpoints that outlive a killed run. TFX's own working directory is new on every attempt."""

import hashlib
from dataclasses import asdict
from pathlib import Path

import numpy as np

from components.plan.planning import Plan
from components.tables import read_arrays, write_arrays
from model.checkpoint import Checkpoint
from model.checkpoint_file import MOST_TIME_SPENT_SAVING, CheckpointFile  # noqa: F401
from model.settings import PRESETS, Preset, Recipe
from serving.files import children, copy_file, remove

_FIRST_RECIPE_FIELDS = 8
# A training that the first release began is finished with the recipe that it began with.
FIRST_PRESETS = {
    "tiny": Preset(PRESETS["tiny"].shape, Recipe(4_000, 2_048, 3e-3, 300, 0.1), 6_000, 35, {"dropout": 0.2}),
    "small": Preset(PRESETS["small"].shape, Recipe(30_000, 4_096, 2e-3, 1_000, 0.3), 8_000, 60),
    "base": Preset(PRESETS["base"].shape, Recipe(100_000, 25_000, 7e-4, 4_000, 0.1), 32_000, 60),
    "big": Preset(PRESETS["big"].shape, Recipe(300_000, 25_000, 5e-4, 4_000, 0.3), 32_000, 60),
}


def training_key(plan: Plan, work: str, recipe: Recipe, vocabulary: bytes) -> str:
    """The same for the same data, settings, vocabulary and starting weights."""
    inputs = {part: value for part, value in plan.fingerprint.items() if part not in ("gate", "decoding")}
    fields = list(asdict(recipe).items())
    # Later fields count only where they are set, so that keys stay what they were.
    later = [(name, value) for name, value in fields[_FIRST_RECIPE_FIELDS:] if value]
    parts = [inputs, plan.baseline, str(work), dict(fields[:_FIRST_RECIPE_FIELDS] + later)]
    return hashlib.sha256(repr(parts).encode() + vocabulary).hexdigest()[:32]


class Checkpoints(CheckpointFile):
    """Of one training, in the workspace, wherever that is."""

    def __init__(self, plan: Plan, work: str, recipe: Recipe, vocabulary: bytes) -> None:
        self.key = training_key(plan, work, recipe, vocabulary)
        self.stored = plan.workspace.checkpoints / f"{self.key}.npz"
        super().__init__(Path(), plan.job.training.checkpoint_seconds)

    def latest(self) -> Checkpoint | None:
        return Checkpoint.from_arrays(read_arrays(self.stored)) if self.stored.exists() else None

    def adopt(self, file: Path) -> None:
        """Takes one that another process has saved."""
        copy_file(file, self.stored)
        self._remove_others()

    def _write(self, arrays: dict[str, np.ndarray]) -> None:
        write_arrays(self.stored, arrays)
        self._remove_others()

    def _remove_others(self) -> None:
        for other in children(self.stored.parent):
            if other != self.stored:
                remove(other)
