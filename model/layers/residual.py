"""The residual connection around a sub-layer, with its dropout and layer normalisation (sections 3.1 and 5.4)."""

from typing import Any

import keras

from model.layers.composite import Composite
from model.layers.dropout import Dropout
from model.settings import Norm
from model.tensor import Tensor


def layer_norm(name: str) -> keras.layers.Layer:
    return keras.layers.LayerNormalization(epsilon=1e-5, name=name)


class Residual(Composite):
    """`post` is the paper's LayerNorm(x + Sublayer(x)). `pre` is x + Sublayer(LayerNorm(x)), which is more stable."""

    def __init__(self, norm: Norm, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.norm_first = norm == "pre"
        self.norm = layer_norm(f"{self.name}_norm")
        self.dropout = Dropout(dropout)

    def enter(self, states: Tensor) -> Tensor:
        """The sub-layer's input. states: [..., width]."""
        return self.norm(states) if self.norm_first else states

    def call(self, states: Tensor, update: Tensor, training: bool = False) -> Tensor:
        """Adds the sub-layer's output. states, update: [..., width]."""
        states = states + self.dropout(update, training=training)
        return states if self.norm_first else self.norm(states)
