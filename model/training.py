"""The training loop (section 5)."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import keras

from model.averaging import WeightAverage
from model.batching import Batch, TokenPairs, one_pass
from model.errors import InputError
from model.schedule import WarmupSchedule
from model.settings import Recipe, Shape
from model.transformer import Transformer
from model.weights import Weights, assign_weights, weights_of

CHECKS = 12  # How often in a training the dev loss is measured.
AVERAGED_SAMPLES = 300


class Step(Protocol):
    def update(self, batch: Batch) -> float:
        """Trains on the batch, and returns its smoothed loss."""

    def loss(self, batch: Batch) -> float:
        """The cross-entropy per target token, without dropout or smoothing."""


@dataclass(frozen=True)
class Progress:
    """The loss and the speed are those since the last check. `dev_loss` is set only at a check."""

    step: int
    loss: float
    tokens_per_second: float
    dev_loss: float | None = None


@dataclass(frozen=True)
class Trained:
    weights: Weights
    step: int  # The one that the weights are from.
    checks: list[Progress]


def _step_for_backend(model: Transformer, recipe: Recipe) -> Step:
    schedule = WarmupSchedule(recipe.learning_rate, recipe.warmup_steps)
    optimizer = keras.optimizers.Adam(schedule, beta_1=0.9, beta_2=0.98, epsilon=1e-9)
    optimizer.build(model.trainable_variables)
    if keras.backend.backend() == "jax":
        from model.step_jax import JaxStep

        return JaxStep(model, optimizer, recipe.label_smoothing)
    from model.step_tensorflow import TensorFlowStep

    return TensorFlowStep(model, optimizer, recipe.label_smoothing)


def _dev_loss(step: Step, dev_sets: Sequence[TokenPairs], batch_tokens: int) -> float:
    """Each set counts the same whatever its size, so that a small new one is not drowned."""

    def of_set(pairs: TokenPairs) -> float:
        total = sum(step.loss(batch) * batch.target_tokens for batch in one_pass(pairs, batch_tokens))
        return total / int(pairs.target.lengths.sum())

    return sum(map(of_set, dev_sets)) / len(dev_sets)


def train(
    shape: Shape,
    vocabulary_size: int,
    recipe: Recipe,
    batches: Iterator[Batch],
    dev_sets: Sequence[TokenPairs] = (),
    start: Weights | None = None,
    on_step: Callable[[Progress], None] = lambda progress: None,
) -> Trained:
    """Returns the last averaged weights or, if the recipe has a patience, those with the lowest dev loss."""
    keras.utils.set_random_seed(recipe.seed)
    model = Transformer(shape, vocabulary_size, recipe.dropout)
    if start is not None:
        assign_weights(model, start)
    step = _step_for_backend(model, recipe)
    dev_sets = [pairs for pairs in dev_sets if len(pairs)]
    average = WeightAverage()
    checks: list[Progress] = []
    best, best_loss = Trained({}, 0, checks), math.inf
    check_every = math.ceil(recipe.steps / CHECKS)
    loss_sum, tokens, since = 0.0, 0, time.monotonic()

    for number in range(1, recipe.steps + 1):
        batch = next(batches)
        loss_sum += step.update(batch) * batch.target_tokens
        tokens += batch.target_tokens
        if not math.isfinite(loss_sum):
            raise InputError(f"The loss stopped being a number at step {number}. Lower training.learning_rate.")
        is_check = number % check_every == 0 or number == recipe.steps
        if is_check or number % max(1, recipe.steps // AVERAGED_SAMPLES) == 0:
            average.add(latest := weights_of(model))
        speed = tokens / (time.monotonic() - since)
        if not is_check:
            on_step(Progress(number, loss_sum / tokens, speed))
            continue

        assign_weights(model, average.weights)
        dev_loss = _dev_loss(step, dev_sets, recipe.batch_tokens) if dev_sets else None
        assign_weights(model, latest)
        checks.append(Progress(number, loss_sum / tokens, speed, dev_loss))
        on_step(checks[-1])
        loss_sum, tokens, since = 0.0, 0, time.monotonic()
        if dev_loss is None or recipe.patience is None or dev_loss < best_loss:
            best, best_loss = Trained(average.weights, number, checks), dev_loss or 0.0
        elif number - best.step >= recipe.patience * check_every:
            break
    return best
