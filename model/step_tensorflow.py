"""The training step on TensorFlow."""

import keras
import tensorflow as tf

from model.batching import Batch
from model.transformer import Transformer


class TensorFlowStep:
    def __init__(self, model: Transformer, optimizer: keras.Optimizer, smoothing: float) -> None:
        def update(batch: Batch) -> tf.Tensor:
            with tf.GradientTape() as tape:
                value = model.batch_loss(batch, smoothing, training=True)
            optimizer.apply(tape.gradient(value, model.trainable_variables), model.trainable_variables)
            return value

        any_batch = [Batch(*[tf.TensorSpec([None, None], tf.int32)] * 3)]
        self._loss = tf.function(lambda batch: model.batch_loss(batch), input_signature=any_batch, autograph=False)
        self._update = tf.function(update, input_signature=any_batch, autograph=False)

    def update(self, batch: Batch) -> float:
        return float(self._update(batch))

    def loss(self, batch: Batch) -> float:
        return float(self._loss(batch))
