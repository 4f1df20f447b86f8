"""An affine map of the last axis."""

from typing import Any

import keras
from keras import ops

from model.layers.arithmetic import ReluSide, arithmetic
from model.tensor import Tensor


class Linear(keras.layers.Layer):
    """Like `keras.layers.Dense`, but as one plain matrix product, which is much faster than a batched one on CPU."""

    def __init__(
        self, units: int, learns_bias: bool = True, has_bias: bool = True, relu: ReluSide = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.learns_bias = learns_bias
        self.has_bias = has_bias
        self.relu = relu  # Its inputs, or the gradient of its outputs, are then mostly zeros.

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight((input_shape[-1], self.units), "glorot_uniform", name="kernel")
        self.bias = self.add_weight((self.units,), "zeros", name="bias") if self.has_bias else None

    def call(self, inputs: Tensor) -> Tensor:
        """inputs: [..., features]. Returns [..., units]."""
        bias = self.bias
        if bias is not None and not self.learns_bias:
            bias = ops.stop_gradient(bias) + 0 * bias  # So it still gets a gradient, which is all zeros.
        rows = arithmetic().affine(ops.reshape(inputs, (-1, self.kernel.shape[0])), self.kernel, bias, self.relu)
        return ops.reshape(rows, (*ops.shape(inputs)[:-1], self.units))
