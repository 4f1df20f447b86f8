"""The whole model (figure 1)."""

from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from model.architecture import Architecture
from model.layers.decoder import Decoder, PerLayer
from model.layers.dropout import Dropout
from model.layers.embedding import TiedEmbedding
from model.layers.encoder import Encoder
from model.layers.masks import causal_mask, padding_mask, places_in_sentence, sentence_mask, sentence_numbers
from model.layers.multi_head_attention import KeysAndValues
from model.layers.output import OutputLayer, OutputWeights
from model.layers.positions import LearnedPositions, SinusoidalPositions
from model.tensor import Tensor
from model.tokens import END, START


class EncodedSource(NamedTuple):
    """The encoded source, which every step of a search reads and none changes."""

    layers: PerLayer
    visible: Tensor  # bool [batch, 1, 1, source]


type Memory = tuple[EncodedSource, PerLayer]


class Transformer(keras.Model):
    """The encoder-decoder Transformer. It has its weights as soon as it is made. Sentences are padded at their end."""

    def __init__(self, shape: Architecture, vocabulary_size: int, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shape = shape
        self.vocabulary_size = vocabulary_size
        self.embedding = TiedEmbedding(vocabulary_size, shape.width, name="embedding")
        self.positions = (LearnedPositions if shape.positions == "learned" else SinusoidalPositions)(name="positions")
        self.dropout = Dropout(dropout)
        self.encoder = Encoder(shape, dropout)
        self.decoder = Decoder(shape, dropout)
        self.output_weights = OutputWeights(shape, vocabulary_size, name="logits")
        self.built = True
        # JAX would compile each op of a real pass, and TensorFlow takes longer to trace one than to run it.
        tokens = keras.KerasTensor((1, 2), "int32") if keras.backend.backend() == "jax" else np.ones((1, 2), "int32")
        self(tokens, tokens)

    @property
    def output_layer(self) -> OutputLayer:
        own = self.output_weights
        return OutputLayer(self.embedding.table if own.table is None else own.table, own.bias)

    def call(self, source: Tensor, prefix: Tensor, training: bool = False) -> Tensor:
        """Returns the logits of the token after each position of `prefix`.

        source: int [batch, source]; prefix: int [batch, target]. Returns [batch, target, vocabulary].
        """
        visible = padding_mask(source)
        encoded = self.encoder(self._embed(source, training), visible, training=training)
        states = self.decoder(self._embed(prefix, training), encoded, visible, training=training)
        return self.output_layer.logits(states)  # Last, since the first pass makes the embedding table.

    def decode_packed(self, source: Tensor, prefix: Tensor, training: bool) -> Tensor:
        """Returns the decoder's states [batch, target, width] for rows that may each hold several pairs.

        source: int [batch, source]; prefix: int [batch, target].
        """
        follows_end = ops.equal(ops.pad(source[:, :-1], [(0, 0), (1, 0)], constant_values=END), END)
        sources, targets = sentence_numbers(source, follows_end), sentence_numbers(prefix, ops.equal(prefix, START))
        in_source, in_target = sentence_mask(sources, sources), sentence_mask(targets, targets)
        encoded = self.encoder(self._embed(source, training, in_source), in_source, training=training)
        so_far = ops.logical_and(in_target, causal_mask(ops.shape(prefix)[1]))
        states = self._embed(prefix, training, in_target)
        return self.decoder(states, encoded, sentence_mask(targets, sources), training=training, visible=so_far)

    def encode(self, source: Tensor) -> EncodedSource:
        """Runs the encoder, and projects its output for each decoder layer. source: int [batch, source]."""
        visible = padding_mask(source)
        return EncodedSource(self.decoder.project(self.encoder(self._embed(source, False), visible)), visible)

    def empty_cache(self, rows: Tensor) -> PerLayer:
        """Returns the decoder's cache before its first step, for batch * beam rows."""
        empty = ops.zeros((rows, self.shape.heads, 0, self.shape.depth), self.compute_dtype)
        return tuple(KeysAndValues(empty, empty) for _ in self.decoder.stack)

    def step(
        self, tokens: Tensor, position: Tensor, cache: PerLayer, source: EncodedSource, visible: Tensor | None = None
    ) -> tuple[Tensor, PerLayer]:
        """Decodes one position, and returns logits [batch, beam, vocabulary] and the longer cache.

        tokens: int [batch, beam], all at `position`; visible: a mask of the longer cache, if not all of it is visible.
        """
        states = self._with_positions(self.embedding(tokens), ops.reshape(position, (1,)))
        states, cache = self.decoder.step(states, cache, source.layers, source.visible, visible)
        return self.output_layer.logits(states), cache

    def begin(self, source: Tensor, beam: Tensor) -> Memory:
        """With `extend` and `follow`, this makes the model a `search.Network`."""
        return self.encode(source), self.empty_cache(ops.shape(source)[0] * beam)

    def extend(self, tokens: Tensor, position: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        source, cache = memory
        logits, cache = self.step(tokens, position, cache, source)
        return logits, (source, cache)

    def follow(self, parents: Tensor, memory: Memory) -> Memory:
        (source, cache), (batch, beam) = memory, ops.shape(parents)
        rows = ops.reshape(ops.arange(batch, dtype="int32")[:, None] * beam + parents, (-1,))
        return source, keras.tree.map_structure(lambda past: ops.take(past, rows, axis=0), cache)

    def _embed(self, tokens: Tensor, training: bool, packed: Tensor | None = None) -> Tensor:
        """Embeds the tokens and adds their positions.

        packed: the sentence mask, if a row may hold several sentences.
        """
        positions = ops.arange(ops.shape(tokens)[1], dtype="int32") if packed is None else places_in_sentence(packed)
        return self.dropout(self._with_positions(self.embedding(tokens), positions), training=training)

    def _with_positions(self, embeddings: Tensor, positions: Tensor) -> Tensor:
        """Relative positions are not added here, but to the attention scores."""
        return embeddings if self.shape.positions == "relative" else self.positions(embeddings, positions)
