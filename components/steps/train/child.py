"""Trains a job folder in a process of its own, since Keras takes one back end in a process."""

import json
import logging
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from components.steps.train.resuming import StoredCheckpoint
from model.errors import InputError
from model.training.checkpoint import Progress
from model.training.job import CHECKPOINT
from model.training.signals import deferring_termination
from serving.files import copy_file

log = logging.getLogger("transloom")


def train_in_child(
    folder: Path, backend: str, checkpoints: StoredCheckpoint, on_point: Callable[[Progress], None]
) -> None:
    """Trains the job in `folder` in a child process, which leaves the result in that folder."""
    if checkpoints.latest():
        copy_file(checkpoints.stored, folder / CHECKPOINT)
    command = [
        sys.executable,
        "-P",
        "-m",
        "model.training.job_command",
        "--attached",
        "--backend",
        backend,
        "--folder",
        folder,
    ]
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdin
        assert child.stdout
        with deferring_termination(child.stdin.close):
            for event in (json.loads(line) for line in child.stdout if line.startswith("{")):
                if "saved" in event:
                    checkpoints.adopt(folder / CHECKPOINT)
                elif "point" in event:
                    on_point(Progress(**event["point"]))
                elif event["level"] >= logging.ERROR:
                    raise InputError(event["text"])
                else:
                    log.log(event["level"], "%s", event["text"], extra={"progress": event["progress"]})
            status = child.wait()  # Before its input is closed, which would tell it to stop.
    if status:
        raise RuntimeError(f"The training's process ended with status {status}.")
