"""The command that trains a job folder, on a host that may have neither TensorFlow nor the rest of transloom."""

import argparse
import json
import logging
import os
import signal
import sys
import threading
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from model.errors import InputError
from model.training.backends import find_devices
from model.training.checkpoint_file import CheckpointFile, write_whole
from model.training.host import is_installed
from model.training.job import CHECKPOINT, SUMMARY, TrainingJob
from model.weights import WEIGHTS_FILE, save_weights

log = logging.getLogger("transloom")


def _tell_parent(**event: Any) -> None:
    print(json.dumps(event), flush=True)


class _ToParent(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _tell_parent(level=record.levelno, text=record.getMessage(), progress=getattr(record, "progress", None))


def _end_with_parent() -> None:
    """Sends this process SIGTERM once standard input closes.

    That happens when the parent asks for a stop, and when the parent is killed.
    """
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main(folder: Path | None = None) -> None:
    parser = argparse.ArgumentParser(description="Trains the job, or goes on from its checkpoint.")
    parser.add_argument("--backend", choices=["jax", "tensorflow"], default="jax")
    parser.add_argument("--device", choices=["auto", "cpu", "gpu", "tpu"])
    parser.add_argument("--device-tokens", type=int, help="training.device_tokens")
    parser.add_argument("--folder", type=Path, default=folder, help=argparse.SUPPRESS)
    # The pipeline is the parent, and talks to this process through pipes.
    parser.add_argument("--attached", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    os.environ["KERAS_BACKEND"] = given.backend
    log.addHandler(_ToParent() if given.attached else logging.StreamHandler())
    log.setLevel(logging.DEBUG if given.attached else logging.INFO)
    log.propagate = False
    if given.attached:
        threading.Thread(target=_end_with_parent, daemon=True).start()
    job = TrainingJob.read(given.folder)
    chosen = {name: value for name in ("backend", "device", "device_tokens") if (value := getattr(given, name))}
    try:
        _train(replace(job, hardware=replace(job.hardware, **chosen)), given.folder, given.attached)
    except InputError as error:
        log.error("%s%s", "" if given.attached else "Error: ", error)
        sys.exit(2)
    except InterruptedError:  # Another worker was told to stop.
        sys.exit(1)


def _train(job: TrainingJob, folder: Path, attached: bool) -> None:
    if not is_installed(backend := job.hardware.backend):
        raise InputError(
            f"The training needs {backend}, which is not installed. Install it; for a TPU, install jax[tpu]."
        )
    from model.training.job_runner import run_job  # Only now that the back end is chosen.

    tell = _tell_parent if attached else lambda **event: None
    devices = find_devices(job.hardware)
    checkpoints = CheckpointFile(folder / CHECKPOINT, job.checkpoint_seconds, lambda: tell(saved=True))
    weights, summary = run_job(job, folder, devices, checkpoints, lambda point: tell(point=asdict(point)))
    if devices.is_chief:
        write_whole(folder / WEIGHTS_FILE, lambda file: save_weights(weights, file))
        write_whole(folder / SUMMARY, lambda file: file.write(json.dumps({**summary, "key": job.key}).encode()))
        if not attached:
            log.info("Done. Take %s and %s back to the job folder, and run the pipeline again.", WEIGHTS_FILE, SUMMARY)


if __name__ == "__main__":
    main()
