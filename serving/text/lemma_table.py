"""A language's lemmas inside the graph."""

import functools

import numpy as np
import tensorflow as tf

from serving.text import strings
from serving.text.lemmas import endings_of, lemmas_of

_ROW_BITS = 23  # The largest dictionary has under 2**23 forms.


def word_ids(words: tf.Tensor) -> tf.Tensor:
    """Returns a hash of 40 bits for each string, as int64."""
    return strings.hashed(words) // 2**_ROW_BITS


class LemmaTable:
    """Each row has a form's id in its high bits, and the row of its lemma in its low ones."""

    def __init__(self, language: str) -> None:
        self.endings = endings_of(language)
        with tf.device("CPU"):
            self.rows = tf.Variable(_rows_of(language), trainable=False)

    def lemma_ids(self, words: tf.Tensor, otherwise: tf.Tensor) -> tf.Tensor:
        """Returns the id of each known word's lemma. words: string [count], in lower case; otherwise: int64 [count]."""
        ids = word_ids(words)
        found = tf.gather(self.rows, tf.searchsorted(self.rows, ids * 2**_ROW_BITS))
        lemmas = tf.gather(self.rows, found % 2**_ROW_BITS) // 2**_ROW_BITS
        return tf.where(found // 2**_ROW_BITS == ids, lemmas, otherwise)

    def stem_ids(self, words: tf.Tensor) -> tf.Tensor:
        """The line break keeps a stem from being taken for a lemma, so only an unknown word is compared by its stem."""
        return word_ids("\n" + tf.strings.regex_replace(words, self.endings.of_any_form, r"\1"))


@functools.lru_cache(4)
def _rows_of(language: str) -> np.ndarray:
    known = lemmas_of(language)
    with tf.init_scope():
        forms, lemmas = (
            word_ids(strings.split(tf.constant(["\n".join(side)]), "\n").text).numpy()
            for side in (known, known.values())
        )
    last = [2 ** (63 - _ROW_BITS) - 1]  # So that every search ends on a row.
    ids, first = np.unique(np.concatenate([forms, lemmas, last]), return_index=True)
    return ids * 2**_ROW_BITS + np.searchsorted(ids, np.concatenate([lemmas, lemmas, last])[first])
