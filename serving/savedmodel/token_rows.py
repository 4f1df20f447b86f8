"""Rows of token ids inside the graph: ending them, numbering their spans, and packing them into strings."""

import tensorflow as tf

from model.tokens import END, FIRST_RESERVED, MATCH_FOLLOWS, PAD, is_span
from serving.stage_names import PACKING_OFFSET


def ended(tokens: tf.Tensor) -> tf.Tensor:
    """Appends END to each row. tokens: int32 [batch, length], padded. Returns [batch, length + 1]."""
    is_first_padding = tf.pad(tokens, [(0, 0), (1, 0)], constant_values=END) != PAD
    tokens = tf.pad(tokens, [(0, 0), (0, 1)])
    return tf.where(is_first_padding & (tokens == PAD), END, tokens)


def numbered(marked: tf.Tensor) -> tf.Tensor:
    """Gives each span its own reserved piece, and each sentence its END. marked: int32 [sentences, length], padded."""
    numbers = tf.cumsum(tf.cast(is_span(marked), tf.int32), axis=1, exclusive=True)
    return ended(tf.where(is_span(marked), FIRST_RESERVED + numbers, marked))


def with_match(source: tf.Tensor, match: tf.Tensor) -> tf.Tensor:
    """Puts each sentence's fuzzy match, if it has one, before its END. Both are int32 [batch, length], padded."""
    separator = tf.where(tf.reduce_any(match != PAD, 1, keepdims=True), MATCH_FOLLOWS, PAD)
    joined = without_gaps(tf.concat([tf.where(source == END, PAD, source), separator, match], 1))
    longest = tf.reduce_max(tf.reduce_sum(tf.cast(joined != PAD, tf.int32), 1))
    return ended(joined[:, : tf.maximum(longest, 0)])


def without_gaps(tokens: tf.Tensor) -> tf.Tensor:
    """Moves the padding of each row to its end. tokens: int32 [batch, length]."""
    is_real = tokens != PAD
    places = tf.cast(tf.where(is_real), tf.int32)
    columns = tf.gather_nd(tf.cumsum(tf.cast(is_real, tf.int32), 1, exclusive=True), places)
    return tf.scatter_nd(tf.stack([places[:, 0], columns], 1), tf.gather_nd(tokens, places), tf.shape(tokens))


def pack(tokens: tf.Tensor) -> tf.Tensor:
    """Packs each row of tokens into a string, a character for each token, so that a long sentence pads no other.

    tokens: int32 [sentences, width, length], padded. Returns string [sentences, width].
    """
    is_real = tokens != PAD
    ends = tf.cumsum(tf.reshape(tf.reduce_sum(tf.cast(is_real, tf.int64), 2), (-1,)))
    characters = tf.gather_nd(tokens, tf.where(is_real)) + PACKING_OFFSET
    packed = tf.raw_ops.UnicodeEncode(
        input_values=characters, input_splits=tf.pad(ends, [(1, 0)]), output_encoding="UTF-8"
    )
    return tf.reshape(packed, tf.shape(tokens)[:2])


def pack_rows(tokens: tf.RaggedTensor) -> tf.Tensor:
    """Does `pack` for int32 [count, None]. Returns string [count]."""
    return tf.strings.unicode_encode(tokens + PACKING_OFFSET, "UTF-8")


def unpack(packed: tf.Tensor) -> tf.RaggedTensor:
    """Reverses `pack`. packed: string [count]. Returns int32 [count, None]."""
    return tf.strings.unicode_decode(packed, "UTF-8") - PACKING_OFFSET
