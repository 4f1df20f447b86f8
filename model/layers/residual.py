"""The residual connection around a sub-layer, with its dropout and layer normalisation (sections 3.1 and 5.4)."""

import keras

from model.architecture import Architecture
from model.layers.composite import Composite
from model.layers.dropout import Dropout
from model.layers.layer_norm import LayerNorm
from model.layers.rms_norm import RmsNorm
from model.tensor import Tensor


def layer_norm(shape: Architecture, name: str) -> keras.layers.Layer:
    return (RmsNorm if shape.rms_norm else LayerNorm)(epsilon=shape.norm_epsilon, name=name)


def final_norm(shape: Architecture, name: str) -> keras.layers.Layer:
    """Returns the normalisation at the end of a stack, which only a pre-norm model has."""
    return layer_norm(shape, name) if shape.norm == "pre" else keras.layers.Identity()


class Residual(Composite):
    """A residual connection with dropout and layer normalisation.

    `post` is the paper's LayerNorm(x + Sublayer(x)). `pre` is x + Sublayer(LayerNorm(x)), which is more stable.
    """

    def __init__(self, shape: Architecture, dropout: float, name: str) -> None:
        super().__init__(name=name)
        self.norm_first = shape.norm == "pre"
        self.norm = layer_norm(shape, f"{name}_norm")
        self.dropout = Dropout(dropout)

    def enter(self, states: Tensor) -> Tensor:
        """Returns the sub-layer's input. states: [..., width]."""
        return self.norm(states) if self.norm_first else states

    def call(self, states: Tensor, update: Tensor, training: bool = False) -> Tensor:
        """Adds the sub-layer's output. states, update: [..., width]."""
        states = states + self.dropout(update, training=training)
        return states if self.norm_first else self.norm(states)
