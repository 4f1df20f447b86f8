"""Chooses a preset where the configuration names none. It judges the device without importing TensorFlow."""

import json
import logging
import os
from dataclasses import replace
from functools import cache

from model.settings import ModelSettings, TrainingSettings
from model.training.device_report import DeviceFinding, describe_devices
from model.training.devices import attached_accelerators
from model.training.host import has_remote_tpu
from model.training.recipes import PRESETS, PresetName
from serving.version import Manifest

log = logging.getLogger("transloom")

# The fewest training pairs for which each preset is chosen.
ON_AN_ACCELERATOR: dict[PresetName, int] = {"big": 20_000_000, "base": 500_000, "small": 10_000, "tiny": 0}
ON_MANY_CORES: dict[PresetName, int] = {"small": 100_000, "tiny": 0}
MANY_CORES = 16
CORE_FLOPS, ACCELERATOR_FLOPS = 2e10, 3e13
_findings = cache(describe_devices)


def is_accelerated(training: TrainingSettings) -> bool:
    """Returns whether training will use a GPU or TPU. A named device is trusted, since Train may run elsewhere."""
    if training.device != "auto":
        return training.device != "cpu"
    return bool(training.job_folder) or any(finding.found for finding in _accelerators(training))


def _accelerators(training: TrainingSettings) -> list[DeviceFinding]:
    """Returns the back end's findings on this machine's accelerators.

    Asking takes seconds, so only if there are any.
    """
    kinds = {*attached_accelerators(), *(["tpu"] if has_remote_tpu() else [])}
    return [finding for finding in _findings(training.hardware().backend) if finding.kind in kinds] if kinds else []


def likely_flops(training: TrainingSettings) -> float:
    """Estimates the device's FLOP/s within a factor of a few, which is enough to size the warm-up of a time budget."""
    return ACCELERATOR_FLOPS if is_accelerated(training) else CORE_FLOPS * min(os.cpu_count() or 1, MANY_CORES)


def with_preset(
    model: ModelSettings, training: TrainingSettings, pairs: int, served: Manifest | None, has_teacher: bool = False
) -> ModelSettings:
    """Returns the model settings with a preset chosen for the corpus and the device, if the user named none.

    served: the version that the run continues from, whose preset is kept.
    """
    if not model.choose_preset:
        return model
    if served:
        _, _, given = json.loads(served.fingerprint["model"])
        return replace(model, preset=given.get("preset", "tiny"))
    if replace(model, norm=None, positions=None).shape() != PRESETS[model.preset].shape:
        return model  # The user has a size in mind.
    if has_teacher:
        return replace(model, preset="student")
    on_cpu = ON_MANY_CORES if (os.cpu_count() or 1) >= MANY_CORES else {model.preset: 0}
    fewest = ON_AN_ACCELERATOR if is_accelerated(training) else on_cpu
    if training.device == "auto" and not is_accelerated(training):
        for finding in _accelerators(training):
            log.warning(
                "The %s cannot be used, so the preset is chosen for the CPU. %s Then run with --fresh to choose again.",
                finding.kind.upper(),
                finding.detail,
            )
    return replace(model, preset=next(name for name, least in fewest.items() if pairs >= least))
