"""The training loop (section 5)."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import keras

from model.batching import Batch, TokenPairs, one_pass
from model.checkpoint import Checkpoint, Progress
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


def _step_for_backend(model: Transformer, optimizer: keras.Optimizer, smoothing: float) -> Step:
    if keras.backend.backend() == "jax":
        from model.step_jax import JaxStep

        return JaxStep(model, optimizer, smoothing)
    from model.step_tensorflow import TensorFlowStep

    return TensorFlowStep(model, optimizer, smoothing)


class Training:
    """Its result is the last averaged weights or, if the recipe has a patience, those with the lowest dev loss."""

    def __init__(
        self,
        shape: Shape,
        vocabulary_size: int,
        recipe: Recipe,
        dev_sets: Sequence[TokenPairs] = (),
        start: Weights | None = None,
    ) -> None:
        keras.utils.set_random_seed(recipe.seed)
        self._recipe = recipe
        self._dev_sets = [pairs for pairs in dev_sets if len(pairs)]
        self._check_every = math.ceil(recipe.steps / CHECKS)
        self._model = Transformer(shape, vocabulary_size, recipe.dropout)
        if start is not None:
            assign_weights(self._model, start)
        schedule = WarmupSchedule(recipe.learning_rate, recipe.warmup_steps)
        optimizer = keras.optimizers.Adam(schedule, beta_1=0.9, beta_2=0.98, epsilon=1e-9)
        optimizer.build(self._model.trainable_variables)
        self._variables = [*self._model.variables, *optimizer.variables]
        self._step = _step_for_backend(self._model, optimizer, recipe.label_smoothing)
        self.state = Checkpoint()

    def checkpoint(self) -> Checkpoint:
        return replace(self.state, variables=[variable.numpy() for variable in self._variables])

    def resume(self, checkpoint: Checkpoint) -> None:
        for variable, value in zip(self._variables, checkpoint.variables, strict=True):
            variable.assign(value)
        self.state = replace(checkpoint, variables=[])

    def run(self, batches: Iterator[Batch], on_step: Callable[[Progress], None] = lambda progress: None) -> Weights:
        """batches: from the first step on, also when resuming."""
        state, steps = self.state, self._recipe.steps
        batches = itertools.islice(batches, state.step, None)
        loss_sum, tokens, since = 0.0, 0, time.monotonic()
        while state.step < steps and not self._is_out_of_patience():
            batch = next(batches)
            loss_sum += self._step.update(batch) * batch.target_tokens
            tokens += batch.target_tokens
            state.step += 1
            if not math.isfinite(loss_sum):
                raise InputError(f"The loss stopped being a number at step {state.step}. Lower training.learning_rate.")
            progress = Progress(state.step, loss_sum / tokens, tokens / (time.monotonic() - since))
            is_check = state.step % self._check_every == 0 or state.step == steps
            if is_check or state.step % max(1, steps // AVERAGED_SAMPLES) == 0:
                state.average.add(weights_of(self._model))
            if is_check:
                progress = self._check(progress)
                loss_sum, tokens, since = 0.0, 0, time.monotonic()
            on_step(progress)
        return state.best

    def _check(self, progress: Progress) -> Progress:
        state = self.state
        progress = replace(progress, dev_loss=self._dev_loss() if self._dev_sets else None)
        lowest = min((check.dev_loss or math.inf for check in state.checks), default=math.inf)
        if progress.dev_loss is None or self._recipe.patience is None or progress.dev_loss < lowest:
            state.best, state.best_step = state.average.weights, state.step
        state.checks.append(progress)
        return progress

    def _is_out_of_patience(self) -> bool:
        patience = self._recipe.patience
        return patience is not None and self.state.step - self.state.best_step >= patience * self._check_every

    def _dev_loss(self) -> float:
        """Of the averaged weights. Each set counts the same whatever its size, so a small new one is not drowned."""

        def of_set(pairs: TokenPairs) -> float:
            batches = one_pass(pairs, self._recipe.batch_tokens)
            return sum(self._step.loss(batch) * batch.target_tokens for batch in batches) / pairs.target.lengths.sum()

        latest = weights_of(self._model)
        assign_weights(self._model, self.state.average.weights)
        losses = [of_set(pairs) for pairs in self._dev_sets]
        assign_weights(self._model, latest)
        return float(sum(losses) / len(losses))
