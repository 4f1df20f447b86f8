"""Writes the letters that a pretrained model lacks, where it has written UNKNOWN. See `serving.text.spellings`."""

import numpy as np
import tensorflow as tf

from model.tokenizer import Tokenizer
from model.tokens import FIRST_RESERVED, RESERVED_PIECES, UNKNOWN
from serving.text import labels, strings
from serving.text.marks import SPAN
from serving.text.spellings import WINDOWS, spellings
from serving.text.tokenizer import GraphTokenizerSide
from serving.text.unknown import unknown_letter

_replace = tf.strings.regex_replace
_GAP = RESERVED_PIECES[-1]  # Any but the first would do, since a translation's spans are all decoded as that.
_WINDOW_IN_THE_SOURCE = 2, 2  # Narrow enough for a name that was inflected.
_NONE = np.iinfo("int64").max  # Above any hash, so that every search ends on a row.


class GapFiller:
    """A gap gets the letters that its sentence has in the same surroundings, or else those of a known word.

    One that nothing explains stands for a symbol or for noise, and is left out. Between two numbers it is a space.
    """

    def __init__(self, tokenizer: Tokenizer, language: str) -> None:
        self._unknown = f"{unknown_letter(tokenizer)}+"
        table = spellings(tokenizer.target, language, tokenizer.taught_words)
        with tf.init_scope():
            hashes = strings.hashed(tf.constant(list(table), tf.string)).numpy()
        order, letters = hashes.argsort(), list(table.values())
        with tf.device("CPU"):  # Each training may teach other words, which must not change the graph.
            self.variables = [
                tf.Variable(column, trainable=False, shape=[None])
                for column in (np.append(hashes[order], _NONE), [*(letters[row] for row in order), ""])
            ]

    def decode(self, side: GraphTokenizerSide, ids: tf.RaggedTensor, sentences: tf.Tensor) -> tf.Tensor:
        """Returns the text of each translation, string [count].

        ids: int32 [count, None]. sentences: string [count], masked, which they translate.
        """
        gap = FIRST_RESERVED + RESERVED_PIECES.index(_GAP)
        texts = side.decode(ids.with_values(tf.where(ids.values == UNKNOWN, gap, ids.values)))
        return tf.cond(tf.reduce_any(ids.values == UNKNOWN), lambda: self._filled(texts, sentences), lambda: texts)

    def _filled(self, texts: tf.Tensor, sentences: tf.Tensor) -> tf.Tensor:
        parts = strings.split(texts, _GAP)
        gaps = strings.indices_where(parts.rank > 0)  # Each is before that part.
        around, rows = _surroundings(texts), tf.gather(parts.owner, gaps)
        letters = self._of_the_source(around, rows, sentences)
        keys = [str(level) + _narrowed(around, window) for level, window in enumerate(WINDOWS)]
        with tf.device("CPU"):
            listed = _looked_up(tf.concat(keys, 0), *map(tf.convert_to_tensor, self.variables))
        for of_level in tf.split(listed, len(WINDOWS)):
            letters = tf.where(letters == "", of_level, letters)
        letters = tf.where((letters == "") & strings.has(around, r"\pN_\pN"), " ", letters)

        begins = tf.gather(parts.rank, gaps) == 1
        begins &= ~strings.has(tf.gather(parts.text, gaps - 1), rf"[\pL\pN]|{SPAN}")
        begins &= tf.strings.regex_full_match(tf.gather(sentences, rows), r"(?s)[\pP\pS]*\p{Lu}.*")
        capital = tf.strings.upper(_replace(letters, "^(.).*", r"\1"), "utf-8") + _replace(letters, "^.", "", False)
        before = tf.tensor_scatter_nd_update(
            tf.zeros_like(parts.text), gaps[:, None], tf.where(begins, capital, letters)
        )
        return strings.join(before + parts.text, parts.owner, tf.size(texts))

    def _of_the_source(self, around: tf.Tensor, rows: tf.Tensor, sentences: tf.Tensor) -> tf.Tensor:
        """Returns the letters that each gap's own sentence has for it, or "". around: string [gaps]; rows: int32."""

        def keys(around: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
            return tf.strings.as_string(rows) + tf.strings.lower(_narrowed(around, _WINDOW_IN_THE_SOURCE), "utf-8")

        parts = strings.around(labels.plain(sentences), self._unknown)
        own = strings.indices_where(parts.rank % 2 == 1)
        with_gaps = strings.join(tf.where(parts.rank % 2 == 1, _GAP, parts.text), parts.owner, tf.size(sentences))
        hashes = strings.hashed(keys(_surroundings(with_gaps), tf.gather(parts.owner, own)))
        negated, order = tf.math.top_k(-hashes, tf.size(hashes))
        letters = tf.concat([tf.gather(parts.text, tf.gather(own, order)), [""]], 0)
        return _looked_up(keys(around, rows), tf.concat([-negated, [_NONE]], 0), letters)


def _surroundings(texts: tf.Tensor) -> tf.Tensor:
    """Returns what is around each gap, as in ` _nderung `. texts: string [count]. Returns string [gaps]."""
    parts = strings.split(" " + _replace(texts, rf"[^\pL\pM\pN{_GAP}]+", " ") + " ", _GAP)
    gaps = strings.indices_where(parts.rank > 0)
    before, after = _replace(tf.gather(parts.text, gaps - 1), "^.* ", " "), tf.gather(parts.text, gaps)
    initial = tf.strings.lower(_replace(before, "^( .)?.*", r"\1", False), "utf-8")
    return initial + _replace(before, "^ .", "", False) + "_" + _replace(after, " .*", " ")


def _narrowed(around: tf.Tensor, window: tuple[int, int]) -> tf.Tensor:
    return _replace(around, f"^.*?(.{{0,{window[0]}}}_.{{0,{window[1]}}}).*", r"\1")


def _looked_up(keys: tf.Tensor, hashes: tf.Tensor, letters: tf.Tensor) -> tf.Tensor:
    """Returns the letters for each key, or "". hashes: int64 [rows], ascending; letters: string [rows]."""
    wanted = strings.hashed(keys)
    rows = tf.searchsorted(hashes, wanted)
    return tf.where(tf.gather(hashes, rows) == wanted, tf.gather(letters, rows), "")
