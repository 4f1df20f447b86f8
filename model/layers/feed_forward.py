"""The position-wise feed-forward network (section 3.3)."""

from typing import Any

from keras import ops

from model.layers.composite import Composite
from model.layers.linear import Linear
from model.tensor import Tensor


class FeedForward(Composite):
    def __init__(self, width: int, inner_width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.inner = Linear(inner_width, name=f"{self.name}_inner")
        self.outer = Linear(width, name=f"{self.name}_output")

    def call(self, states: Tensor) -> Tensor:
        """states: [..., width]. Returns the same shape."""
        return self.outer(ops.relu(self.inner(states)))
