"""Trains as the kind of work demands."""

import logging
from dataclasses import asdict
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from sentencepiece import SentencePieceProcessor

from components.ingest.work import Work
from components.plan.planning import Plan
from components.tables import read_arrays
from components.train.lessons import with_lessons
from components.train.resuming import Checkpoints
from model.batching import TokenPairs, endless_batches
from model.checkpoint import Progress
from model.finetuning import finetuning_recipe, replay_weights
from model.settings import PRESETS
from model.training import Training
from model.weights import Weights

log = logging.getLogger("transloom")

_DESCRIPTIONS = {
    Work.FRESH: "from new weights",
    Work.RETRAIN: "on the whole corpus, from new weights and the vocabulary of version {}",
    Work.FINETUNE: "on new and replayed pairs, from the weights of version {}",
    Work.EXPORT: "nothing, and kept the weights of version {}",
}


def fit(plan: Plan, work: Work, table: pa.Table, dev: pa.Table, vocabulary: bytes) -> tuple[Weights, dict[str, Any]]:
    """table, dev: as Tokenize writes them. Returns the weights, and an account of their training."""
    job, preset = plan.job, PRESETS[plan.job.model.preset]
    description = f"Trained {_DESCRIPTIONS[work].format(plan.baseline)}."
    start = read_arrays(plan.served.weights) if plan.served and work in (Work.FINETUNE, Work.EXPORT) else None
    if plan.served and start and work == Work.EXPORT:
        log.info(description)
        return start, {"description": description, "recipe": plan.served.manifest().training}

    processor, real_pairs = SentencePieceProcessor(model_proto=vocabulary), len(table)
    table = with_lessons(table, processor, job.training.seed)
    pairs = TokenPairs.from_arrow(table)
    weights, is_new = table["weight"].to_numpy(), table["new"].to_numpy()
    weights = weights * real_pairs / weights.sum()  # They are relative, and must not lengthen the training.
    tokens = pairs.target.lengths * weights
    if work == Work.FINETUNE:
        new_tokens, old_tokens = float(tokens[is_new].sum()), float(tokens[~is_new].sum())
        recipe, new_share = finetuning_recipe(job.training, preset, new_tokens, old_tokens)
        weights = weights * replay_weights(is_new, new_tokens, old_tokens, new_share)
        dev_tables = [dev.filter(pc.field("new")), dev.filter(~pc.field("new"))]
    else:
        recipe, dev_tables = job.training.recipe(preset, int(tokens.sum())), [dev]

    log.info("Training for %s steps %s", f"{recipe.steps:,}", _DESCRIPTIONS[work].format(plan.baseline))
    size = processor.vocab_size()
    training = Training(job.model.shape(), size, recipe, [TokenPairs.from_arrow(each) for each in dev_tables], start)
    checkpoints = Checkpoints(plan, work, recipe, vocabulary)
    if checkpoint := checkpoints.latest():
        log.info("Resuming from the checkpoint at step %d", checkpoint.step)
        training.resume(checkpoint)

    def after_step(progress: Progress) -> None:
        line = f"loss {progress.loss:.2f}, {progress.tokens_per_second:,.0f} tokens/s"
        if progress.dev_loss is not None:
            log.info("Step %d of %d: %s, dev loss %.3f", progress.step, recipe.steps, line, progress.dev_loss)
        log.debug(line, extra={"progress": (progress.step, recipe.steps)})
        checkpoints.save_if_due(training)

    trained = training.run(endless_batches(pairs, weights, recipe.batch_tokens, recipe.seed), after_step)
    checkpoints.save(training)  # A failure in a later step then costs no training.
    return trained, {
        "description": description,
        "recipe": asdict(recipe),
        "resumed_from": checkpoint.step if checkpoint else None,
        "best_step": training.state.best_step,
        "checks": [asdict(check) for check in training.state.checks],
    }
