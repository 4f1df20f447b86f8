"""The whole model (figure 1)."""

from dataclasses import asdict
from typing import Any, NamedTuple, Self

import keras
import numpy as np
from keras import ops

from model.batching import Batch
from model.layers.decoder import Decoder, PerLayer
from model.layers.embedding import TiedEmbedding
from model.layers.encoder import Encoder
from model.layers.masks import padding_mask
from model.layers.multi_head_attention import KeysAndValues
from model.layers.positions import SinusoidalPositions
from model.loss import smoothed_cross_entropy
from model.settings import Shape
from model.tensor import Tensor


class EncodedSource(NamedTuple):
    """What every step of a search reads and none changes."""

    layers: PerLayer
    visible: Tensor  # bool [batch, 1, 1, source]


type Memory = tuple[EncodedSource, PerLayer]


@keras.saving.register_keras_serializable("transloom")
class Transformer(keras.Model):
    """Has its weights as soon as it is made. Sentences are padded at their end."""

    def __init__(self, shape: Shape, vocabulary_size: int, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shape = shape
        self.vocabulary_size = vocabulary_size
        self.embedding = TiedEmbedding(vocabulary_size, shape.width, name="embedding")
        self.positions = SinusoidalPositions()
        self.dropout = keras.layers.Dropout(dropout)
        self.encoder = Encoder(shape, dropout)
        self.decoder = Decoder(shape, dropout)
        self.built = True
        tokens = np.ones((1, 2), "int32")
        self(tokens, tokens)

    def call(self, source: Tensor, prefix: Tensor, training: bool = False) -> Tensor:
        """The logits of the token after each position of `prefix`.

        source: int [batch, source]; prefix: int [batch, target]. Returns [batch, target, vocabulary].
        """
        return self.embedding.logits(self._decode(source, prefix, training))

    def batch_loss(self, batch: Batch, smoothing: float = 0.0, training: bool = False) -> Tensor:
        states = self._decode(batch.source, batch.prefix, training)
        return smoothed_cross_entropy(states, self.embedding, batch.labels, smoothing)

    def encode(self, source: Tensor) -> EncodedSource:
        """source: int [batch, source]."""
        visible = padding_mask(source)
        return EncodedSource(self.decoder.project(self.encoder(self._embed(source, False), visible)), visible)

    def empty_cache(self, rows: Tensor) -> PerLayer:
        """The decoder's past before its first step, for batch * beam rows."""
        empty = ops.zeros((rows, self.shape.heads, 0, self.shape.width // self.shape.heads), self.compute_dtype)
        return tuple(KeysAndValues(empty, empty) for _ in self.decoder.stack)

    def step(self, tokens: Tensor, position: Tensor, cache: PerLayer, source: EncodedSource) -> tuple[Tensor, PerLayer]:
        """tokens: int [batch, beam], all at `position`. Returns logits [batch, beam, vocabulary] and the new cache."""
        states = self.positions(self.embedding(tokens), ops.reshape(position, (1,)))
        states, cache = self.decoder.step(states, cache, source.layers, source.visible)
        return self.embedding.logits(states), cache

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

    def _decode(self, source: Tensor, prefix: Tensor, training: bool) -> Tensor:
        visible = padding_mask(source)
        encoded = self.encoder(self._embed(source, training), visible, training=training)
        return self.decoder(self._embed(prefix, training), encoded, visible, training=training)

    def _embed(self, tokens: Tensor, training: bool) -> Tensor:
        states = self.positions(self.embedding(tokens), ops.arange(ops.shape(tokens)[1], dtype="int32"))
        return self.dropout(states, training=training)

    def get_config(self) -> dict[str, Any]:
        return {"shape": asdict(self.shape), "vocabulary_size": self.vocabulary_size, "dropout": self.dropout.rate}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "shape": Shape(**config["shape"])})
