"""The position-wise feed-forward network (section 3.3)."""

from collections.abc import Callable
from functools import partial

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

    def __init__(self, shape: Architecture, name: str) -> None:
        super().__init__(name=name)
        self.activation = ACTIVATIONS[shape.activation]
        is_relu, linear = shape.activation == "relu", partial(Linear, has_bias=shape.linear_bias)
        self.inner = linear(shape.feed_forward, relu="after" if is_relu else None, name=f"{name}_inner")
        self.gate = linear(shape.feed_forward, name=f"{name}_gate") if shape.gated else None
        self.outer = linear(shape.width, relu="before" if is_relu else None, name=f"{name}_output")

    def call(self, states: Tensor) -> Tensor:
        """states: [..., width]. Returns the same shape."""
        inner = self.activation(self.inner(states))
        return self.outer(inner * self.gate(states) if self.gate else inner)
