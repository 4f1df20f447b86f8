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
from components.release.judging import HELD
from components.release.memory import MemoryHashes
from components.release.parts import IS_SERVED, LACKING, Fingerprint, key_of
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

_PART_OF: dict[str, Part] = {"decoding": "decoding", "memory": "memory", "corrections": "memory"}

FIRST_PRESETS = {
    "tiny": Preset(PRESETS["tiny"].shape, Recipe(4_000, 2_048, 3e-3, 300, 0.1), 6_000, 35, {"dropout": 0.2}),
    "small": Preset(PRESETS["small"].shape, Recipe(30_000, 4_096, 2e-3, 1_000, 0.3), 8_000, 60),
    "base": Preset(PRESETS["base"].shape, Recipe(100_000, 25_000, 7e-4, 4_000, 0.1), 32_000, 60),
    "big": Preset(PRESETS["big"].shape, Recipe(300_000, 25_000, 5e-4, 4_000, 0.3), 32_000, 60),
}


def migrate(workspace: Workspace) -> None:
    """Gives the latest record a verdict for each part, so that nothing which was tried is tried again."""
    remove(workspace.state / "pretrained_translations")  # It holds text, and no other code knows of it.
    last, tried = latest_record(workspace, SETTLED), latest_record(workspace, FINISHED)
    if not last or not tried or last.parts:
        return
    for folder in children(workspace.candidates):
        if folder.name.isdecimal() and (record := read_record(workspace, int(folder.name))):
            write_record(workspace, _with_candidate(record))
    applied: dict[str, str] = {}
    if last.version and workspace.version(last.version).is_whole():
        applied = workspace.version(last.version).manifest().fingerprint
    parts = {part: _verdict(workspace, part, last, tried.fingerprint, applied) for part in PARTS}
    last = read_record(workspace, last.run) or last
    parts |= {part: replace(parts[part], run=last.run) for part in last.parts_to_promote if not parts[part].is_served}
    write_record(workspace, replace(last, fingerprint=tried.fingerprint, parts=parts))


def _with_candidate(record: Record) -> Record:
    """Says which parts `promote` takes from its candidate. The memory is among them if it waited for approval."""
    is_held = record.reason.startswith(HELD.format("passes"))
    has = {"weights": record.work != "export", "decoding": bool(_lacking(record, "decoding")), "memory": is_held}
    parts = {
        part: PartVerdict(
            key_of(record.fingerprint, part), "rejected", record.reason, _lacking(record, part), record.run
        )
        for part in PARTS
        if has[part]
    }
    return replace(record, parts=parts, awaits_approval=is_held)


def _lacking(record: Record, part: Part) -> dict[str, str]:
    return {change.change: change.what for change in record.pending if _PART_OF.get(change.change, "weights") == part}


def _verdict(workspace: Workspace, part: Part, last: Record, tried: Fingerprint, applied: Fingerprint) -> PartVerdict:
    key, verdict = key_of(tried, part), latest_record(workspace, VERDICTS)
    if applied and key == key_of(applied, part):
        return PartVerdict(key, "unchanged", IS_SERVED)
    reason = "An earlier release tried this, and it is not served. It is tried again on a change."
    if not applied or part == "weights":
        return PartVerdict(key, "rejected", reason, _lacking(last, part))
    if part == "decoding":  # If it fell with a training, it has never had a verdict of its own.
        fell_with_weights = verdict is not None and verdict.status == "rejected" and verdict.work != "export"
        return PartVerdict(key, "rejected", reason, LACKING[part], stands=not fell_with_weights)
    # The manifest does not say whether the memory has the pairs that the weights lack.
    offered = MemoryHashes.of(workspace.version(last.version or 0)).offered
    has_pairs = "memory" not in tried or is_among(read_hashes(workspace.selected_pairs), offered).all()
    if has_pairs and tried.get("memory") == applied.get("memory"):
        return PartVerdict(key, "unchanged", IS_SERVED)
    return PartVerdict(key, "held", "The next run applies this.", LACKING[part], stands=False)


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
