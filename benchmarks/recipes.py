"""Trains variants of job folders side by side, and prints their dev BLEU. It needs only what a job needs.

    python benchmarks/recipes.py OUT 'plain JOB' 'post JOB norm="post"' 'frozen CBOW_JOB frozen_embeddings=true'

Each variant is a name, a job folder, and fields of its shape or recipe in JSON. Its result is left in OUT/NAME.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from model.training.job import START, SUMMARY, TrainingJob

BACKEND = os.environ.get("KERAS_BACKEND", "jax")


def start(out: Path, name: str, original: str, *settings: str) -> subprocess.Popen:
    folder = shutil.copytree(original, out / name, dirs_exist_ok=True)
    job, fields = TrainingJob.read(folder), {key: json.loads(value) for key, value in (s.split("=") for s in settings)}
    of_shape = {key: fields.pop(key) for key in list(fields) if hasattr(job.shape, key)}
    if of_shape.get("width", job.shape.width) != job.shape.width:  # The starting embeddings would not fit.
        (folder / START).unlink(missing_ok=True)
    replace(job, shape=replace(job.shape, **of_shape), recipe=replace(job.recipe, **fields)).write(folder)
    with (folder / "log.txt").open("w") as log:
        command = [sys.executable, "-m", "model.training.job_command", "--folder", folder, "--backend", BACKEND]
        return subprocess.Popen(command, stderr=log, env=os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})


def main(out: Path, variants: list[list[str]]) -> None:
    processes = {variant[0]: start(out, *variant) for variant in variants}
    for name, process in processes.items():
        if process.wait():
            print(f"{name:16} failed: see {out / name / 'log.txt'}")
            continue
        summary = json.loads((out / name / SUMMARY).read_bytes())
        (best,) = (check for check in summary["checks"] if check["step"] == summary["best_step"])
        scores = f"dev BLEU {best['dev_bleu']:.2f}, dev loss {best['dev_loss']:.3f} at step {best['step']:,}"
        print(f"{name:16} {scores}; {summary['seconds']:.0f} s on {summary['device']}", flush=True)
    sys.exit(any(process.returncode for process in processes.values()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), [variant.split() for variant in sys.argv[2:]])
