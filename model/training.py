"""The training loop (section 5)."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import keras
import numpy as np

from model.batching import Batch, TokenPairs
from model.checkpoint import Checkpoint, Progress
from model.devices import Devices
from model.errors import InputError
from model.schedule import WarmupSchedule
from model.settings import ENDLESS, Recipe, Shape
from model.step import Step, StepOptions, driver
from model.stopping import best_check, is_out_of_patience
from model.stream import BatchStream
from model.transformer import Transformer
from model.validation import Bleu, Validation
from model.weights import EMBEDDINGS, Weights, assign_weights, weights_of, weights_on_device

CHECKS = 12  # How often in a training the dev sets are scored.
AVERAGED_SAMPLES = 300
STEPS_PER_SAMPLE_IN_A_BUDGET = 8  # Where the number of steps is not known.


class Training:
    """Its result is the last averaged weights or, if the recipe has a patience, those of the best check.

    start: all the weights, or the embeddings alone. bleu: without it, checks go by the dev loss.
    """

    def __init__(
        self,
        shape: Shape,
        vocabulary_size: int,
        recipe: Recipe,
        dev_sets: Sequence[TokenPairs] = (),
        start: Weights | None = None,
        devices: Devices | None = None,
        bleu: Bleu | None = None,
    ) -> None:
        keras.utils.set_random_seed(recipe.seed)
        self._recipe = recipe
        devices = devices or Devices(compiles=keras.backend.backend() == "jax")
        self._devices = devices = devices.for_batches_of(recipe.batch_tokens)
        self._check_every = math.ceil(recipe.steps / CHECKS)
        self._sample_every = (
            STEPS_PER_SAMPLE_IN_A_BUDGET if recipe.minutes else max(1, recipe.steps // AVERAGED_SAMPLES)
        )
        self._steps_per_call = devices.steps_per_call(shape.training_flops(vocabulary_size) * recipe.batch_tokens)
        self.accumulation = devices.accumulation(shape, vocabulary_size, recipe)
        self.layout = devices.layout(recipe.batch_tokens, self.accumulation)
        with devices.scope():
            self._model = _new_model(shape, vocabulary_size, recipe, devices.precision, start)
            self.step = self._make_step()
        sets = [pairs for pairs in dev_sets if len(pairs)]
        self._validation = Validation(shape, vocabulary_size, sets, bleu, devices.compiles) if sets else None
        self.state = Checkpoint()
        self.is_interrupted = False  # Set it, from a signal handler too, and `run` ends after the steps in hand.

    def _make_step(self) -> Step:
        recipe = self._recipe
        schedule = WarmupSchedule(recipe.learning_rate, recipe.warmup_steps)
        adam = driver().adam(schedule, 0.9, 0.98, 1e-9, global_clipnorm=recipe.clip_norm or None)
        optimizer = keras.optimizers.LossScaleOptimizer(adam) if self._devices.precision == "mixed_float16" else adam
        optimizer.build(self._model.trainable_variables)
        self._variables = [*self._model.variables, *adam.variables]
        options = StepOptions(recipe.rdrop, self.accumulation, self._devices.compiles, self._devices.lanes)
        return driver().step(self._model, optimizer, recipe.label_smoothing, options)

    def checkpoint(self) -> Checkpoint:
        variables = [variable.numpy() for variable in self._variables]
        if not all(np.isfinite(each).all() for each in variables):  # A loss shows it only a step later.
            raise _diverged(self.state.step)
        return replace(self.state, variables=variables)

    def resume(self, checkpoint: Checkpoint) -> None:
        for variable, value in zip(self._variables, checkpoint.variables, strict=True):
            variable.assign(value)
        self.state = replace(checkpoint, variables=[])

    def run(
        self,
        batches: Iterator[Batch],
        on_step: Callable[[Progress], None] = lambda progress: None,
        until: int = ENDLESS,
    ) -> Weights:
        """batches: from the first step on, also when resuming. A `BatchStream` goes straight to its place.

        until: a step at which to return, so that a later call goes on.
        """
        state, stream = self.state, batches if isinstance(batches, BatchStream) else None
        if stream:
            stream.position = state.position
        else:
            batches = itertools.islice(batches, state.step, None)
            batches = map(Batch.rounded, batches) if self._devices.compiles else batches
        started = time.monotonic() - state.seconds
        loss_sum, tokens, since = 0.0, 0, time.monotonic()
        is_over = self._is_over()
        while not is_over and state.step < until:
            before, share_before = state.step, self._share_done()
            chunk = list(itertools.islice(batches, min(self._next_pause(), until) - before))
            sizes = [batch.target_tokens for batch in chunk]
            loss_sum, tokens = loss_sum + float(np.dot(self._updates(chunk), sizes)), tokens + sum(sizes)
            state.step, state.seconds = before + len(chunk), time.monotonic() - started
            state.position = stream.position if stream else state.position
            if not math.isfinite(loss_sum):
                raise _diverged(state.step)
            speed, share = tokens / (time.monotonic() - since), self._share_done()
            progress = Progress(state.step, loss_sum / tokens, speed, seconds=state.seconds, share_done=share)
            is_due = state.step % self._check_every == 0 or share == 1
            is_due |= bool(self._recipe.minutes) and int(share * CHECKS) > int(share_before * CHECKS)
            is_check = self.step.on_any_worker(is_due)
            if is_check or state.step // self._sample_every > before // self._sample_every:
                # On a CPU a copy costs less than the back end's overhead for each op.
                state.average.add((weights_of if self._devices.kind == "cpu" else weights_on_device)(self._model))
            if is_check:
                progress = self._check(progress)
                loss_sum, tokens, since = 0.0, 0, time.monotonic()
            on_step(progress)
            self.is_interrupted = self.step.on_any_worker(self.is_interrupted)
            is_over = self.is_interrupted or (is_check and self._is_over())
        return state.best

    def _next_pause(self) -> int:
        """The first step is taken alone, so that the time to compile it is told apart."""
        step = self.state.step
        multiples = ((step // every + 1) * every for every in (self._steps_per_call, self._check_every))
        return min(*multiples, self._recipe.steps) if step else 1

    def _updates(self, batches: list[Batch]) -> list[float]:
        try:
            with self._devices.scope():
                return self.step.updates(batches)
        except Exception as error:
            if not self.step.out_of_memory(error):
                raise
            at_once = self._recipe.batch_tokens // (self._devices.count * self.accumulation)
            raise InputError(
                f"The {self._devices.kind.upper()} ran out of memory with {at_once:,} target tokens at a time. Lower "
                f"training.device_tokens, say to {max(at_once // 2, 16)}: the batch is then taken in more parts."
            ) from None

    def _share_done(self) -> float:
        of_time = self.state.seconds / (60 * (self._recipe.minutes or math.inf))
        return min(max(self.state.step / self._recipe.steps, of_time), 1.0)

    def _is_over(self) -> bool:
        is_over = self._share_done() == 1 or is_out_of_patience(self.state.checks, self._recipe.patience)
        return self.step.on_any_worker(is_over)

    def _check(self, progress: Progress) -> Progress:
        state = self.state
        averaged = {name: np.asarray(array, "float32") for name, array in state.average.weights.items()}
        if self._recipe.frozen_embeddings:  # Averaging would round them.
            averaged[EMBEDDINGS] = self._model.embedding.table.numpy()
        if not all(np.isfinite(each).all() for each in averaged.values()):
            raise _diverged(state.step)
        if self._validation:
            loss, bleu = self._validation.scores(averaged)
            progress = replace(progress, dev_loss=loss, dev_bleu=bleu)
        state.checks.append(progress)
        if self._recipe.patience is None or best_check(state.checks) is progress:
            state.best, state.best_step = averaged, state.step
        return progress


def _new_model(
    shape: Shape, vocabulary_size: int, recipe: Recipe, precision: str, start: Weights | None
) -> Transformer:
    policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy(precision)
    try:
        model = Transformer(shape, vocabulary_size, recipe.dropout)
    finally:
        keras.config.set_dtype_policy(policy)
    if start is not None:
        assign_weights(model, weights_of(model) | start if start.keys() == {EMBEDDINGS} else start)
    model.embedding.trainable = not recipe.frozen_embeddings
    return model


def _diverged(step: int) -> InputError:
    return InputError(
        f"The loss stopped being a number by step {step}. The last good checkpoint is kept. Lower "
        "training.learning_rate, or raise training.warmup_steps; in mixed precision, try training.precision: float32."
    )
