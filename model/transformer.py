"""The whole model (figure 1)."""

from dataclasses import asdict
from typing import Any, NamedTuple, Self

import keras
import numpy as np
from keras import ops

from model.batching import Batch
from model.layers.decoder import Decoder, PerLayer
from model.layers.dropout import Dropout
from model.layers.embedding import TiedEmbedding
from model.layers.encoder import Encoder
from model.layers.masks import causal_mask, padding_mask, places_in_sentence, sentence_mask, sentence_numbers
from model.layers.multi_head_attention import KeysAndValues
from model.layers.positions import LearnedPositions, SinusoidalPositions
from model.loss import disagreement, smoothed_cross_entropy
from model.settings import Shape
from model.tensor import Tensor
from model.tokens import END, START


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
        self.positions = (LearnedPositions if shape.positions == "learned" else SinusoidalPositions)(name="positions")
        self.dropout = Dropout(dropout)
        self.encoder = Encoder(shape, dropout)
        self.decoder = Decoder(shape, dropout)
        self.built = True
        # JAX would compile each op of a real pass, and TensorFlow takes longer to trace one than to run it.
        tokens = keras.KerasTensor((1, 2), "int32") if keras.backend.backend() == "jax" else np.ones((1, 2), "int32")
        self(tokens, tokens)

    def call(self, source: Tensor, prefix: Tensor, training: bool = False) -> Tensor:
        """The logits of the token after each position of `prefix`.

        source: int [batch, source]; prefix: int [batch, target]. Returns [batch, target, vocabulary].
        """
        return self.embedding.logits(self._decode(source, prefix, training))

    def batch_loss(self, batch: Batch, smoothing: float = 0.0, training: bool = False, rdrop: float = 0.0) -> Tensor:
        """Per target token. A row may hold several pairs. rdrop: R-Drop's weight, for which each row is run twice."""
        source, prefix, labels = (ops.repeat(ids, 2, axis=0) if rdrop else ids for ids in batch)
        states = self._decode_packed(source, prefix, training)
        loss = smoothed_cross_entropy(states, self.embedding, labels, smoothing)
        if rdrop:
            twins = ops.unstack(ops.reshape(states, (-1, 2, ops.shape(states)[1], self.shape.width)), 2, axis=1)
            # The paper adds half the weight of this to the sum of both losses, and ours is their mean.
            loss += rdrop / 4 * disagreement(twins[0], twins[1], self.embedding, batch.labels)
        return loss

    def encode(self, source: Tensor) -> EncodedSource:
        """source: int [batch, source]."""
        visible = padding_mask(source)
        return EncodedSource(self.decoder.project(self.encoder(self._embed(source, False), visible)), visible)

    def empty_cache(self, rows: Tensor) -> PerLayer:
        """The decoder's past before its first step, for batch * beam rows."""
        empty = ops.zeros((rows, self.shape.heads, 0, self.shape.width // self.shape.heads), self.compute_dtype)
        return tuple(KeysAndValues(empty, empty) for _ in self.decoder.stack)

    def step(
        self, tokens: Tensor, position: Tensor, cache: PerLayer, source: EncodedSource, visible: Tensor | None = None
    ) -> tuple[Tensor, PerLayer]:
        """tokens: int [batch, beam], all at `position`; visible: a mask of the longer cache, if not all of it.

        Returns logits [batch, beam, vocabulary] and the longer cache.
        """
        states = self.positions(self.embedding(tokens), ops.reshape(position, (1,)))
        states, cache = self.decoder.step(states, cache, source.layers, source.visible, visible)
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

    def _decode_packed(self, source: Tensor, prefix: Tensor, training: bool) -> Tensor:
        follows_end = ops.equal(ops.pad(source[:, :-1], [(0, 0), (1, 0)], constant_values=END), END)
        sources, targets = sentence_numbers(source, follows_end), sentence_numbers(prefix, ops.equal(prefix, START))
        in_source, in_target = sentence_mask(sources, sources), sentence_mask(targets, targets)
        encoded = self.encoder(self._embed(source, training, in_source), in_source, training=training)
        so_far = ops.logical_and(in_target, causal_mask(ops.shape(prefix)[1]))
        states = self._embed(prefix, training, in_target)
        return self.decoder(states, encoded, sentence_mask(targets, sources), training=training, visible=so_far)

    def _embed(self, tokens: Tensor, training: bool, packed: Tensor | None = None) -> Tensor:
        """packed: the sentence mask, if a row may hold several."""
        positions = ops.arange(ops.shape(tokens)[1], dtype="int32") if packed is None else places_in_sentence(packed)
        return self.dropout(self.positions(self.embedding(tokens), positions), training=training)

    def get_config(self) -> dict[str, Any]:
        return {"shape": asdict(self.shape), "vocabulary_size": self.vocabulary_size, "dropout": self.dropout.rate}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "shape": Shape(**config["shape"])})
