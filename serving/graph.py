"""Text in, text out, in ops that a stock TF Serving has."""

from collections.abc import Callable

import keras_nlp
import tensorflow as tf

from model.search import ABSENT, BeamSearch, Hypotheses, State
from model.tokens import END, PAD
from model.transformer import Transformer
from serving.settings import MAX_BEAM_SIZE
from serving.version import Manifest

SEGMENTS_PER_SEARCH = 64  # Bounds memory, however many rows a request has.


def _graph_loop(going: Callable[[State], tf.Tensor], advance: Callable[[State], State], start: State) -> State:
    def lengthening(tensor: tf.Tensor) -> tf.TensorShape:
        """Token and cache tensors grow along axis 2."""
        sizes = [None if axis in (0, 2) or tensor.shape.rank < 4 else size for axis, size in enumerate(tensor.shape)]
        return tf.TensorShape(sizes)

    invariants = [tf.nest.map_structure(lengthening, start)]
    return tf.while_loop(going, lambda state: [advance(state)], [start], shape_invariants=invariants)[0]


class TranslationGraph:
    def __init__(self, model: Transformer, vocabulary: bytes, manifest: Manifest) -> None:
        self.tokenizer = keras_nlp.tokenizers.SentencePieceTokenizer(vocabulary)
        self._model = model
        self._manifest = manifest

    def translate(self, text: tf.Tensor, beam_size: tf.Tensor, n_best: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """text: string [batch]; beam_size (0 for the default), n_best: int32 [batch].

        Returns translations and scores [batch, largest n_best], padded with "" and ABSENT.
        """
        n_best = tf.clip_by_value(n_best, 1, MAX_BEAM_SIZE)
        beam_size = tf.where(beam_size > 0, beam_size, self._manifest.decoding.beam_size)
        beam_size = tf.clip_by_value(tf.maximum(beam_size, n_best), 1, MAX_BEAM_SIZE)
        width = tf.maximum(tf.reduce_max(n_best), 1)

        segments, row_of = self._segments(text)
        parts, scores = self._search_all(segments, tf.gather(beam_size, row_of), tf.gather(n_best, row_of), width)
        rows = tf.size(text)
        separator = self._manifest.languages.target_separator
        translations = tf.strings.unsorted_segment_join(parts, row_of, rows, separator)
        scores = tf.math.unsorted_segment_sum(scores, row_of, rows)

        is_blank = tf.math.unsorted_segment_sum(tf.ones_like(row_of), row_of, rows) == 0
        present = (tf.range(width)[None] < tf.where(is_blank, 1, n_best)[:, None]) & (scores > ABSENT / 2)
        return tf.where(present, translations, ""), tf.where(present, scores, ABSENT)

    def _segments(self, text: tf.Tensor) -> tuple[tf.RaggedTensor, tf.Tensor]:
        """Cuts rows into lengths that the model can take. Returns ids [segments, None] and each one's row."""
        tokens = self.tokenizer.tokenize(tf.strings.unicode_transcode(text, "UTF-8", "UTF-8"))
        starts = tf.ragged.range(tokens.row_starts(), tokens.row_limits(), self._manifest.max_length)
        segments = tf.RaggedTensor.from_row_starts(tokens.flat_values, starts.flat_values, validate=False)
        return segments, tf.cast(starts.value_rowids(), tf.int32)

    def _search_all(
        self, segments: tf.RaggedTensor, beam_size: tf.Tensor, n_best: tf.Tensor, width: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Searches segments of like length together. Returns texts and scores [segments, width], in their order."""
        order = tf.argsort(tf.cast(segments.row_lengths(), tf.int32))

        def search_next(start: tf.Tensor, texts: tf.Tensor, scores: tf.Tensor) -> tuple[tf.Tensor, ...]:
            rows = order[start : start + SEGMENTS_PER_SEARCH]
            found = self._search(tf.gather(segments, rows), tf.gather(beam_size, rows), tf.gather(n_best, rows))
            slots = tf.minimum(tf.range(width), tf.shape(found.scores)[1] - 1)  # Repeats lie past n_best.
            tokens = tf.reshape(tf.gather(found.tokens, slots, axis=1), (tf.size(rows) * width, -1))
            new_texts = tf.strings.strip(self.tokenizer.detokenize(tf.RaggedTensor.from_tensor(tokens, padding=PAD)))
            return (
                start + SEGMENTS_PER_SEARCH,
                tf.concat([texts, tf.reshape(new_texts, (-1, width))], 0),
                tf.concat([scores, tf.gather(found.scores, slots, axis=1)], 0),
            )

        _, texts, scores = tf.while_loop(
            lambda start, *_: start < tf.size(order),
            search_next,
            (0, tf.fill((0, width), ""), tf.zeros((0, width))),
            shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, None]), tf.TensorShape([None, None])),
            parallel_iterations=1,
        )
        back = tf.math.invert_permutation(order)
        return tf.gather(texts, back), tf.gather(scores, back)

    def _search(self, segments: tf.RaggedTensor, beam_size: tf.Tensor, n_best: tf.Tensor) -> Hypotheses:
        lengths = tf.cast(segments.row_lengths(), tf.int32)
        source = tf.pad(segments.to_tensor(PAD), [(0, 0), (0, 1)])
        source = tf.where(tf.range(tf.shape(source)[1])[None] == lengths[:, None], END, source)
        limit = tf.minimum(3 * lengths + 10, 2 * self._manifest.max_length)
        alpha = self._manifest.decoding.length_penalty
        return BeamSearch(self._model, source, beam_size, n_best, limit, alpha).run(_graph_loop)
