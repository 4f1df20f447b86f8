"""Checkpoints that outlive a killed run. TFX's own working directory is new on every attempt."""

import hashlib
import logging
from dataclasses import asdict
from pathlib import Path

import numpy as np

from components.corpus.masking import pattern_suffix
from components.dataset.inputs import RULES
from components.release.plan import Plan
from components.release.upkeep import migration
from components.tables import read_arrays, write_arrays
from components.workspace.decisions import Decision
from model.tokenizer import Tokenizer
from model.training.checkpoint import Checkpoint
from model.training.checkpoint_file import CheckpointFile
from model.training.recipes import Recipe
from serving.files import DamagedFileError, Place, children, copy_file, remove

log = logging.getLogger("transloom")

# These are in every key. Any other field counts only where it is set, so that adding one leaves keys as they are.
_BASIC_FIELDS = "steps batch_tokens learning_rate warmup_steps dropout label_smoothing seed patience".split()  # noqa: SIM905


def training_key(plan: Plan, decision: Decision, recipe: Recipe, tokenizer: Tokenizer) -> str:
    """Returns the name of a training's checkpoint. It is the same for the same data, settings and starting model."""
    inputs = {part: value for part, value in plan.fingerprint.items() if part not in ("gate", "decoding")}
    if plan.inputs.rules != RULES:
        inputs["weights"] = migration.weights_by_position(plan.job)
    fields = {name: value for name, value in asdict(recipe).items() if value or name in _BASIC_FIELDS}
    masks_more = plan.job.decoding.protect_numbers or plan.job.decoding.protect_patterns
    suffix = pattern_suffix(plan.span_pattern) if masks_more else ""  # Stored checkpoints are named without one.
    described = repr([inputs, plan.baseline, decision.work, fields]) + suffix
    return hashlib.sha256(described.encode() + tokenizer.content).hexdigest()[:32]


def checkpoint_path(plan: Plan, key: str) -> Place:
    return plan.workspace.checkpoints / f"{key}.npz"


class StoredCheckpoint(CheckpointFile):
    """The checkpoint of one training in the workspace, which may be in an object store. A damaged one is discarded."""

    def __init__(self, plan: Plan, key: str) -> None:
        self.key, self.stored = key, checkpoint_path(plan, key)
        super().__init__(Path(), plan.job.training.checkpoint_seconds)

    def latest(self) -> Checkpoint | None:
        try:
            return Checkpoint.from_arrays(read_arrays(self.stored)) if self.stored.exists() else None
        except DamagedFileError:
            log.warning("Warning: %s is damaged, so the training starts again.", self.stored)
            remove(self.stored)
            return None

    def adopt(self, file: Path) -> None:
        """Stores a checkpoint that another process has saved."""
        copy_file(file, self.stored)
        self._remove_others()

    def _write(self, arrays: dict[str, np.ndarray]) -> None:
        write_arrays(self.stored, arrays)
        self._remove_others()

    def _remove_others(self) -> None:
        for other in children(self.stored.parent):
            if other != self.stored:
                remove(other)
