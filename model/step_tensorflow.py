"""The training step on TensorFlow, under whichever strategy is in scope."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import keras
import tensorflow as tf

from model.batching import Batch
from model.step import StepOptions, share_of_loss
from model.transformer import Transformer

_ANY_BATCH = Batch(*[tf.TensorSpec([None, None], tf.int32)] * 3)

type LossAndGradients = tuple[tf.Tensor, list[tf.Tensor]]


def compiled(model: Transformer, function: Callable[[Batch], Any]) -> Callable[[Batch], Any]:
    return tf.function(lambda batch: function(batch), input_signature=[_ANY_BATCH], autograph=False)


def _summed(values: Any) -> Any:
    """Over all replicas. A function's argument is on no device, as the sum needs, until an op has made it anew."""
    return tf.distribute.get_replica_context().all_reduce("sum", tf.nest.map_structure(tf.identity, values))


class Adam(keras.optimizers.Adam):
    """The same update as Keras's, in one op for each variable instead of fifty."""

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: tf.Tensor) -> None:
        index, step = self._get_variable_index(variable), tf.cast(self.iterations.value + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )

    def _all_reduce_sum_gradients(self, pairs: Any) -> Any:
        """Keras would clip each replica's gradients and then sum them. `TensorFlowStep` sums them first."""
        return pairs


class TensorFlowStep:
    def __init__(
        self, model: Transformer, optimizer: keras.Optimizer, smoothing: float, options: StepOptions | None = None
    ) -> None:
        self._options = options = options or StepOptions()
        self._strategy = strategy = tf.distribute.get_strategy()
        replicas = strategy.num_replicas_in_sync

        seeds = [variable for variable in model.non_trainable_variables if "int" in variable.dtype]
        self._parts = options.accumulation * options.lanes

        def gradients(part: Batch, tokens: tf.Tensor, number: tf.Tensor) -> LossAndGradients:
            """It changes no variable, so parts can run at once. Each draws its dropout by its own number."""
            own_seeds = [(seed, seed.value + tf.cast([0, number], seed.dtype)) for seed in seeds]
            with keras.StatelessScope(own_seeds), tf.GradientTape() as tape:
                loss = share_of_loss(model, part, tokens, smoothing, options.rdrop)
                scaled = optimizer.scale_loss(loss)
            return loss, [tf.convert_to_tensor(each) for each in tape.gradient(scaled, model.trainable_variables)]

        if options.compiles:
            gradients = tf.function(gradients, jit_compile=True, autograph=False)

        def own_gradients(part: Batch, tokens: tf.Tensor, number: tf.Tensor) -> LossAndGradients:
            replica = tf.distribute.get_replica_context().replica_id_in_sync_group
            own = Batch(*(tf.gather(tf.stack(tf.split(ids, replicas)), replica) for ids in part))
            return gradients(own, tokens, number * replicas + replica)

        def add(*found: LossAndGradients) -> LossAndGradients:
            return tf.nest.map_structure(lambda first, *others: sum(others, first), *found)

        def apply(*found: LossAndGradients) -> tf.Tensor:
            loss, summed = _summed(add(*found))
            optimizer.apply(summed, model.trainable_variables)
            for seed in seeds:
                seed.value.assign_add(tf.constant([0, self._parts * replicas], seed.dtype))
            return loss

        def on_replicas(function: Callable, signature: Any = None) -> Any:
            return tf.function(lambda *given: strategy.run(function, given), signature, autograph=False)

        any_part = [_ANY_BATCH, tf.TensorSpec([], tf.float32), tf.TensorSpec([], tf.int32)]
        self._gradients = on_replicas(own_gradients, None if options.compiles else any_part)
        self._add, self._apply, self._count = on_replicas(add), on_replicas(apply), on_replicas(_summed)
        self._loss = compiled(model, model.batch_loss)
        self._map: Callable = map
        if options.lanes > 1:
            self._map, self._gradients = ThreadPoolExecutor(options.lanes).map, self._gradients.get_concrete_function()

    def updates(self, batches: Sequence[Batch]) -> list[float]:
        return [self._value(loss) for loss in [self._start_update(batch) for batch in batches]]

    def _start_update(self, batch: Batch) -> Any:
        parts = batch.in_rows_of(self._strategy.num_replicas_in_sync * self._parts).split(self._parts)
        tokens = tf.constant(batch.target_tokens, tf.float32)
        found: list[LossAndGradients] = []

        def gradients(number: int) -> LossAndGradients:
            return self._gradients(Batch(*map(tf.constant, parts[number])), tokens, tf.constant(number))

        for turn in itertools.batched(range(self._parts), self._options.lanes):
            found = [self._add(*found)] if len(found) > 1 else found
            found += self._map(gradients, turn)
        return self._apply(*found)

    def update(self, batch: Batch) -> float:
        return self.updates([batch])[0]

    def loss(self, batch: Batch) -> float:
        return float(self._loss(batch))

    def on_any_worker(self, condition: bool) -> bool:
        if not isinstance(self._strategy, tf.distribute.MultiWorkerMirroredStrategy):
            return condition
        return self._value(self._count(tf.constant(float(condition)))) > 0

    @staticmethod
    def out_of_memory(error: Exception) -> bool:
        return isinstance(error, MemoryError | tf.errors.ResourceExhaustedError)

    def _value(self, on_all_replicas: Any) -> float:
        return float(self._strategy.experimental_local_results(on_all_replicas)[0])
