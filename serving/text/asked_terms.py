"""Reads the terms that come with a request. A stock TF Serving has no op that parses JSON."""

import tensorflow as tf

from serving.text import strings
from serving.text.term_index import Entries

_replace = tf.strings.regex_replace
_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9A-Fa-f]{4})*"'
_MEMBER = rf"\s*{_STRING}\s*:\s*{_STRING}\s*"
OBJECT_OF_STRINGS = rf"\s*(?:\{{(?:\s*|{_MEMBER}(?:,{_MEMBER})*)\}}\s*)?"
_ESCAPE = r"\\u[Dd][89ABab]..\\u[Dd][C-Fc-f]..|\\u....|\\."


def entries_in(terms: tf.Tensor) -> tuple[Entries, tf.Tensor]:
    """Returns the entries, and the row of each, int32 [entries]. terms: string [batch], all OBJECT_OF_STRINGS."""
    cut = strings.around(terms, _STRING)
    found = strings.indices_where(cut.rank % 2 == 1)
    texts = _unescaped(_replace(tf.gather(cut.text, found), '^"|"$', ""))
    term, target = tf.unstack(tf.reshape(_replace(texts, r"^\p{Z}+|\p{Z}+$", ""), (-1, 2)), 2, axis=1)
    nothing = tf.zeros_like(term)
    return Entries(term, target, nothing, nothing, tf.zeros_like(term, tf.bool)), tf.gather(cut.owner, found[::2])


def _unescaped(texts: tf.Tensor) -> tf.Tensor:
    """All the escapes of control characters become a tab, which no term may have."""
    cut = strings.around(texts, _ESCAPE)
    simple = tf.where(cut.rank % 2 == 1, _replace(_replace(cut.text, r"^\\[bfnrt]$", "\t"), r"^\\", ""), cut.text)
    coded = strings.indices_where((cut.rank % 2 == 1) & (tf.strings.length(cut.text) > 2))
    digits = _replace(_replace(tf.strings.lower(tf.gather(cut.text, coded)), r"\\u", ""), "^....$", r"0000\0")
    values = tf.cast(tf.reshape(tf.io.decode_raw(digits, tf.uint8), (-1, 2, 4)), tf.int32)
    values -= tf.where(values >= ord("a"), ord("a") - 10, ord("0"))
    high, low = tf.unstack(tf.reduce_sum(values * [4_096, 256, 16, 1], 2), 2, axis=1)
    codes = tf.where(high > 0, 0x10000 + (high - 0xD800) * 0x400 + low - 0xDC00, low)
    characters = tf.raw_ops.UnicodeEncode(
        input_values=codes, input_splits=tf.range(tf.size(codes) + 1), output_encoding="UTF-8"
    )
    return strings.join(tf.tensor_scatter_nd_update(simple, coded[:, None], characters), cut.owner, tf.size(texts))
