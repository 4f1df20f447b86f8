"""The version and the files that the latest run started from. Corrections that come beside it must spare them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from components.dataset.inputs import Input, Inputs, hashes_of
from components.dataset.stored_inputs import stored_hashes, without_stored
from components.release.parts import fields_of
from components.release.plan import Plan
from components.release.stamps import only_amended
from components.workspace.folders import Workspace
from components.workspace.records import VERDICTS, RunIndex
from serving.files import children, read_json_if_whole, write_json


@dataclass(frozen=True)
class Footing:
    baseline: int | None
    inputs: Inputs
    fingerprint: dict[str, str]

    @classmethod
    def read(cls, workspace: Workspace) -> Self | None:
        return read_json_if_whole(workspace.footing, cls)

    @classmethod
    def write(cls, plan: Plan) -> None:
        write_json(plan.workspace.footing, cls(plan.baseline, plan.inputs, plan.fingerprint))

    @property
    def files(self) -> list[Input]:
        return [*self.inputs.trainable, *self.inputs.evaluated, *self.inputs.exclude]


def has_unfinished_training(workspace: Workspace, runs: RunIndex | None = None) -> bool:
    """Whether a training has left a checkpoint, or waits in a job folder."""
    runs = runs or RunIndex.of(workspace)
    return runs.numbers(["waiting"])[-1:] > runs.numbers(VERDICTS)[-1:] or bool(children(workspace.checkpoints))


def on_unfinished_footing(plan: Plan) -> Plan | None:
    """Returns the plan as its unfinished training had it, if only stored corrections have come since.

    A checkpoint is named after the baseline and the corrections, so it would otherwise be lost. The newer corrections
    stay served, and join the next training.
    """
    workspace = plan.workspace
    if "weights" in plan.standing or not has_unfinished_training(workspace) or not (old := Footing.read(workspace)):
        return None
    others = {*plan.fingerprint, *old.fingerprint} - {"corrections", "gate", "decoding"}
    if fields_of(plan.fingerprint, others) != fields_of(old.fingerprint, others):
        return None
    if not only_amended(workspace, old.baseline, plan.baseline):
        return None
    if old.baseline and not workspace.version(old.baseline).is_whole():
        return None
    excluded = hashes_of(plan.inputs.exclude, workspace)
    if not all(file.is_held(workspace, excluded) for file in old.inputs.corrections):
        return None
    then, today = (stored_hashes(workspace, inputs) for inputs in (old.inputs, plan.inputs))
    own, theirs = (
        [file.digest for file in (*without_stored(workspace, inputs), *inputs.exclude)]
        for inputs in (plan.inputs, old.inputs)
    )
    if own != theirs or len(today) == len(then) or not np.array_equal(today[: len(then)], then):
        return None
    fingerprint = {name: value for name, value in plan.fingerprint.items() if name != "corrections"}
    fingerprint = {name: fingerprint.get(name, value) for name, value in old.fingerprint.items()}  # In the same order.
    inputs = replace(plan.inputs, corrections=old.inputs.corrections)
    return replace(plan, baseline=old.baseline, inputs=inputs, fingerprint=fingerprint, corrects_memory=False)
