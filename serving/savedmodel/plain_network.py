"""The served Transformer on its weights as they are, for every architecture that transloom can import.

A pretrained model is large, so fusing would gain little, and its version would have to hold the weights twice.
"""

from typing import Any

import tensorflow as tf

from model.architecture import Architecture
from model.layers.multi_head_attention import KeysAndValues
from model.layers.relative_positions import buckets_by_offset
from model.weights import EMBEDDINGS, OUTPUT_BIAS, OUTPUT_TABLE, Weights
from serving.savedmodel.fused_weights import position_table
from serving.savedmodel.network import ServedNetwork
from serving.version import TRANSPOSED

_ACTIVATIONS = {
    "relu": tf.nn.relu,
    "swish": lambda x: x * tf.sigmoid(x),
    "gelu": tf.nn.gelu,
    "gelu_tanh": lambda x: tf.nn.gelu(x, True),
}


class PlainNetwork(ServedNetwork):
    """A `ServedNetwork` with one variable for each weight. `named` has them under their names in the model."""

    def __init__(self, weights: Weights, shape: Architecture, longest: int) -> None:
        self._shape, self.head_partitions, self._head_count, self._depth = shape, 1, shape.heads, shape.depth
        self.vocabulary_size = len(weights[EMBEDDINGS])
        # A product that transposes the output table at each step would take longer than all the rest of the step.
        table = EMBEDDINGS if shape.tied_output else OUTPUT_TABLE
        self._output_table = table + TRANSPOSED
        stored = {name: array for name, array in weights.items() if name != table} | {
            self._output_table: weights[table].T
        }
        # In one order, so that equal weights give equal files, which versions can share.
        self.named = {name: tf.Variable(stored[name]) for name in sorted(stored)}
        self.variables = (
            [] if shape.positions == "relative" else [tf.Variable(position_table(weights, longest, shape.width))]
        )
        self._maps = self.named | {"positions": self.variables}

    def encode(self, tokens: tf.Tensor, positions: tf.Tensor, mask: tf.Tensor) -> Any:
        return super().encode(tokens, positions, self._with_bias("encoder", mask, positions, positions))

    def decode(
        self,
        tokens: tf.Tensor,
        positions: tf.Tensor,
        mask: tf.Tensor,
        source: list[KeysAndValues],
        source_mask: tf.Tensor,
        past: list[KeysAndValues] | None = None,
    ) -> Any:
        # In a search all the queries are at one position, and the past has a key for each beam of each step.
        keys = tf.range(tf.shape(mask)[-1]) // tf.shape(tokens)[1] if past else positions
        mask = self._with_bias("decoder", mask, positions[None] if past else positions, keys)
        return super().decode(tokens, positions, mask, source, source_mask, past)

    def logits(self, states: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
        logits = tf.matmul(self._entering("decoder", states), self._maps[self._output_table])
        logits = tf.nn.bias_add(logits, self._maps[OUTPUT_BIAS]) if self._shape.output_bias else logits
        return tf.reshape(logits, tf.concat([size, [self.vocabulary_size]], 0))

    def _with_bias(self, side: str, mask: tf.Tensor, queries: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        """Adds the bias of relative positions to the mask. queries, keys: positions, [length] or [batch, length]."""
        if self._shape.positions != "relative":
            return mask
        distance = self._shape.relative_distance
        offsets = tf.clip_by_value(keys[..., None, :] - queries[..., None], -distance, distance)
        bias = tf.gather(
            self._maps[f"{side}_positions/table"], tf.gather(buckets_by_offset(self._shape, side), offsets + distance)
        )
        return mask + tf.transpose(bias, (0, 3, 1, 2) if offsets.shape.rank == 3 else (2, 0, 1))

    def _embed(self, tokens: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        if self._shape.tied_output:
            states = tf.transpose(tf.gather(self._maps[self._output_table], tokens, axis=1), (1, 2, 0))
        else:
            states = tf.gather(self._maps[EMBEDDINGS], tokens)
        states *= self._shape.width**0.5
        for table in self._maps["positions"]:
            states += tf.gather(table, positions)
        return tf.reshape(states, (-1, self._shape.width))

    def _feed_forward(self, name: str, states: tf.Tensor) -> tf.Tensor:
        inputs = self._entering(name, states)
        inner = _ACTIVATIONS[self._shape.activation](self._linear(f"{name}_inner", inputs))
        return self._write(name, states, [inner * self._linear(f"{name}_gate", inputs) if self._shape.gated else inner])

    def _read(self, name: str, states: tf.Tensor, transposed: bool = False) -> list[tf.Tensor]:
        inputs = self._entering("encoder" if name == "source" else name, states)

        def keys_and_values(attention: str) -> list[tf.Tensor]:
            return [self._linear(f"{attention}_{part}", inputs) for part in ("key", "value")]

        if name == "source":
            layers = range(self._shape.decoder_layers)
            return [tf.concat([part for layer in layers for part in keys_and_values(f"decoder_{layer}_cross")], 1)]
        queries = self._linear(f"{name}_query", inputs) * self._depth**-0.5
        return [queries if name.endswith("cross") else tf.concat([queries, *keys_and_values(name)], 1)]

    def _write(self, name: str, states: tf.Tensor, updates: list[tf.Tensor]) -> tf.Tensor:
        states += self._linear(f"{name}_output", updates[0])
        return states if self._shape.norm == "pre" else self._norm(name, states)

    def _entering(self, name: str, states: tf.Tensor) -> tf.Tensor:
        return self._norm(name, states) if self._shape.norm == "pre" else states

    def _norm(self, name: str, states: tf.Tensor) -> tf.Tensor:
        states = states if self._shape.rms_norm else states - tf.reduce_mean(states, 1, keepdims=True)
        scale = tf.math.rsqrt(tf.reduce_mean(tf.square(states), 1, keepdims=True) + self._shape.norm_epsilon)
        states = states * scale * self._maps[f"{name}_norm/gamma"]
        return states if self._shape.rms_norm else states + self._maps[f"{name}_norm/beta"]

    def _linear(self, name: str, states: tf.Tensor) -> tf.Tensor:
        product = tf.matmul(states, self._maps[f"{name}/kernel"])
        return tf.nn.bias_add(product, self._maps[f"{name}/bias"]) if self._shape.linear_bias else product
