"""All that `model` keeps only for earlier releases: their names, and the forms that they stored."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

from model.old_names import OldNames, today

MOVED = {
    "model.averaging": "model.training.averaging",
    "model.batching": "model.data.batching",
    "model.checkpoint": "model.training.checkpoint",
    "model.checkpoint_file": "model.training.checkpoint_file",
    "model.constraints": "model.search.constraints",
    "model.devices": "model.training.devices",
    "model.devices_jax": "model.training.backend_jax",
    "model.devices_tensorflow": "model.training.backend_tensorflow",
    "model.finetuning": "model.training.finetuning",
    "model.job": "model.training.job",
    "model.job_command": "model.training.job_command",
    "model.job_runner": "model.training.job_runner",
    "model.loss": "model.training.loss",
    "model.packing": "model.data.packing",
    "model.reporting": "model.training.reporting",
    "model.schedule": "model.training.schedule",
    "model.search": "model.search.beam",
    "model.signals": "model.training.signals",
    "model.step": "model.training.step",
    "model.step_jax": "model.training.backend_jax",
    "model.step_tensorflow": "model.training.backend_tensorflow",
    "model.stopping": "model.training.stopping",
    "model.stream": "model.data.stream",
    "model.training": "model.training.loop",
    "model.validation": "model.training.validation",
}
RENAMED = {
    "model.batching": {"endless_batches": "model.compatibility:endless_batches"},
    "model.devices": {
        "FEWEST_TOKENS_IN_A_LANE": "model.training.devices:FEWEST_TOKENS_IN_A_MICRO_BATCH",
        "find_devices": "model.training.backends:find_devices",
    },
    "model.devices_tensorflow": {"MOST_LANES": "model.training.backend_tensorflow:MOST_MICRO_BATCHES"},
    "model.job": {
        "VOCABULARY": "model.tokenizer:SOURCE_MODEL",
        "WEIGHTS": "model.weights:WEIGHTS_FILE",
        "ACCOUNT": "model.training.job:SUMMARY",
    },
    "model.settings": {"Shape": "model.architecture:Architecture"},
    "model.step": {"driver": "model.training.backends:driver"},
    "model.validation": {"greedy": "model.search.greedy:greedy"},
}
MEMBERS = {
    "model.training.devices:Devices": {"lanes": "micro_batches"},
    "model.training.step:StepOptions": {"lanes": "micro_batches"},
    "model.training.loss:disagreement": {"embedding": "output"},
    "model.training.loss:smoothed_cross_entropy": {"embedding": "output"},
}


def checkpoint_numbers(stored: list) -> list:
    """Adds the position in the stream and the seconds spent, which the earliest checkpoints lack."""
    return stored if len(stored) > 4 else [*stored, (0, 0), 0.0]


def endless_batches(pairs: Any, weights: Any, batch_tokens: int, seed: int) -> Iterator:
    """Yields unpacked batches in shuffled passes. weights: float [pairs], how often each pair occurs in a pass."""
    import numpy as np

    if not weights.any():
        raise ValueError("There are no pairs to train on.")
    random, group_by_length = np.random.default_rng(seed), today("model.data.batching:group_by_length")
    while True:
        repeats = np.floor(weights + random.random(len(pairs))).astype("int64")
        groups = group_by_length(pairs, random.permutation(np.repeat(np.arange(len(pairs)), repeats)), batch_tokens)
        yield from (pairs.batch(groups[index]) for index in random.permutation(len(groups)))


def _give_batches_their_rounding(module: Any) -> None:
    def rounded(batch: Any) -> Any:
        sizes = (*batch.source.shape, batch.labels.shape[1])
        return batch.padded(*(max(8, 1 << (size - 1).bit_length()) for size in sizes))

    module.Batch.rounded = rounded


def _give_the_embedding_its_logits(module: Any) -> None:
    """With `factors` too, an embedding still serves as the output layer that the loss takes."""

    def output_layer(embedding: Any) -> Any:
        return today("model.layers.output:OutputLayer")(embedding.table)

    module.TiedEmbedding.logits = lambda self, states: output_layer(self).logits(states)
    module.TiedEmbedding.factors = lambda self, states: output_layer(self).factors(states)


def _give_the_transformer_its_loss(module: Any) -> None:
    def batch_loss(self: Any, batch: Any, smoothing: float = 0.0, training: bool = False, rdrop: float = 0.0) -> Any:
        return today("model.training.loss:batch_loss")(self, batch, smoothing, training, rdrop)

    module.Transformer.batch_loss = batch_loss


def _let_training_take_any_iterator(module: Any) -> None:
    run = module.Training.run

    class Stream(itertools.chain):
        """An iterator on which a position can be set."""

    @functools.wraps(run)
    def run_on_any_iterator(training: Any, batches: Any, *arguments: Any, **keywords: Any) -> Any:
        if not hasattr(batches, "position"):
            rest = itertools.islice(batches, training.state.step, None)
            batches = Stream(batch.rounded() if training.layout.fixed else batch for batch in rest)
        return run(training, batches, *arguments, **keywords)

    module.Training.run = run_on_any_iterator


PATCHES = {
    "model.data.batching": _give_batches_their_rounding,
    "model.layers.embedding": _give_the_embedding_its_logits,
    "model.transformer": _give_the_transformer_its_loss,
    "model.training.loop": _let_training_take_any_iterator,
}
OLD_NAMES = OldNames(MOVED, RENAMED, MEMBERS, PATCHES)
