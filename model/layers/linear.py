"""An affine map of the last axis."""

from typing import Any

import keras
from keras import ops

from model.tensor import Tensor


class Linear(keras.layers.Layer):
    """Like `keras.layers.Dense`, but as one plain matrix product, which is much faster than a batched one on CPU."""

    def __init__(self, units: int, learns_bias: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.learns_bias = learns_bias

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight((input_shape[-1], self.units), "glorot_uniform", name="kernel")
        self.bias = self.add_weight((self.units,), "zeros", name="bias")

    def call(self, inputs: Tensor) -> Tensor:
        """inputs: [..., features]. Returns [..., units]."""
        rows = ops.reshape(inputs, (-1, self.kernel.shape[0]))
        bias = self.bias if self.learns_bias else ops.stop_gradient(self.bias) + 0 * self.bias  # A gradient, of zeros.
        return ops.reshape(ops.matmul(rows, self.kernel) + bias, (*ops.shape(inputs)[:-1], self.units))
