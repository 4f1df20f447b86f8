"""The Transformer as it is served: the same function as `model.transformer`, with fused weights for speed.

On a small batch each op's overhead counts as much as its arithmetic, so this has as few as it can.
"""

import copy
from typing import NamedTuple, Self

import numpy as np
import tensorflow as tf

from model.architecture import Architecture
from model.layers.dot_product_attention import HIDDEN
from model.layers.multi_head_attention import KeysAndValues
from model.search.beam import BLOCK
from model.tokens import PAD, UNKNOWN
from model.weights import EMBEDDINGS, Weights
from serving.savedmodel.fused_weights import Affine, as_one, fuse_weights, partition_by_heads, position_table
from serving.text import strings


class DecoderCache(NamedTuple):
    """The key-value cache of a search.

    A sentence's beams share one past, in which a mask lets each see only its own ancestors, so it is never reordered.
    """

    source: list[KeysAndValues]  # One for each head partition of each layer.
    source_mask: tf.Tensor  # [batch, 1, 1, source], 0 or HIDDEN
    past: list[KeysAndValues]  # Of length steps * beam.
    past_mask: tf.Tensor  # [batch, beam, steps * beam]
    own_mask: tf.Tensor  # [batch, beam, beam]: each beam sees its own latest step


def mask_of(visible: tf.Tensor) -> tf.Tensor:
    """Turns a boolean mask into one that is added to the attention scores."""
    return tf.where(visible, 0.0, HIDDEN)


