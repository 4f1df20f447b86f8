"""Tells a label's accelerator, as in `_File` or `Hidden te_xt`, from a name such as `user_id` or `Terms&Conditions`.

In doubt a word is a name, since a name that loses its marker is wrong, and a label that is copied is only untranslated.
"""

import tensorflow as tf

from serving.text import patterns, strings
from serving.text.marks import WORD_CHARACTER
from serving.text.patterns import any_of
from serving.text.sentences import Tokenize

_match = tf.strings.regex_full_match
_WITH_ONE_MARKER = rf"{WORD_CHARACTER}*(?:[~&]\pL|_[\pL\pN]){WORD_CHARACTER}*"
_NAME = any_of(
    r"\p{Ll}{3,}_\pL{3,}|\p{Ll}{3,}_(?:at|by|in|on|to|up)|(?:\pL{3,})?_ids?",
    r".+[_&][\p{Lu}\pN].*",
    patterns.CODE,
)
_PLAINLY_MARKED = r"[~&].*|.*~.*|_[^\p{Ll}].*"
_MARKED_IN_A_LABEL = r"_.*|\p{Lu}.*"
_SENTENCE = r"[^.\s]{2}[.!。](?:\s|$)"


def has_one(spans: tf.Tensor, rows: tf.Tensor, text: tf.Tensor, tokenize: Tokenize) -> tf.Tensor:
    """Returns whether each span is a word with its row's accelerator, bool [spans].

    spans: string [spans]; rows: int32 [spans]; text: string [batch].
    """
    is_marked = _match(spans, _WITH_ONE_MARKER) & ~_match(spans, _NAME)
    # The vocabulary serves as a dictionary: it has one piece for `style`, and none for `isopen`.
    bare = tf.strings.regex_replace(tf.where(is_marked, spans, ""), "[_&]", "")
    is_word = tf.equal(tokenize(bare).row_lengths(), 1)
    is_in_label = ~tf.gather(strings.has(text, _SENTENCE), rows)
    is_marked &= _match(spans, _PLAINLY_MARKED) | (is_in_label & (is_word | _match(spans, _MARKED_IN_A_LABEL)))
    marked_in_row = tf.math.unsorted_segment_sum(tf.cast(is_marked, tf.int32), rows, tf.size(text))
    return is_marked & (tf.gather(marked_in_row, rows) == 1)  # A label has one accelerator.
