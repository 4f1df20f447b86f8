"""Lets a very close fuzzy match compete with the model's own output, piece by piece.

After any piece of the match, the piece that comes next in the match gets a bonus on its logit. The search then leaves
the match only where the model is sure that it must, and can take it up again afterwards.
"""

from typing import Any, NamedTuple

import tensorflow as tf

from model.search.beam import Network
from model.tokens import PAD, START
from serving.savedmodel.token_rows import ended, with_match

# The bonus rises from 0 at this similarity to its largest at 1. docs/benchmarks.md says how these were chosen.
NO_BONUS_BELOW = 0.5
LARGEST_BONUS = 1.5
LARGEST_BONUS_IF_UNREAD = 5.0  # A network that cannot read the match has no other way to follow it.


class Guide(NamedTuple):
    """The match of each sentence of a batch."""

    tokens: tf.Tensor  # int32 [batch, length], padded, as the network takes and writes them
    similarities: tf.Tensor  # float32 [batch]


class _Memory(NamedTuple):
    """The last axis has a place for each token of the match, and for its END."""

    cache: Any
    before: tf.Tensor  # int32 [batch, 1, places]: the token before each
    columns: tf.Tensor  # int32 [batch, 1, places]: where the logit of each is
    bonuses: tf.Tensor  # float32 [batch, 1, places], 0 for padding


class GuidedNetwork:
    """A network whose logits favour a match.

    is_read: whether the network has learnt to read a match beside the source.
    columns: int32 [vocabulary], the index of each id's logit, if the logits cover only a part of the vocabulary.
    """

    def __init__(self, network: Network, guide: Guide, is_read: bool, columns: tf.Tensor | None = None) -> None:
        self._network, self._guide, self._is_read, self._columns = network, guide, is_read, columns
        self.vocabulary_size = network.vocabulary_size

    def begin(self, source: tf.Tensor, beam: tf.Tensor) -> _Memory:
        match, similarities = self._guide
        cache = self._network.begin(with_match(source, match) if self._is_read else source, beam)
        tokens, before = ended(match)[:, None], tf.pad(match, [(0, 0), (1, 0)], constant_values=START)[:, None]
        columns = tokens if self._columns is None else tf.gather(self._columns, tokens)
        largest = LARGEST_BONUS if self._is_read else LARGEST_BONUS_IF_UNREAD
        bonuses = largest * tf.nn.relu(similarities - NO_BONUS_BELOW) / (1 - NO_BONUS_BELOW)
        return _Memory(cache, before, columns, tf.where(tokens != PAD, bonuses[:, None, None], 0.0))

    def extend(self, tokens: tf.Tensor, position: tf.Tensor, memory: _Memory) -> tuple[tf.Tensor, _Memory]:
        logits, cache = self._network.extend(tokens, position, memory.cache)
        bonuses = tf.where(tf.expand_dims(tokens, 2) == memory.before, memory.bonuses, 0.0)
        flat, shape = tf.reshape(logits, (-1,)), tf.shape(logits)
        rows = tf.reshape(tf.range(0, tf.size(flat), shape[2]), (shape[0], shape[1], 1))
        indices = tf.expand_dims(rows + memory.columns, 3)
        # Not a sum, or a pair of pieces that the match has twice would get two bonuses.
        flat = tf.tensor_scatter_nd_max(flat, indices, tf.gather_nd(flat, indices) + bonuses)
        return tf.reshape(flat, shape), memory._replace(cache=cache)

    def follow(self, parents: tf.Tensor, memory: _Memory) -> _Memory:
        return memory._replace(cache=self._network.follow(parents, memory.cache))
