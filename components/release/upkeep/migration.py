"""Reads what workspaces of formats 1 and 2 have stored."""

import hashlib
import json

import numpy as np

from components.corpus import parts
from components.corpus.cleaning.features import as_arrays
from components.dataset.inputs import Inputs, weights_of_pairs
from components.dataset.lineage import PairWeights
from components.settings import Job
from components.tables import read_arrays, write_arrays
from components.workspace.folders import Workspace
from components.workspace.records import Record, RunIndex
from model.training.recipes import PRESETS, Preset, Recipe
from serving.files import DamagedFileError, Place, children
from serving.settings import Languages

FIRST_PRESETS = {
    "tiny": Preset(PRESETS["tiny"].shape, Recipe(4_000, 2_048, 3e-3, 300, 0.1), 6_000, 35, {"dropout": 0.2}),
    "small": Preset(PRESETS["small"].shape, Recipe(30_000, 4_096, 2e-3, 1_000, 0.3), 8_000, 60),
    "base": Preset(PRESETS["base"].shape, Recipe(100_000, 25_000, 7e-4, 4_000, 0.1), 32_000, 60),
    "big": Preset(PRESETS["big"].shape, Recipe(300_000, 25_000, 5e-4, 4_000, 0.3), 32_000, 60),
}


def earlier_presets(name: str) -> list[Preset]:
    """Returns the forms of a preset under which an unfinished training may have begun."""
    return [FIRST_PRESETS[name]] if name in FIRST_PRESETS else []


def rules_for(workspace: Workspace, earlier_inputs: Inputs | None, runs: RunIndex) -> int | None:
    """Returns the earlier rules of choosing pairs while a training that began under them is unfinished.

    Its checkpoint or job folder is named after its recipe, which depends on how many pairs were chosen.
    """
    is_waiting = runs.numbers(["waiting"])[-1:] > runs.numbers(["published", "rejected"])[-1:]
    has_checkpoint = bool(children(workspace.checkpoints))
    return earlier_inputs.rules if earlier_inputs and (is_waiting or has_checkpoint) else None


def earlier_features(folder: Place, languages: Languages) -> dict[str, np.ndarray] | None:
    """Returns the pair features that the first release stored, if it did, filled up so that its rules result."""
    stored = folder / f"signs-1-{languages.source}-{languages.target}"
    if not parts.is_complete(stored):
        return None
    features = as_arrays(parts.read_rows([stored], None))
    neither = np.zeros_like(features["is_prose"])
    return features | {"may_stay": neither[:, 0], "is_doubtful": neither, "part_seems": neither, "is_garbled": neither}


def weights_by_position(job: Job) -> str:
    """Returns the `weights` part of a fingerprint as earlier releases wrote it."""
    return json.dumps([[index, entry.weight] for index, entry in enumerate(job.data.train) if entry.weight != 1])


class PositionalWeights:
    """Reads fingerprints that give corpus weights by position in `data.train`, which does not say whose they are.

    The inputs of the earlier release's last run do say so. The first run after an upgrade stores what they say.
    """

    def __init__(
        self, workspace: Workspace, current: PairWeights, last_record: Record | None, earlier_inputs: Inputs | None
    ) -> None:
        self._workspace, self._current = workspace, current
        if last_record and (path := self._path(last_record.fingerprint)) and not path.exists():
            files = earlier_inputs.train if earlier_inputs else []
            if files and all(file.has_file_hashes(workspace) for file in files):
                earlier = weights_of_pairs(files, workspace)
                write_arrays(path, vars(earlier))

    def weights_in(self, fingerprint: dict[str, str]) -> PairWeights | None:
        """Returns the `PairWeights` that such a fingerprint stands for, or None if it is of today's form or unknown."""
        if not (path := self._path(fingerprint)):
            return None
        try:
            return PairWeights(**read_arrays(path))
        except DamagedFileError:
            return self._current if fingerprint["weights"] == weights_by_position(self._workspace.job) else None

    def upgraded(self, fingerprint: dict[str, str], current: dict[str, str], pairs: np.ndarray) -> dict[str, str]:
        """Returns the fingerprint with today's `weights` part, if it gave each of these pairs today's weight."""
        weights = self.weights_in(fingerprint)
        is_same = weights is not None and (weights.of(pairs) == self._current.of(pairs)).all()
        return fingerprint | {"weights": current["weights"]} if is_same else fingerprint

    def _path(self, fingerprint: dict[str, str]) -> Place | None:
        if not (part := fingerprint.get("weights", "")).startswith("[["):
            return None
        return self._workspace.state / "earlier_weights" / f"{hashlib.sha256(part.encode()).hexdigest()[:16]}.npz"
