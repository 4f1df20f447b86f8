"""Reads what workspaces of formats 1 and 2 have stored."""

import hashlib
import json
from dataclasses import replace

import numpy as np

from components.corpus import parts
from components.corpus.cleaning.features import as_arrays
from components.corpus.hashing import is_among
from components.dataset.inputs import Inputs, weights_of_pairs
from components.dataset.lineage import PairWeights
from components.release.footing import has_unfinished_training
from components.release.judging import HELD
from components.release.memory import MemoryHashes
from components.release.parts import IS_SERVED, LACKING, key_of
from components.settings import Job
from components.tables import read_arrays, read_hashes, write_arrays
from components.workspace.decisions import PARTS, Part, PartVerdict
from components.workspace.folders import Workspace
from components.workspace.records import (
    FINISHED,
    SETTLED,
    VERDICTS,
    Record,
    RunIndex,
    latest_record,
    read_record,
    write_record,
)
from model.training.recipes import PRESETS, Preset, Recipe
from serving.files import DamagedFileError, Place, children, remove
from serving.settings import Languages
from serving.version import VersionFolder

_NOT_OF_WEIGHTS = ("decoding", "memory", "corrections")  # Kinds of pending change.

FIRST_PRESETS = {
    "tiny": Preset(PRESETS["tiny"].shape, Recipe(4_000, 2_048, 3e-3, 300, 0.1), 6_000, 35, {"dropout": 0.2}),
    "small": Preset(PRESETS["small"].shape, Recipe(30_000, 4_096, 2e-3, 1_000, 0.3), 8_000, 60),
    "base": Preset(PRESETS["base"].shape, Recipe(100_000, 25_000, 7e-4, 4_000, 0.1), 32_000, 60),
    "big": Preset(PRESETS["big"].shape, Recipe(300_000, 25_000, 5e-4, 4_000, 0.3), 32_000, 60),
}


def migrate(workspace: Workspace) -> None:
    """Gives a verdict for each part to the latest record and to those with a candidate, so none is tried again."""
    remove(workspace.state / "pretrained_translations")  # It holds text, and no other code knows of it.
    last, tried = latest_record(workspace, SETTLED), latest_record(workspace, FINISHED)
    if not last or not tried or last.parts:
        return
    served = workspace.version(last.version or 0)
    runs = {int(folder.name) for folder in children(workspace.candidates) if folder.name.isdecimal()} - {last.run}
    for record in filter(None, [*(read_record(workspace, run) for run in runs), last]):  # The last marks it as done.
        is_held = record.reason.startswith(HELD.format("passes"))
        record = replace(record, fingerprint=record.fingerprint or tried.fingerprint, awaits_approval=is_held)
        parts = {part: _verdict(workspace, part, record, served if served.is_whole() else None) for part in PARTS}
        write_record(workspace, replace(record, parts=parts))


def _verdict(workspace: Workspace, part: Part, record: Record, served: VersionFolder | None) -> PartVerdict:
    key, applied = key_of(record.fingerprint, part), served.manifest().fingerprint if served else {}
    is_served = bool(applied) and key == key_of(applied, part)
    if part == "memory" and served and record.fingerprint.get("memory") == applied.get("memory"):
        # The manifest does not say whether the memory has the pairs that the weights lack.
        is_offered = is_among(read_hashes(workspace.selected_pairs), MemoryHashes.of(served).offered)
        is_served |= "memory" not in applied or bool(is_offered.all())
    if is_served:
        return PartVerdict(key, "unchanged", IS_SERVED)
    # A memory or a glossary that fell with a training has never had a verdict of its own.
    judged = latest_record(workspace, VERDICTS)
    fell_with_weights = bool(judged and judged.status == "rejected" and judged.work != "export")
    stands = not served or part == "weights" or (part == "decoding" and not fell_with_weights)
    has_candidate = (workspace.candidates / str(record.run)).exists() and (part != "memory" or record.awaits_approval)
    of_weights = {change.change: change.what for change in record.pending if change.change not in _NOT_OF_WEIGHTS}
    reason = "An earlier release has not served this. " + ("It is tried again on a change." if stands else "Run again.")
    run = record.run if has_candidate else None
    return PartVerdict(key, "rejected" if stands else "held", reason, LACKING.get(part, of_weights), run, stands)


def earlier_presets(name: str) -> list[Preset]:
    """Returns the forms of a preset under which an unfinished training may have begun."""
    return [FIRST_PRESETS[name]] if name in FIRST_PRESETS else []


def rules_for(workspace: Workspace, earlier_inputs: Inputs | None, runs: RunIndex) -> int | None:
    """Returns the earlier rules of choosing pairs while a training that began under them is unfinished.

    Its checkpoint or job folder is named after its recipe, which depends on how many pairs were chosen.
    """
    return earlier_inputs.rules if earlier_inputs and has_unfinished_training(workspace, runs) else None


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
