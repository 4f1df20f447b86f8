"""Chooses a preset where the configuration names none. It judges the device without importing TensorFlow."""

import importlib.util
import json
import os
from dataclasses import replace
from pathlib import Path

from model.settings import PRESETS, ModelSettings, PresetName, TrainingSettings
from serving.version import Manifest

# The fewest pairs that fill each preset.
ON_AN_ACCELERATOR: dict[PresetName, int] = {"big": 20_000_000, "base": 500_000, "small": 10_000, "tiny": 0}
ON_MANY_CORES: dict[PresetName, int] = {"small": 100_000, "tiny": 0}
MANY_CORES = 16
CORE_FLOPS, ACCELERATOR_FLOPS = 2e10, 3e13


def is_accelerated(training: TrainingSettings) -> bool:
    if training.device != "auto":
        return training.device != "cpu"
    shown = os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")
    has_driver = any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/dxg"))
    has_gpu = shown and has_driver and importlib.util.find_spec("nvidia") is not None
    return bool(training.job_folder or os.environ.get("TPU_NAME") or has_gpu)


def likely_flops(training: TrainingSettings) -> float:
    """Good to a factor of a few, which is enough to size the warm-up of a time budget."""
    return ACCELERATOR_FLOPS if is_accelerated(training) else CORE_FLOPS * min(os.cpu_count() or 1, MANY_CORES)


def with_preset(model: ModelSettings, training: TrainingSettings, pairs: int, served: Manifest | None) -> ModelSettings:
    """served: the model that the run goes on from, whose preset is kept."""
    if not model.choose_preset:
        return model
    if served:
        _, _, given = json.loads(served.fingerprint["model"])
        return replace(model, preset=given.get("preset", "tiny"))
    if replace(model, norm=None, positions=None).shape() != PRESETS[model.preset].shape:
        return model  # The user has a size in mind.
    on_cpu = ON_MANY_CORES if (os.cpu_count() or 1) >= MANY_CORES else {model.preset: 0}
    fewest = ON_AN_ACCELERATOR if is_accelerated(training) else on_cpu
    return replace(model, preset=next(name for name, least in fewest.items() if pairs >= least))
