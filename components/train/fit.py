"""Trains as the kind of work demands."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
from sentencepiece import SentencePieceProcessor

from components.ingest.work import Work
from components.plan.planning import Plan
from components.tables import read_arrays
from components.train.child import train_in_child
from components.train.curves import writing_curves
from components.train.elsewhere import read_result, trained_elsewhere
from components.train.job_folder import write_job
from components.train.resuming import Checkpoints
from components.train.shards import write_shards
from model.checkpoint import Progress
from model.devices import find_devices
from model.job import TrainingJob
from model.job_runner import run_job
from model.settings import ENDLESS, Recipe
from model.weights import Weights
from serving.files import place

log = logging.getLogger("transloom")

SMALL_CORPUS = 200_000
_DESCRIPTIONS = {
    Work.FRESH: "from new weights",
    Work.RETRAIN: "on the whole corpus, from new weights and the vocabulary of version {}",
    Work.FINETUNE: "on new and replayed pairs, from the weights of version {}",
    Work.EXPORT: "nothing, and kept the weights of version {}",
}


def fit(
    plan: Plan,
    work: Work,
    table: pa.Table | Iterable[pa.Table],
    dev: pa.Table,
    vocabulary: bytes,
    embeddings: Weights | None = None,
) -> tuple[Weights, dict[str, Any]]:
    """table (whole or in parts), dev: as Tokenize writes them. Returns the weights, and an account of them."""
    job, how = plan.job, _DESCRIPTIONS[work].format(plan.baseline)
    account = {"description": f"Trained {how}.", "preset": job.model.preset}
    start = read_arrays(plan.served.weights) if plan.served and work in (Work.FINETUNE, Work.EXPORT) else embeddings
    if plan.served and start and work == Work.EXPORT:
        log.info(account["description"])
        return start, {**account, "recipe": plan.served.manifest().training}

    scratch = plan.workspace.on_this_machine / "artifacts" / plan.attempt  # Pruning clears it after a kill.
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder, tables = Path(name), [table] if isinstance(table, pa.Table) else table
        shards = write_shards(tables, SentencePieceProcessor(model_proto=vocabulary), job.training.seed, folder)
        described = write_job(plan, work, shards, dev, vocabulary, start, folder)
        if work == Work.FRESH:
            _introduce(plan, round(sum(shard.weight * shard.pairs for shard in shards)))
        log.info("Training for %s %s", _length(described.recipe), how)
        weights, told = _train(plan, described, folder, Checkpoints(plan, work, described.recipe, vocabulary))
    return weights, account | told


def _train(plan: Plan, job: TrainingJob, folder: Path, checkpoints: Checkpoints) -> tuple[Weights, dict[str, Any]]:
    curves = plan.workspace.curves / f"{plan.run:06d}"
    if jobs := plan.job.training.job_folder:
        weights, account = trained_elsewhere(folder, place(jobs), plan.job.name, job.key)
        log.info("Taking the weights that were trained on %s", account["device"])
        with writing_curves(curves) as add_point:
            for check in account["checks"]:
                add_point(Progress(**check))
        return weights, account
    with writing_curves(curves) as add_point:
        if job.hardware.backend == "tensorflow":
            return run_job(job, folder, find_devices(job.hardware), checkpoints, add_point)
        train_in_child(folder, job.hardware.backend, checkpoints, add_point)
        return read_result(folder, job.key)


def _introduce(plan: Plan, pairs: int) -> None:
    if plan.job.model.choose_preset:
        log.info("Chose the preset %s for this corpus and device. Later runs keep it.", plan.job.model.preset)
    if pairs < SMALL_CORPUS:
        log.info("With %s pairs, the model will translate only text like theirs.", f"{pairs:,}")


def _length(recipe: Recipe) -> str:
    limits = [f"{recipe.steps:,} steps"] if recipe.steps != ENDLESS else []
    return " or ".join([*limits, f"{recipe.minutes:g} minutes"] if recipe.minutes else limits)
