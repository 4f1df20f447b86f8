"""Tells Plan which device Train will have, since an orchestrator may run the two on different machines."""

from dataclasses import replace

from components.settings import Job
from model.settings import DeviceKind


def with_train_device(job: Job, device: DeviceKind | None) -> Job:
    """Returns the job with `device` in place of `training.device: auto`. A device that the job names is kept."""
    if device is None or job.training.device != "auto":
        return job
    return replace(job, training=replace(job.training, device=device))


def preset_depends_on_machine(job: Job) -> bool:
    """Returns whether Plan chooses the preset by looking at the machine that it runs on."""
    return job.model.choose_preset and job.training.device == "auto"
