"""The model that translates into English first, where no checkpoint joins the two languages.

Its English keeps the source's spans, each as the reserved piece of its number in the source, in whatever order English
wants them. `serving.savedmodel.pivoting` gives that to the second leg, and Tokenize trains the second leg on it.
"""

from dataclasses import replace
from typing import NamedTuple

import tensorflow as tf

from model.bundle import ENGLISH, ModelBundle
from model.search.beam import length_penalty
from model.search.bounds import ABSENT
from model.tokens import FIRST_RESERVED, RESERVED_PIECES, is_span
from serving.savedmodel.batched_search import BatchedSearch
from serving.savedmodel.network import ServedNetwork
from serving.savedmodel.stand_in_search import GraphStandIns
from serving.savedmodel.token_rows import unpack
from serving.settings import DecodingSettings, Languages
from serving.text import labels, restoring, sentences, strings
from serving.text.gaps import GapFiller
from serving.text.marks import FREE
from serving.text.stand_ins import stand_ins_of
from serving.text.tokenizer import GraphTokenizer

RESERVED = f"{RESERVED_PIECES[0]}-{RESERVED_PIECES[-1]}"  # The inside of an RE2 class.
_FIRST_CODE = ord(RESERVED_PIECES[0])


class English(NamedTuple):
    text: tf.Tensor  # string [sentences]
    means: tf.Tensor  # float32 [sentences]: the mean log-probability of its pieces, or ABSENT if none was found


class FirstLeg:
    """Builds the ops of a first leg. `tracked` is what a SavedModel must hold of it, beside `network`'s variables."""

    def __init__(self, model: ModelBundle, decoding: DecodingSettings, source: str, max_length: int) -> None:
        self._languages, self._max_length = Languages(source, ENGLISH), max_length
        self._decoding = decoding = replace(decoding, max_output_length=None)  # That limit is for the translation.
        self.tokenizer, longest = GraphTokenizer(model.tokenizer), 2 * max_length
        self.network = ServedNetwork(model.weights, model.architecture, longest + len(self.tokenizer.prefix_ids) + 2)
        self.tracked = [self.tokenizer.source.sentencepiece, self.tokenizer.target.sentencepiece]
        stand_ins = GraphStandIns(stand_ins_of(model.tokenizer)) if model.tokenizer.stand_ins else None
        self._gaps = GapFiller(model.tokenizer, ENGLISH) if stand_ins else None
        self.tracked += self._gaps.variables if self._gaps else []
        self._search = BatchedSearch(self.network, self.tokenizer, decoding, longest, None, stand_ins)
        self.of_sentences = tf.function(
            self._of_sentences, [tf.TensorSpec([None], tf.string)], False, experimental_attributes={"_noinline": True}
        )

    def of_texts(self, numbered: tf.Tensor, marks: tf.Tensor) -> tf.Tensor:
        """Returns the English of texts of any length, with the same reserved pieces.

        numbered: string [count], as a training pair has them. marks: string [count], one for each of those pieces.
        """
        masked, has_stand_ins = relabelled_text(numbered, marks), self.tokenizer.plain.stand_ins
        parts, _ = sentences.split(masked, self._languages, self._tokenized, self._max_length, has_stand_ins)
        own = tf.RaggedTensor.from_row_lengths(span_numbers(numbered).values, restoring.marks_in(parts.text), False)
        english = _encoded(relabelled(_decoded(self.of_sentences(parts.text).text), own, _FIRST_CODE))
        return strings.join(english, parts.owner, tf.size(numbered))

    def _tokenized(self, masked: tf.Tensor) -> tf.RaggedTensor:
        return self.tokenizer.source.encode(labels.plain(masked)).with_row_splits_dtype(tf.int32)

    def _of_sentences(self, masked: tf.Tensor) -> English:
        """masked: string [count], with a mark for each span. One without a letter is its own English."""
        with tf.device("CPU"):
            rows = strings.indices_where(strings.has(masked, sentences.LETTER))
            sources, ones = tf.gather(masked, rows), tf.ones_like(rows)
            packed, scores = self._search.run(self._tokenized(sources), ones * self._decoding.beam_size, ones, 1)
            tokens, is_found = unpack(packed[:, 0]), scores[:, 0] > ABSENT / 2
            ids, lengths = tokens.values, tf.cast(tokens.row_lengths() + 1, tf.float32)
            tokens, side = tokens.with_values(tf.where(is_span(ids), FIRST_RESERVED, ids)), self.tokenizer.target
            texts = self._gaps.decode(side, tokens, sources) if self._gaps else side.decode(tokens)
            texts = labels.formed_like(labels.plain(sources), restoring.without_inventions(texts))
            texts = restoring.filled(texts, tf.gather(RESERVED_PIECES, ids[is_span(ids)] - FIRST_RESERVED))
            means = scores[:, 0] * length_penalty(lengths, self._decoding.length_penalty) / lengths

            spans = strings.split(tf.strings.regex_replace(masked, f"[{RESERVED}]", FREE), FREE)
            own = restoring.filled(masked, tf.gather(RESERVED_PIECES, spans.rank[spans.rank > 0] - 1))
            found = tf.where(is_found, texts, tf.gather(own, rows)), tf.where(is_found, means, ABSENT)
            copies = own, tf.zeros_like(own, tf.float32)
            return English(*map(tf.tensor_scatter_nd_update, copies, [rows[:, None]] * 2, found))


def span_numbers(text: tf.Tensor) -> tf.RaggedTensor:
    """Returns which reserved pieces each text has, in its order. text: string [count]. Returns int32 [count, None]."""
    return _decoded(tf.strings.regex_replace(text, f"[^{RESERVED}]", "")) - _FIRST_CODE


def relabelled(rows: tf.RaggedTensor, numbers: tf.RaggedTensor, first: int = FIRST_RESERVED) -> tf.RaggedTensor:
    """Gives reserved piece number n the nth number of its row of `numbers`, or 0 if there are too few.

    rows, numbers: int32 [count, None]. first: the value that the first reserved piece has in `rows`.
    """
    old, owners = rows.values - first, rows.value_rowids()
    starts, counts = (tf.gather(tf.cast(x, tf.int32), owners) for x in (numbers.row_starts(), numbers.row_lengths()))
    is_reserved = (old >= 0) & (old < len(RESERVED_PIECES))
    new = tf.gather(tf.pad(numbers.values, [(1, 0)]), tf.where(is_reserved & (old < counts), starts + old + 1, 0))
    return rows.with_values(tf.where(is_reserved, first + new, rows.values))


def relabelled_text(numbered: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """Gives each text, for its piece number n, the nth reserved piece that `like` has. Both are string [count]."""
    return _encoded(relabelled(_decoded(numbered), span_numbers(like), _FIRST_CODE))


def _decoded(text: tf.Tensor) -> tf.RaggedTensor:
    return tf.strings.unicode_decode(text, "UTF-8")


def _encoded(characters: tf.RaggedTensor) -> tf.Tensor:
    return tf.strings.unicode_encode(characters, "UTF-8")