class ServedNetwork:
    """The Transformer on fused weights, in plain TensorFlow ops.

    States are [batch * length, width]. Masks are added to attention scores [batch, heads, queries, keys].

    common: the pieces that are on every shortlist. If they are given, the output layer is stored for `narrowed`.
    head_partitions: each sublayer is split into this many parts, by heads or inner units, to run on a core each.
    """

    def __init__(
        self,
        weights: Weights,
        shape: Architecture,
        longest: int,
        common: np.ndarray | None = None,
        head_partitions: int = 1,
    ) -> None:
        self._shape, self.head_partitions = shape, head_partitions
        self._head_count, self._depth = shape.heads // head_partitions, shape.width // shape.heads
        maps = fuse_weights(weights, shape, BLOCK)
        self.vocabulary_size, by_piece = len(maps["logits"].bias), Affine(maps["logits"].kernel.T, maps["logits"].bias)
        maps = partition_by_heads(maps, shape, head_partitions)
        if common is not None:
            others = np.setdiff1d(np.arange(len(weights[EMBEDDINGS])), common)
            maps |= {"logits": [by_piece], "rest": as_one(by_piece, others)}
        positions = position_table(weights, longest, shape.width)
        # As a constant it would be copied into each signature, and slow every load.
        maps["positions"] = positions - positions.mean(axis=1, keepdims=True) if shape.norm == "pre" else positions
        self._maps = tf.nest.map_structure(tf.Variable, maps)
        self.variables = tf.nest.flatten(self._maps)
        self.named: dict[str, tf.Variable] = {}  # Fused weights cannot be read back, so none needs a name.

    def read_once(self) -> Self:
        """Returns a copy with tensors in place of its variables, so that a loop does not read them at each step."""
        network = copy.copy(self)
        network._maps = tf.nest.map_structure(tf.convert_to_tensor, self._maps)
        return network

    def narrowed(self, pieces: tf.Tensor) -> Self:
        """Returns a copy with logits for only these pieces, int32 [count], which begin with the specials.

        UNKNOWN, which is never written, stands for all the others, so that probabilities stay much as they were.
        """
        network, (whole,) = copy.copy(self), self._maps["logits"]
        network._maps, network.vocabulary_size = self._maps | {"logits": []}, tf.size(pieces)
        rest = network._maps.pop("rest")
        for partition, ids in enumerate(tf.split(pieces, self.head_partitions)):
            kernel, bias = (tf.gather(table, ids) for table in whole)
            if partition == 0:
                kernel = tf.tensor_scatter_nd_update(kernel, [[UNKNOWN]], rest.kernel)
                bias = tf.tensor_scatter_nd_update(bias, [[UNKNOWN]], rest.bias)
            network._maps["logits"].append(Affine(tf.transpose(kernel), bias))
        return network

    def begin(self, source: tf.Tensor, beam: tf.Tensor) -> DecoderCache:
        (batch, length), mask = tf.unstack(tf.shape(source)), mask_of(source != PAD)[:, None, None]
        attended, _ = self.encode(source, tf.range(length), mask)
        nothing = tf.zeros((batch, self._head_count, 0, self._depth))
        past = [KeysAndValues(nothing, nothing)] * len(attended)
        own_mask = tf.broadcast_to(mask_of(tf.range(beam) == tf.range(beam)[:, None]), (batch, beam, beam))
        return DecoderCache(attended, mask, past, tf.zeros((batch, beam, 0)), own_mask)

    def extend(self, tokens: tf.Tensor, position: tf.Tensor, memory: DecoderCache) -> tuple[tf.Tensor, DecoderCache]:
        mask = tf.concat([memory.past_mask, memory.own_mask], 2)
        states, past, _ = self.decode(
            tokens, position, tf.expand_dims(mask, 1), memory.source, memory.source_mask, memory.past
        )
        return self.logits(states, tf.shape(tokens)), memory._replace(past=past, past_mask=mask)

    def follow(self, parents: tf.Tensor, memory: DecoderCache) -> DecoderCache:
        return memory._replace(past_mask=tf.gather(memory.past_mask, parents, batch_dims=1))

    def encode(
        self, tokens: tf.Tensor, positions: tf.Tensor, mask: tf.Tensor
    ) -> tuple[list[KeysAndValues], list[tf.Tensor]]:
        """tokens: int32 [batch, source]. Returns what the decoder reads, and each layer's attention weights."""
        size, maps, is_real = tf.shape(tokens), [], tf.reshape(tokens != PAD, (-1,))
        # Only attention sees padding, as copies of a real token, so that no product is spent on it.
        real = strings.indices_where(is_real | (tf.range(tf.size(is_real)) == 0))
        padded = tf.searchsorted(real, tf.range(tf.size(is_real)), side="right") - 1
        states = tf.gather(self._embed(tokens, positions), real)
        for layer in range(self._shape.encoder_layers):
            found = []
            for projected in self._read(f"encoder_{layer}_self", states):
                queries, *attended = self._heads(tf.gather(projected, padded), size, 3)
                found.append(self._attend(queries, KeysAndValues(*attended), mask))
            states = self._write(f"encoder_{layer}_self", states, [tf.gather(heads, real) for heads, _ in found])
            states = self._feed_forward(f"encoder_{layer}_feed_forward", states)
            maps.append(tf.concat([weights for _, weights in found], 1))
        layers = range(self._shape.decoder_layers)
        head_partitions = [
            self._heads(tf.gather(projected, padded), size, 2 * len(layers))
            for projected in self._read("source", states)
        ]
        return [KeysAndValues(*heads[2 * layer : 2 * layer + 2]) for layer in layers for heads in head_partitions], maps

    def decode(
        self,
        tokens: tf.Tensor,
        positions: tf.Tensor,
        mask: tf.Tensor,
        source: list[KeysAndValues],
        source_mask: tf.Tensor,
        past: list[KeysAndValues] | None = None,
    ) -> tuple[tf.Tensor, list[KeysAndValues], list[tuple[tf.Tensor, tf.Tensor]]]:
        """tokens: int32 [batch, queries]. Returns states, the longer past, and each layer's self and cross weights."""
        states, size, maps, sources = self._embed(tokens, positions), tf.shape(tokens), [], iter(source)
        extended: list[KeysAndValues] = []
        for layer in range(self._shape.decoder_layers):
            own, cross = [], []
            for projected in self._read(f"decoder_{layer}_self", states):
                queries, *attended = self._heads(projected, size, 3)
                if past:
                    attended = [tf.concat(halves, 2) for halves in zip(past[len(extended)], attended, strict=True)]
                extended.append(KeysAndValues(*attended))
                own.append(self._attend(queries, extended[-1], mask))
            states = self._write(f"decoder_{layer}_self", states, [heads for heads, _ in own])
            for projected in self._read(f"decoder_{layer}_cross", states):
                cross.append(self._attend(self._heads(projected, size, 1)[0], next(sources), source_mask))
            states = self._write(f"decoder_{layer}_cross", states, [heads for heads, _ in cross])
            states = self._feed_forward(f"decoder_{layer}_feed_forward", states)
            maps.append(
                (tf.concat([weights for _, weights in own], 1), tf.concat([weights for _, weights in cross], 1))
            )
        return states, extended, maps

    def logits(self, states: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
        """size: [batch, queries]. Returns [batch, queries, vocabulary]."""
        logits = tf.concat(self._read("logits", states, transposed="rest" in self._maps), 1)
        return tf.reshape(logits, tf.concat([size, [self.vocabulary_size]], 0))

    def _embed(self, tokens: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        states = tf.gather(self._maps["embedding"], tokens) + tf.gather(self._maps["positions"], positions)
        return tf.reshape(states, (-1, self._shape.width))

    def _heads(self, projected: tf.Tensor, size: tf.Tensor, parts: int) -> list[tf.Tensor]:
        """Returns `parts` tensors [batch, a partition's heads, length, depth]."""
        projected = tf.reshape(projected, tf.concat([size, [parts * self._head_count, self._depth]], 0))
        projected = tf.transpose(projected, (0, 2, 1, 3))
        return tf.split(projected, parts, axis=1) if parts > 1 else [projected]

    def _attend(self, queries: tf.Tensor, attended: KeysAndValues, mask: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        weights = tf.nn.softmax(tf.matmul(queries, attended.keys, transpose_b=True) + mask)
        heads = tf.transpose(tf.matmul(weights, attended.values), (0, 2, 1, 3))
        return tf.reshape(heads, (-1, self._head_count * self._depth)), weights

    def _feed_forward(self, name: str, states: tf.Tensor) -> tf.Tensor:
        return self._write(name, states, [tf.nn.relu(inner) for inner in self._read(name, states)])

    def _read(self, name: str, states: tf.Tensor, transposed: bool = False) -> list[tf.Tensor]:
        """Applies a sub-layer's input map to the states, and returns the product for each head partition."""
        states = _unit(states) if self._shape.norm == "pre" else states
        return [
            tf.nn.bias_add(tf.matmul(states, kernel, transpose_b=transposed), bias) for kernel, bias in self._maps[name]
        ]

    def _write(self, name: str, states: tf.Tensor, updates: list[tf.Tensor]) -> tf.Tensor:
        """Applies a sub-layer's output map to each head partition's update, and adds the results to the states."""
        kernels, bias = self._maps[f"{name}_output"]
        first, *others = map(tf.matmul, updates, kernels)
        states += sum(others, tf.nn.bias_add(first, bias))  # Not AddN, whose order and rounding vary from run to run.
        if self._shape.norm == "pre":
            return states
        gain, bias = self._maps[f"{name}_norm"]
        return _unit(states - tf.reduce_mean(states, 1, keepdims=True)) * gain + bias


def _unit(states: tf.Tensor) -> tf.Tensor:
    return states / tf.math.reduce_euclidean_norm(states, 1, keepdims=True)
