"""Fits a new version's confidence on dev pairs, with the engine that will serve it."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from serving.confidence import fit_calibration, needs_little_editing
from serving.engines.loading import load_model
from serving.engines.session import plain
from serving.savedmodel.replacing import write_calibration
from serving.stage_names import EVIDENCE
from serving.version import VersionFolder

_ROWS_PER_CALL = 256
_PRIOR = (4, -1, 0, 0)  # For `Provenance.evidence`: a less likely translation is less often good.


class DevPairs(NamedTuple):
    sources: list[str]
    targets: list[str]
    own_entries: np.ndarray  # bool [entries]: those of the memory that would give these pairs away.


def calibrate(version: VersionFolder, dev: DevPairs) -> None:
    """Writes the calibration into a version that has no digests yet.

    Only rows of which the model translates one sentence count, since a reference cannot be cut into sentences.
    """
    model, evidence, is_good = load_model(version.path, warm_up=False), [], []
    if dev.own_entries.any():
        model.hide(dev.own_entries)
    for pairs in itertools.batched(zip(dev.sources, dev.targets, strict=True), _ROWS_PER_CALL):
        sources, targets = zip(*pairs, strict=True)
        found = model.run(EVIDENCE, {"text": sources})
        is_alone = np.bincount(rows := found["rows"])[rows] == 1
        evidence.append(found["evidence"][is_alone])
        is_good.append(needs_little_editing(plain(found["translation"]), targets)[rows[is_alone]])
    if calibration := fit_calibration(np.concatenate(evidence), np.concatenate(is_good), _PRIOR):
        write_calibration(calibration, version)
        version.write_manifest(replace(version.manifest(), calibration=calibration))
