"""Operations on lists of strings, in few graph ops. Ragged tensors would need many times as many."""

from typing import NamedTuple

import tensorflow as tf

_NEVER_IN_UTF8 = b"\xff"


class Parts(NamedTuple):
    """The parts that a batch of strings was split into, as one flat list."""

    text: tf.Tensor  # string [parts]
    owner: tf.Tensor  # int32 [parts]: the string that each came from
    rank: tf.Tensor  # int32 [parts]: its index among that string's parts


def split(text: tf.Tensor, separator: str | bytes) -> Parts:
    """Splits text, string [batch], at the separator. Empty parts are kept, so every string has at least one."""
    found = tf.raw_ops.StringSplitV2(input=text, sep=separator)
    return Parts(found.values, *tf.unstack(tf.cast(found.indices, tf.int32), 2, axis=1))


def ranked(text: tf.Tensor, owner: tf.Tensor) -> Parts:
    """Returns the parts with their ranks filled in. text: string [parts]; owner: int32 [parts], in ascending order."""
    return Parts(text, owner, tf.range(tf.size(owner)) - tf.searchsorted(owner, owner))


def around(text: tf.Tensor, pattern: str) -> Parts:
    """Splits text before and after each match of the pattern. The parts of odd rank are the matches."""
    marked = tf.strings.regex_replace(text, pattern, _NEVER_IN_UTF8 + rb"\0" + _NEVER_IN_UTF8)
    return split(marked, _NEVER_IN_UTF8)


def join(text: tf.Tensor, owner: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    return tf.strings.unsorted_segment_join(text, owner, count)


def has(text: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_full_match(text, f"(?s).*(?:{pattern}).*")


def indices_where(condition: tf.Tensor) -> tf.Tensor:
    """condition: bool [count]. Returns the int32 indices where it holds."""
    return tf.cast(tf.reshape(tf.where(condition), (-1,)), tf.int32)


def running_count(condition: tf.Tensor) -> tf.Tensor:
    """Returns, for each element, the number of earlier elements for which the condition holds."""
    return tf.cumsum(tf.cast(condition, tf.int32), exclusive=True)


def any_in_row(rows: tf.Tensor, batch: tf.Tensor) -> tf.Tensor:
    """Returns whether each row is among `rows`, int32 [count]. The result is bool [batch]."""
    return tf.math.unsorted_segment_sum(tf.ones_like(rows), rows, batch) > 0


def valid_utf8(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.unicode_transcode(text, "UTF-8", "UTF-8")


def hashed(text: tf.Tensor) -> tf.Tensor:
    """Returns an int64 for each string, which is the same in every release of TensorFlow."""
    return tf.strings.to_hash_bucket_fast(text, 2**63 - 1)
