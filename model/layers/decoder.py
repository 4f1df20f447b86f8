"""The decoder stack (section 3.1): over a whole target for training, or a token at a time for search."""

from typing import Any

from keras import ops

from model.architecture import Architecture
from model.layers.composite import Composite
from model.layers.feed_forward import FeedForward
from model.layers.masks import causal_mask
from model.layers.multi_head_attention import KeysAndValues, MultiHeadAttention
from model.layers.relative_positions import RelativePositions
from model.layers.residual import Residual, final_norm
from model.tensor import Tensor

type PerLayer = tuple[KeysAndValues, ...]


class DecoderLayer(Composite):
    """One decoder layer: masked self-attention, attention to the source, and a feed-forward network."""

    def __init__(self, shape: Architecture, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.self_attention = MultiHeadAttention(shape, f"{self.name}_self")
        self.around_self_attention = Residual(shape, dropout, f"{self.name}_self")
        self.cross_attention = MultiHeadAttention(shape, f"{self.name}_cross")
        self.around_cross_attention = Residual(shape, dropout, f"{self.name}_cross")
        self.feed_forward = FeedForward(shape, f"{self.name}_feed_forward")
        self.around_feed_forward = Residual(shape, dropout, f"{self.name}_feed_forward")

    def call(
        self,
        states: Tensor,
        source: KeysAndValues,
        source_visible: Tensor,
        training: bool = False,
        visible: Tensor | None = None,
    ) -> Tensor:
        """states: [batch, target, width]; source_visible: a mask; visible: the target's mask, if not the causal one.

        Returns the shape of states.
        """
        inputs = self.around_self_attention.enter(states)
        visible = causal_mask(ops.shape(states)[1]) if visible is None else visible
        update = self.self_attention(inputs, self.self_attention.project(inputs), visible)
        states = self.around_self_attention(states, update, training=training)
        return self._read_source(states, source, source_visible, training)

    def step(
        self,
        states: Tensor,
        past: KeysAndValues,
        source: KeysAndValues,
        source_visible: Tensor,
        visible: Tensor | None = None,
    ) -> tuple[Tensor, KeysAndValues]:
        """Extends every beam by one position.

        states: [batch, beam, width]; past has batch * beam rows; visible: a mask of the longer past, if not all of it.
        Returns the shape of states, and the longer past.
        """
        inputs = ops.reshape(self.around_self_attention.enter(states), (-1, 1, states.shape[-1]))
        latest = self.self_attention.project(inputs)
        past = KeysAndValues(*(ops.concatenate(halves, axis=2) for halves in zip(past, latest, strict=True)))
        update = ops.reshape(self.self_attention(inputs, past, visible), ops.shape(states))
        # A sentence's beams are treated as its queries, so they share one copy of the source's keys.
        return self._read_source(self.around_self_attention(states, update), source, source_visible, False), past

    def _read_source(self, states: Tensor, source: KeysAndValues, visible: Tensor, training: bool) -> Tensor:
        update = self.cross_attention(self.around_cross_attention.enter(states), source, visible)
        states = self.around_cross_attention(states, update, training=training)
        update = self.feed_forward(self.around_feed_forward.enter(states))
        return self.around_feed_forward(states, update, training=training)


class Decoder(Composite):
    """The stack of decoder layers, with a final normalisation if the model is pre-norm."""

    def __init__(self, shape: Architecture, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stack = [DecoderLayer(shape, dropout, name=f"decoder_{index}") for index in range(shape.decoder_layers)]
        self.final_norm = final_norm(shape, "decoder_norm")
        self.relative = RelativePositions(shape, "decoder") if shape.positions == "relative" else None

    def project(self, encoded: Tensor) -> PerLayer:
        """Returns the keys and values for each layer's cross-attention. encoded: [batch, source, width]."""
        return tuple(layer.cross_attention.project(encoded) for layer in self.stack)

    def call(
        self,
        states: Tensor,
        encoded: Tensor,
        source_visible: Tensor,
        training: bool = False,
        visible: Tensor | None = None,
    ) -> Tensor:
        """states: [batch, target, width]; encoded: [batch, source, width]. Returns the shape of states."""
        if self.relative:
            length = ops.shape(states)[1]
            visible = self.relative.added_to(causal_mask(length) if visible is None else visible, length, length)
        for layer, source in zip(self.stack, self.project(encoded), strict=True):
            states = layer(states, source, source_visible, training=training, visible=visible)
        return self.final_norm(states)

    def step(
        self, states: Tensor, past: PerLayer, source: PerLayer, source_visible: Tensor, visible: Tensor | None = None
    ) -> tuple[Tensor, PerLayer]:
        """Runs `DecoderLayer.step` through the whole stack."""
        extended = []
        if self.relative:
            visible = self.relative.added_to(visible, 1, ops.shape(past[0].keys)[2] + 1)
        for layer, layer_past, layer_source in zip(self.stack, past, source, strict=True):
            states, layer_past = layer.step(states, layer_past, layer_source, source_visible, visible)
            extended.append(layer_past)
        return self.final_norm(states), tuple(extended)
