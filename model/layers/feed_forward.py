"""The position-wise feed-forward network (section 3.3)."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

from keras import ops

from model.architecture import Activation, Architecture
from model.layers.composite import Composite
from model.layers.linear import Linear
from model.tensor import Tensor

ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "relu": ops.relu,
    "swish": ops.silu,
    "gelu": partial(ops.gelu, approximate=False),
    "gelu_tanh": ops.gelu,
}


class FeedForward(Composite):
    """Two linear maps with an activation between them. If it is gated, a third one multiplies the activations."""

    def __init__(
        self,
        width: int,
        inner_width: int,
        activation: Activation = "relu",
        gated: bool = False,
        has_bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.activation = ACTIVATIONS[activation]
        is_relu = activation == "relu"
        self.inner = Linear(
            inner_width, has_bias=has_bias, relu="after" if is_relu else None, name=f"{self.name}_inner"
        )
        self.gate = Linear(inner_width, has_bias=has_bias, name=f"{self.name}_gate") if gated else None
        self.outer = Linear(width, has_bias=has_bias, relu="before" if is_relu else None, name=f"{self.name}_output")

    @classmethod
    def of(cls, shape: Architecture, name: str) -> Self:
        return cls(shape.width, shape.feed_forward, shape.activation, shape.gated, shape.linear_bias, name=name)

    def call(self, states: Tensor) -> Tensor:
        """states: [..., width]. Returns the same shape."""
        inner = self.activation(self.inner(states))
        return self.outer(inner * self.gate(states) if self.gate else inner)
