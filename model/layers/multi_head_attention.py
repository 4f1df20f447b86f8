"""Multi-head attention (section 3.2.2)."""

from typing import Any, NamedTuple

from keras import ops

from model.layers.composite import Composite
from model.layers.dot_product_attention import scaled_dot_product_attention
from model.layers.linear import Linear
from model.tensor import Tensor


class KeysAndValues(NamedTuple):
    keys: Tensor  # [batch, heads, length, depth]
    values: Tensor  # [batch, heads, length, depth]


class MultiHeadAttention(Composite):
    """Keys and values are projected by a call of their own, so that a search can keep them from step to step."""

    def __init__(self, width: int, heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.heads = heads
        self.query = Linear(width, name=f"{self.name}_query")
        # The softmax cancels this bias. Its gradient would be rounding alone, which Adam magnifies.
        self.key = Linear(width, learns_bias=False, name=f"{self.name}_key")
        self.value = Linear(width, name=f"{self.name}_value")
        self.merge = Linear(width, name=f"{self.name}_output")

    def project(self, states: Tensor) -> KeysAndValues:
        """states: [batch, keys, width]."""
        return KeysAndValues(self._split_heads(self.key(states)), self._split_heads(self.value(states)))

    def call(self, states: Tensor, attended: KeysAndValues, visible: Tensor | None = None) -> Tensor:
        """states: [batch, queries, width]; visible: a mask. Returns [batch, queries, width]."""
        heads = scaled_dot_product_attention(self._split_heads(self.query(states)), *attended, visible)
        return self.merge(ops.reshape(ops.transpose(heads, (0, 2, 1, 3)), ops.shape(states)))

    def _split_heads(self, states: Tensor) -> Tensor:
        batch, length, _ = ops.shape(states)
        return ops.transpose(ops.reshape(states, (batch, length, self.heads, self.width // self.heads)), (0, 2, 1, 3))
