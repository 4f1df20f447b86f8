"""An affine map of the last axis."""

from typing import Any

import keras
from keras import ops

from model.tensor import Tensor


class Linear(keras.layers.Layer):
    """Like `keras.layers.Dense`, but as one plain matrix product, which is much faster than a batched one on CPU."""

    def __init__(self, units: int, learns_bias: bool = True, has_bias: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.learns_bias = learns_bias
        self.has_bias = has_bias

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight((input_shape[-1], self.units), "glorot_uniform", name="kernel")
        self.bias = self.add_weight((self.units,), "zeros", name="bias") if self.has_bias else None

    def call(self, inputs: Tensor) -> Tensor:
        """inputs: [..., features]. Returns [..., units]."""
        rows = ops.matmul(ops.reshape(inputs, (-1, self.kernel.shape[0])), self.kernel)
        if self.bias is not None:
            # A frozen bias still gets a gradient, which is all zeros.
            rows += self.bias if self.learns_bias else ops.stop_gradient(self.bias) + 0 * self.bias
        return ops.reshape(rows, (*ops.shape(inputs)[:-1], self.units))
