"""The encoder stack (section 3.1)."""

from typing import Any

from keras import ops

from model.architecture import Architecture
from model.layers.composite import Composite
from model.layers.feed_forward import FeedForward
from model.layers.multi_head_attention import MultiHeadAttention
from model.layers.relative_positions import RelativePositions
from model.layers.residual import Residual, final_norm
from model.tensor import Tensor


class EncoderLayer(Composite):
    """One encoder layer: self-attention and a feed-forward network."""

    def __init__(self, shape: Architecture, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.attention = MultiHeadAttention(shape, f"{self.name}_self")
        self.around_attention = Residual(shape, dropout, f"{self.name}_self")
        self.feed_forward = FeedForward(shape, f"{self.name}_feed_forward")
        self.around_feed_forward = Residual(shape, dropout, f"{self.name}_feed_forward")

    def call(self, states: Tensor, visible: Tensor, training: bool = False) -> Tensor:
        """states: [batch, source, width]; visible: the padding mask. Returns the shape of states."""
        inputs = self.around_attention.enter(states)
        update = self.attention(inputs, self.attention.project(inputs), visible)
        states = self.around_attention(states, update, training=training)
        update = self.feed_forward(self.around_feed_forward.enter(states))
        return self.around_feed_forward(states, update, training=training)


class Encoder(Composite):
    """The stack of encoder layers, with a final normalisation if the model is pre-norm."""

    def __init__(self, shape: Architecture, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stack = [EncoderLayer(shape, dropout, name=f"encoder_{index}") for index in range(shape.encoder_layers)]
        self.final_norm = final_norm(shape, "encoder_norm")
        self.relative = RelativePositions(shape, "encoder") if shape.positions == "relative" else None

    def call(self, states: Tensor, visible: Tensor, training: bool = False) -> Tensor:
        """states: [batch, source, width]; visible: the padding mask. Returns the shape of states."""
        if self.relative:
            visible = self.relative.added_to(visible, ops.shape(states)[1], ops.shape(states)[1])
        for layer in self.stack:
            states = layer(states, visible, training=training)
        return self.final_norm(states)
