"""Root mean square normalisation (Zhang and Sennrich 2019), which T5 uses."""

from typing import Any

import keras
from keras import ops

from model.tensor import Tensor


class RmsNorm(keras.layers.Layer):
    """Layer normalisation without centring and without a bias."""

    def __init__(self, epsilon: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.epsilon = epsilon

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.gamma = self.add_weight((input_shape[-1],), "ones", name="gamma", autocast=False)

    def call(self, states: Tensor) -> Tensor:
        """states: [..., width]. Returns the same shape."""
        exact = ops.cast(states, "float32")
        scale = ops.rsqrt(ops.mean(ops.square(exact), axis=-1, keepdims=True) + self.epsilon)
        return ops.cast(exact * scale * self.gamma, states.dtype)
