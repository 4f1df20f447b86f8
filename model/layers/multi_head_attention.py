"""Multi-head attention (section 3.2.2)."""

from typing import NamedTuple

from keras import ops

from model.architecture import Architecture
from model.layers.composite import Composite
from model.layers.dot_product_attention import scaled_dot_product_attention
from model.layers.linear import Linear
from model.tensor import Tensor


class KeysAndValues(NamedTuple):
    keys: Tensor  # [batch, heads, length, depth]
    values: Tensor  # [batch, heads, length, depth]


class MultiHeadAttention(Composite):
    """Multi-head attention.

    Keys and values are projected by a separate call, so that a search can cache them from step to step.
    """

    def __init__(self, shape: Architecture, name: str) -> None:
        super().__init__(name=name)
        self.heads = shape.heads
        self.depth = shape.depth
        inner_width, has_bias = shape.heads * shape.depth, shape.linear_bias
        self.query = Linear(inner_width, has_bias=has_bias, name=f"{name}_query")
        # The softmax cancels this bias. Its gradient would be only rounding error, which Adam magnifies.
        self.key = Linear(inner_width, learns_bias=False, has_bias=has_bias, name=f"{name}_key")
        self.value = Linear(inner_width, has_bias=has_bias, name=f"{name}_value")
        self.merge = Linear(shape.width, has_bias=has_bias, name=f"{name}_output")

    def project(self, states: Tensor) -> KeysAndValues:
        """Returns the keys and values of states [batch, keys, width]."""
        return KeysAndValues(self._split_heads(self.key(states)), self._split_heads(self.value(states)))

    def call(self, states: Tensor, attended: KeysAndValues, visible: Tensor | None = None) -> Tensor:
        """states: [batch, queries, width]; visible: a mask. Returns [batch, queries, width]."""
        heads = scaled_dot_product_attention(self._split_heads(self.query(states)), *attended, visible)
        joined = (*ops.shape(states)[:2], self.heads * self.depth)
        return self.merge(ops.reshape(ops.transpose(heads, (0, 2, 1, 3)), joined))

    def _split_heads(self, states: Tensor) -> Tensor:
        batch, length, _ = ops.shape(states)
        return ops.transpose(ops.reshape(states, (batch, length, self.heads, self.depth)), (0, 2, 1, 3))
