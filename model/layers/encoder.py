"""The encoder stack (section 3.1)."""

from typing import Any

import keras

from model.layers.composite import Composite
from model.layers.feed_forward import FeedForward
from model.layers.multi_head_attention import MultiHeadAttention
from model.layers.residual import Residual, layer_norm
from model.settings import Shape
from model.tensor import Tensor


class EncoderLayer(Composite):
    def __init__(self, shape: Shape, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.attention = MultiHeadAttention(shape.width, shape.heads, name=f"{self.name}_self")
        self.around_attention = Residual(shape.norm, dropout, name=f"{self.name}_self")
        self.feed_forward = FeedForward(shape.width, shape.feed_forward, name=f"{self.name}_feed_forward")
        self.around_feed_forward = Residual(shape.norm, dropout, name=f"{self.name}_feed_forward")

    def call(self, states: Tensor, visible: Tensor, training: bool = False) -> Tensor:
        """states: [batch, source, width]; visible: the padding mask. Returns the shape of states."""
        inputs = self.around_attention.enter(states)
        update = self.attention(inputs, self.attention.project(inputs), visible)
        states = self.around_attention(states, update, training=training)
        update = self.feed_forward(self.around_feed_forward.enter(states))
        return self.around_feed_forward(states, update, training=training)


class Encoder(Composite):
    def __init__(self, shape: Shape, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stack = [EncoderLayer(shape, dropout, name=f"encoder_{index}") for index in range(shape.encoder_layers)]
        self.final_norm = layer_norm("encoder_norm") if shape.norm == "pre" else keras.layers.Identity()

    def call(self, states: Tensor, visible: Tensor, training: bool = False) -> Tensor:
        """states: [batch, source, width]; visible: the padding mask. Returns the shape of states."""
        for layer in self.stack:
            states = layer(states, visible, training=training)
        return self.final_norm(states)
