"""Lists of strings in lean ops. Ragged tensors do the same with many times as many."""

from typing import NamedTuple

import tensorflow as tf

_NEVER_IN_UTF8 = b"\xff"


class Parts(NamedTuple):
    text: tf.Tensor  # string [parts]
    owner: tf.Tensor  # int32 [parts]: the string that each came from
    rank: tf.Tensor  # int32 [parts]: its place among that string's parts


def split(text: tf.Tensor, separator: str | bytes) -> Parts:
    """text: string [batch]. Empty parts are kept, so every string has at least one."""
    found = tf.raw_ops.StringSplitV2(input=text, sep=separator)
    return Parts(found.values, *tf.unstack(tf.cast(found.indices, tf.int32), 2, axis=1))


def ranked(text: tf.Tensor, owner: tf.Tensor) -> Parts:
    """text: string [parts]; owner: int32 [parts], rising."""
    return Parts(text, owner, tf.range(tf.size(owner)) - tf.searchsorted(owner, owner))


def around(text: tf.Tensor, pattern: str) -> Parts:
    """The parts of odd rank are the matches."""
    marked = tf.strings.regex_replace(text, pattern, _NEVER_IN_UTF8 + rb"\0" + _NEVER_IN_UTF8)
    return split(marked, _NEVER_IN_UTF8)


def join(text: tf.Tensor, owner: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    return tf.strings.unsorted_segment_join(text, owner, count)


def has(text: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_full_match(text, f"(?s).*(?:{pattern}).*")


def places(condition: tf.Tensor) -> tf.Tensor:
    """condition: bool [count]. Returns the int32 indices where it holds."""
    return tf.cast(tf.reshape(tf.where(condition), (-1,)), tf.int32)


def running_count(condition: tf.Tensor) -> tf.Tensor:
    """For how many earlier elements it holds."""
    return tf.cumsum(tf.cast(condition, tf.int32), exclusive=True)


def valid_utf8(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.unicode_transcode(text, "UTF-8", "UTF-8")
