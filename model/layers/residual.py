"""The residual connection around a sub-layer, with its dropout and layer normalisation (sections 3.1 and 5.4)."""

from typing import Any, Self

import keras

from model.architecture import Architecture, Norm
from model.layers.composite import Composite
from model.layers.dropout import Dropout
from model.layers.layer_norm import LayerNorm
from model.layers.rms_norm import RmsNorm
from model.tensor import Tensor


def layer_norm(name: str, epsilon: float = 1e-5, rms: bool = False) -> keras.layers.Layer:
    return RmsNorm(epsilon, name=name) if rms else LayerNorm(epsilon=epsilon, name=name)


def final_norm(shape: Architecture, name: str) -> keras.layers.Layer:
    """Returns the normalisation at the end of a stack, which only a pre-norm model has."""
    return layer_norm(name, shape.norm_epsilon, shape.rms_norm) if shape.norm == "pre" else keras.layers.Identity()


class Residual(Composite):
    """A residual connection with dropout and layer normalisation.

    `post` is the paper's LayerNorm(x + Sublayer(x)). `pre` is x + Sublayer(LayerNorm(x)), which is more stable.
    """

    def __init__(self, norm: Norm, dropout: float, epsilon: float = 1e-5, rms: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.norm_first = norm == "pre"
        self.norm = layer_norm(f"{self.name}_norm", epsilon, rms)
        self.dropout = Dropout(dropout)

    @classmethod
    def of(cls, shape: Architecture, dropout: float, name: str) -> Self:
        return cls(shape.norm, dropout, shape.norm_epsilon, shape.rms_norm, name=name)

    def enter(self, states: Tensor) -> Tensor:
        """Returns the sub-layer's input. states: [..., width]."""
        return self.norm(states) if self.norm_first else states

    def call(self, states: Tensor, update: Tensor, training: bool = False) -> Tensor:
        """Adds the sub-layer's output. states, update: [..., width]."""
        states = states + self.dropout(update, training=training)
        return states if self.norm_first else self.norm(states)
