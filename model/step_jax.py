"""The training step on JAX."""

import jax
import keras
import numpy as np

from model.batching import Batch
from model.tensor import Tensor
from model.tokens import PAD
from model.transformer import Transformer

type Values = list[Tensor]


def _padded(batch: Batch) -> Batch:
    """Rounds every dimension up to a power of two, since each new shape is compiled anew."""

    def rounded(size: int) -> int:
        return max(8, 1 << (size - 1).bit_length())

    return Batch(
        *(np.pad(ids, [(0, rounded(size) - size) for size in ids.shape], constant_values=PAD) for ids in batch)
    )


class JaxStep:
    def __init__(self, model: Transformer, optimizer: keras.Optimizer, smoothing: float) -> None:
        def loss(weights: Values, seeds: Values, batch: Batch, training: bool) -> tuple[Tensor, Values]:
            variables = [*model.trainable_variables, *model.non_trainable_variables]
            with keras.StatelessScope(list(zip(variables, [*weights, *seeds], strict=True))) as scope:
                value = model.batch_loss(batch, smoothing if training else 0.0, training)
            return value, [scope.get_current_value(seed) for seed in model.non_trainable_variables]

        def update(weights: Values, seeds: Values, moments: Values, batch: Batch) -> tuple[Tensor, list[Values]]:
            (value, seeds), gradients = jax.value_and_grad(loss, has_aux=True)(weights, seeds, batch, True)
            weights, moments = optimizer.stateless_apply(moments, gradients, weights)
            return value, [weights, seeds, moments]

        self._variables = [model.trainable_variables, model.non_trainable_variables, optimizer.variables]
        self._loss = jax.jit(loss, static_argnames="training")
        self._update = jax.jit(update)

    def _values(self) -> list[Values]:
        return [[variable.value for variable in group] for group in self._variables]

    def update(self, batch: Batch) -> float:
        value, state = self._update(*self._values(), _padded(batch))
        for group, values in zip(self._variables, state, strict=True):
            for variable, latest in zip(group, values, strict=True):
                variable.assign(latest)
        return float(value)

    def loss(self, batch: Batch) -> float:
        weights, seeds, _ = self._values()
        return float(self._loss(weights, seeds, _padded(batch), training=False)[0])
