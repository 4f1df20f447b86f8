"""The two ways in which a network is given a fuzzy match."""

from typing import Any, NamedTuple

import tensorflow as tf

from model.search.beam import Network
from model.tokens import PAD, START
from serving.savedmodel.token_rows import ended, with_match

# The bonus rises from 0 at this similarity to its largest at 1. The dev set and Django's catalogues chose both.
NO_BONUS_BELOW = 0.5
LARGEST_BONUS = 5.0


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


class ReadingNetwork:
    """A network that has learnt to read a match after its source. match: as a `Guide` has it."""

    def __init__(self, network: Network, match: tf.Tensor) -> None:
        self._network, self._match, self.vocabulary_size = network, match, network.vocabulary_size

    def begin(self, source: tf.Tensor, beam: tf.Tensor) -> Any:
        return self._network.begin(with_match(source, self._match), beam)

    def extend(self, tokens: tf.Tensor, position: tf.Tensor, memory: Any) -> tuple[tf.Tensor, Any]:
        return self._network.extend(tokens, position, memory)

    def follow(self, parents: tf.Tensor, memory: Any) -> Any:
        return self._network.follow(parents, memory)


class GuidedNetwork:
    """A network that cannot read a match, such as a pretrained one as it came, with logits that favour the match.

    After any piece of the match, the piece that comes next in it gets a bonus. The search then leaves the match only
    where the model is sure that it must, and can take it up again afterwards.

    columns: int32 [vocabulary], the index of each id's logit, if the logits cover only a part of the vocabulary.
    """

    def __init__(self, network: Network, guide: Guide, columns: tf.Tensor | None = None) -> None:
        self._network, self._guide, self._columns = network, guide, columns
        self.vocabulary_size = network.vocabulary_size

    def begin(self, source: tf.Tensor, beam: tf.Tensor) -> _Memory:
        match, similarities = self._guide
        cache = self._network.begin(source, beam)
        tokens, before = ended(match)[:, None], tf.pad(match, [(0, 0), (1, 0)], constant_values=START)[:, None]
        columns = tokens if self._columns is None else tf.gather(self._columns, tokens)
        bonuses = LARGEST_BONUS * tf.nn.relu(similarities - NO_BONUS_BELOW) / (1 - NO_BONUS_BELOW)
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
