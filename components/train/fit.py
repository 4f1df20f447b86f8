"""Trains as the kind of work demands."""

import logging
from dataclasses import asdict
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from components.ingest.work import Work
from components.plan.planning import Plan
from model.batching import TokenPairs, endless_batches
from model.finetuning import finetuning_recipe, replay_weights
from model.settings import PRESETS
from model.training import Progress, train
from model.weights import Weights, load_weights

log = logging.getLogger("transloom")

_DESCRIPTIONS = {
    Work.FRESH: "from new weights",
    Work.RETRAIN: "on the whole corpus, from new weights and the vocabulary of version {}",
    Work.FINETUNE: "on new and replayed pairs, from the weights of version {}",
    Work.EXPORT: "not at all: the weights are those of version {}",
}


def fit(plan: Plan, work: Work, table: pa.Table, dev: pa.Table, vocabulary_size: int) -> tuple[Weights, dict[str, Any]]:
    """table, dev: as Tokenize writes them. Returns the weights, and an account of their training."""
    job, preset = plan.job, PRESETS[plan.job.model.preset]
    description = f"Trained {_DESCRIPTIONS[work].format(plan.baseline)}."
    start = load_weights(plan.served.weights) if plan.served and work in (Work.FINETUNE, Work.EXPORT) else None
    if plan.served and start and work == Work.EXPORT:
        log.info(description)
        return start, {"description": description, "recipe": plan.served.manifest().training}

    pairs = TokenPairs.from_arrow(table)
    weights, is_new = table["weight"].to_numpy(), table["new"].to_numpy()
    tokens = pairs.target.lengths * weights
    if work == Work.FINETUNE:
        new_tokens, old_tokens = float(tokens[is_new].sum()), float(tokens[~is_new].sum())
        recipe, new_share = finetuning_recipe(job.training, preset, new_tokens, old_tokens)
        weights = weights * replay_weights(is_new, new_tokens, old_tokens, new_share)
        dev_tables = [dev.filter(pc.field("new")), dev.filter(~pc.field("new"))]
    else:
        recipe, dev_tables = job.training.recipe(preset, int(tokens.sum())), [dev]

    def show(progress: Progress) -> None:
        line = f"loss {progress.loss:.2f}, {progress.tokens_per_second:,.0f} tokens/s"
        if progress.dev_loss is not None:
            log.info("Step %d of %d: %s, dev loss %.3f", progress.step, recipe.steps, line, progress.dev_loss)
        log.debug(line, extra={"progress": (progress.step, recipe.steps)})

    log.info("Training for %s steps %s", f"{recipe.steps:,}", _DESCRIPTIONS[work].format(plan.baseline))
    batches = endless_batches(pairs, weights, recipe.batch_tokens, recipe.seed)
    dev_sets = [TokenPairs.from_arrow(each) for each in dev_tables]
    trained = train(job.model.shape(), vocabulary_size, recipe, batches, dev_sets, start, show)
    checks = [asdict(check) for check in trained.checks]
    return trained.weights, {
        "description": description,
        "recipe": asdict(recipe),
        "step": trained.step,
        "checks": checks,
    }
