"""The served network, with an output layer of only the pieces on its sentences' shortlists."""

import tensorflow as tf

from model.search.beam import BLOCK
from model.search.bounds import ABSENT
from model.tokens import PAD
from serving.savedmodel.network import DecoderCache, ServedNetwork
from serving.text import strings

# The cache, with a mask [batch, 1, pieces] that is ABSENT for the pieces that are not on a sentence's shortlist.
type MaskedCache = tuple[DecoderCache, tf.Tensor]


class ShortlistedNetwork:
    """A network limited to a batch's shortlists.

    One product serves the whole batch, and each sentence is then masked to its own list.

    source: int32 [batch, source]. always, by_source_piece: as a `Shortlist` has them.
    """

    def __init__(
        self, network: ServedNetwork, source: tf.Tensor, always: tf.Tensor, by_source_piece: tf.Tensor
    ) -> None:
        batch, self.vocabulary_size = tf.shape(source)[0], network.vocabulary_size
        # Padding adds no candidates. Otherwise a sentence's list would depend on the longest one in its batch.
        brought = tf.reshape(tf.gather(by_source_piece, source) * tf.sign(source)[:, :, None], (batch, -1))
        lists = tf.concat([tf.tile(always[None], (batch, 1)), brought], 1)
        listed = tf.raw_ops.DenseBincount(
            input=lists, size=self.vocabulary_size, weights=tf.zeros((0,)), binary_output=True
        )
        is_listed = tf.reduce_max(listed, 0) > 0
        union = strings.indices_where(is_listed)
        self.columns = tf.where(is_listed, strings.running_count(is_listed), PAD)  # Of each id among the logits.
        padding = [(0, -tf.size(union) % BLOCK)]
        self.pieces = tf.pad(union, padding, constant_values=PAD)
        self._mask = (1 - tf.pad(tf.gather(listed, union, axis=1), [(0, 0), *padding]))[:, None] * ABSENT
        self._network = network.narrowed(self.pieces)

    def begin(self, source: tf.Tensor, beam: tf.Tensor) -> MaskedCache:
        return self._network.begin(source, beam), self._mask

    def extend(self, tokens: tf.Tensor, position: tf.Tensor, memory: MaskedCache) -> tuple[tf.Tensor, MaskedCache]:
        logits, longer = self._network.extend(tokens, position, memory[0])
        return logits + memory[1], (longer, memory[1])

    def follow(self, parents: tf.Tensor, memory: MaskedCache) -> MaskedCache:
        return self._network.follow(parents, memory[0]), memory[1]
