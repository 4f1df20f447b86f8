"""The words by which two texts are compared in the search for a fuzzy match."""

import tensorflow as tf

from serving.text import patterns
from serving.text.marks import FREE, SPACELESS

STEM_CHARACTERS = 5
_REWRITES = [
    ("[_~&]", ""),  # An accelerator's marker may stand inside a word.
    (r"\p{N}+", "0"),
    (patterns.RESERVED, f" {FREE} "),
    (f"[{SPACELESS}]", r" \0 "),
    (rf"[^ \p{{L}}\p{{M}}0{FREE}]+", " "),
]


def words_of(masked: tf.Tensor) -> tf.RaggedTensor:
    """Returns an id for each word, int32 [count, None]. masked: string [count], with a mark for each span.

    Case, punctuation and endings do not count. All numbers are one word, and so are all spans. In a script without
    spaces, each character is a word.
    """
    text = tf.strings.lower(masked, "utf-8")
    for pattern, rewrite in _REWRITES:
        text = tf.strings.regex_replace(text, pattern, rewrite)
    found = tf.raw_ops.StringSplitV2(input=text, sep="")
    stems = tf.strings.substr(found.values, 0, STEM_CHARACTERS, unit="UTF8_CHAR")
    ids = tf.cast(tf.strings.to_hash_bucket_fast(stems, 2**31 - 1), tf.int32)
    splits = tf.searchsorted(tf.cast(found.indices[:, 0], tf.int32), tf.range(tf.size(masked) + 1))
    return tf.RaggedTensor.from_row_splits(ids, splits, validate=False)
