"""Describes a run's training as a job folder."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from components.evaluate.scoring import bleu_tokenizer
from components.ingest.work import Work
from components.plan.planning import Plan
from components.plan.presets import likely_flops
from components.settings import Job
from components.tables import write_arrays
from components.train.resuming import FIRST_PRESETS, Checkpoints, training_key
from components.train.shards import Shard
from model.finetuning import finetuning_recipe, replay_weights
from model.job import START, VOCABULARY, TrainingJob
from model.settings import PRESETS, Preset, Recipe
from model.weights import Weights

# With fewer, BLEU is mostly noise, or costs more than the steps between two checks.
FEWEST_PAIRS_FOR_BLEU = 100
FEWEST_STEPS_FOR_BLEU = 1_000


def write_job(
    plan: Plan, work: Work, shards: list[Shard], dev: pa.Table, vocabulary: bytes, start: Weights | None, folder: Path
) -> TrainingJob:
    """folder: holds the shards."""
    job = plan.job
    recipe, weights = _recipe(plan, work, shards, FIRST_PRESETS[job.model.preset])
    if not Checkpoints(plan, work, recipe, vocabulary).stored.exists():
        recipe, weights = _recipe(plan, work, shards, PRESETS[job.model.preset])

    dev_sets = [dev.filter(pc.field("new")), dev.filter(~pc.field("new"))] if work == Work.FINETUNE else [dev]
    dev_files = {f"dev-{number}.parquet": table for number, table in enumerate(dev_sets) if len(table)}
    for name, table in dev_files.items():
        pq.write_table(table, folder / name)
    (folder / VOCABULARY).write_bytes(vocabulary)
    if start:
        write_arrays(folder / START, start)
    likely_steps = min(recipe.steps, 60 * (recipe.minutes or np.inf) * _likely_speed(job) / recipe.batch_tokens)
    by_bleu = work != Work.FINETUNE and len(dev) >= FEWEST_PAIRS_FOR_BLEU and likely_steps >= FEWEST_STEPS_FOR_BLEU
    tokenizer = bleu_tokenizer(job.languages.target)
    described = TrainingJob(
        shape=job.model.shape(),
        recipe=recipe,
        train={shard.name: weight for shard, weight in zip(shards, weights.tolist(), strict=True)},
        dev=list(dev_files),
        bleu_tokenizer=("char" if "mecab" in tokenizer else tokenizer) if by_bleu else None,  # A host may lack MeCab.
        hardware=job.training.hardware(),
        checkpoint_seconds=job.training.checkpoint_seconds,
        key=training_key(plan, work, recipe, vocabulary),
    )
    described.write(folder)
    return described


def _recipe(plan: Plan, work: Work, shards: list[Shard], preset: Preset) -> tuple[Recipe, np.ndarray]:
    """Returns it with each shard's weight."""
    job = plan.job
    weights, is_new = np.array([shard.weight for shard in shards]), np.array([shard.is_new for shard in shards])
    tokens = weights * [shard.target_tokens for shard in shards]
    if work == Work.FINETUNE:
        new_tokens, old_tokens = float(tokens[is_new].sum()), float(tokens[~is_new].sum())
        recipe, new_share = finetuning_recipe(job.training, preset, new_tokens, old_tokens)
        weights = weights * replay_weights(is_new, new_tokens, old_tokens, new_share)
    else:
        recipe = job.training.recipe(preset, int(tokens.sum()), _likely_speed(job))
    return replace(recipe, frozen_embeddings=not job.embeddings.trainable), weights


def _likely_speed(job: Job) -> float:
    """In target tokens per second."""
    return likely_flops(job.training) / job.model.shape().training_flops(job.vocabulary_ceiling)
