"""The training step on TensorFlow, under whichever strategy is in scope."""

from collections.abc import Callable, Sequence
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

        def gradients(part: Batch, tokens: tf.Tensor) -> LossAndGradients:
            with tf.GradientTape() as tape:
                loss = share_of_loss(model, part, tokens, smoothing, options.rdrop)
                scaled = optimizer.scale_loss(loss)
            return loss, [tf.convert_to_tensor(each) for each in tape.gradient(scaled, model.trainable_variables)]

        if options.compiles:
            gradients = tf.function(gradients, jit_compile=True, autograph=False)

        def own_gradients(part: Batch, tokens: tf.Tensor) -> LossAndGradients:
            replica = tf.distribute.get_replica_context().replica_id_in_sync_group
            return gradients(Batch(*(tf.gather(tf.stack(tf.split(ids, replicas)), replica) for ids in part)), tokens)

        def apply(total: LossAndGradients) -> tf.Tensor:
            loss, summed = _summed(total)
            optimizer.apply(summed, model.trainable_variables)
            return loss

        def on_replicas(function: Callable, signature: Any = None) -> Callable:
            return tf.function(lambda *given: strategy.run(function, given), signature, autograph=False)

        signature = None if options.compiles else [_ANY_BATCH, tf.TensorSpec([], tf.float32)]
        self._gradients = on_replicas(own_gradients, signature)
        self._add = on_replicas(lambda total, more: tf.nest.map_structure(tf.add, total, more))
        self._apply = on_replicas(apply)
        self._count = on_replicas(_summed)
        self._loss = compiled(model, model.batch_loss)

    def updates(self, batches: Sequence[Batch]) -> list[float]:
        losses, accumulation = [], self._options.accumulation
        for batch in batches:
            total, tokens = None, tf.constant(batch.target_tokens, tf.float32)
            for part in batch.in_rows_of(self._strategy.num_replicas_in_sync * accumulation).split(accumulation):
                found = self._gradients(Batch(*map(tf.constant, part)), tokens)
                total = found if total is None else self._add(total, found)
            losses.append(self._apply(total))
        return [self._value(loss) for loss in losses]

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
