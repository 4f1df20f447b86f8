"""The search of sentences with fuzzy matches, which keeps a match from turning the meaning round.

`serving.memory.contrast` describes the method, and has it in NumPy for the other engine.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from model.search.bounds import ABSENT
from model.tokens import PAD
from serving.memory import contrast
from serving.savedmodel.batched_search import Found, SentenceMatches
from serving.savedmodel.network import ServedNetwork
from serving.savedmodel.stand_in_search import GraphStandIns
from serving.savedmodel.token_rows import ended, numbered, pack_rows, unpack, without_gaps
from serving.text import strings
from serving.text.tokenizer import GraphTokenizer


class Searched(NamedTuple):
    tokens: tf.Tensor  # string [sentences, width], each packed by `token_rows.pack`
    scores: tf.Tensor  # float32 [sentences, width]
    read: tf.Tensor  # string [sentences]: the match that those followed, packed


class Contrasted(NamedTuple):
    """Translations as the network writes them."""

    tokens: tf.Tensor  # int32 [sentences, length], padded
    contrasts: tf.Tensor  # float32 [sentences, length + 1], with that of END, and padded with 0


class CheckedSearch:
    """search: takes the arguments of `BatchedSearch.run`. room: the most tokens of a sentence and its match."""

    def __init__(
        self,
        search: Callable[..., Found],
        network: ServedNetwork,
        tokenizer: GraphTokenizer,
        stand_ins: GraphStandIns | None,
        room: int,
    ) -> None:
        self._network, self._tokenizer, self._stand_ins, self._room = network, tokenizer, stand_ins, room
        rows, numbers = tf.RaggedTensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int32)
        matches = SentenceMatches(rows, tf.TensorSpec([None]), rows)
        # Each is called three times, and traced once.
        self._search = tf.function(search, [rows, numbers, numbers, tf.TensorSpec([], tf.int32), matches], False)
        self._contrasted = tf.function(
            self._contrast,
            [rows, rows, tf.TensorSpec([None], tf.string)],
            False,
            experimental_attributes={"_noinline": True},
        )

    def run(
        self,
        marked: tf.RaggedTensor,
        beam_size: tf.Tensor,
        n_best: tf.Tensor,
        width: tf.Tensor,
        matches: SentenceMatches,
    ) -> Searched:
        marked = marked.with_row_splits_dtype(tf.int64)

        def search(rows: tf.Tensor, given: tf.RaggedTensor) -> Searched:
            similarities = tf.where(given.row_lengths() > 0, tf.gather(matches.similarities, rows), 0.0)
            arguments = (tf.gather(values, rows) for values in (marked, beam_size, n_best))
            tokens, scores = self._search(*arguments, width, SentenceMatches(given, similarities, given[:, :0]))
            return Searched(tokens, scores, pack_rows(given))

        def contrasted(rows: tf.Tensor, best: tf.Tensor) -> Contrasted:
            return self._contrasted(tf.gather(marked, rows), tf.gather(matches.sources, rows), best)

        first = search(tf.range(tf.size(beam_size)), matches.tokens)
        sources = tf.ragged.boolean_mask(own := numbered(marked.to_tensor(PAD)), own != PAD)[:, :-1]
        rows = strings.indices_where((matches.similarities > 0) & (pack_rows(sources) != pack_rows(matches.sources)))
        guided = contrasted(rows, tf.gather(first.tokens[:, 0], rows))
        rows, guided = _where(~is_beyond_doubt(guided.contrasts), (rows, guided))

        alone = search(rows, tf.gather(matches.tokens, rows)[:, :0])
        unaided = contrasted(rows, alone.tokens[:, 0])
        is_misled = ~holds_up(guided.contrasts, unaided.contrasts)
        rows, guided, alone, unaided = _where(is_misled, (rows, guided, alone, unaided))

        match = mended(guided, unaided, contrast.word_starts(self._tokenizer.plain.pieces))
        lengths = tf.reduce_sum(tf.cast(match != PAD, tf.int64), 1)
        fits = tf.gather(marked.row_lengths(), rows) + lengths < self._room
        second = search(rows, tf.RaggedTensor.from_tensor(match, tf.where(fits, lengths, 0)))
        is_taken = holds_up(contrasted(rows, second.tokens[:, 0]).contrasts, unaided.contrasts)
        is_taken &= second.scores[:, 0] > ABSENT / 2
        chosen = map(tf.compat.v1.where, [is_taken] * len(alone), second, alone)  # That version chooses whole rows.
        return Searched(*map(tf.tensor_scatter_nd_update, first, [rows[:, None]] * len(first), chosen))

    def _contrast(self, marked: tf.RaggedTensor, theirs: tf.RaggedTensor, best: tf.Tensor) -> Contrasted:
        """marked, theirs: int32 [sentences, None], each sentence and its match's source. best: string [sentences]."""
        padded = marked.to_tensor(PAD)
        sides = [numbered(padded), ended(theirs.to_tensor(PAD)), unpack(best).to_tensor(PAD)]
        if self._stand_ins:
            chosen = self._stand_ins.chosen(padded)
            sides = [self._stand_ins.applied(side, chosen)[0] for side in sides]
        *sources, tokens = sides

        def of_sentence(sentence: tuple[tf.Tensor, ...]) -> tf.Tensor:
            *pair, labels = (side[side != PAD] for side in sentence)
            length = tf.maximum(*map(tf.size, pair))
            both = tf.stack([tf.pad(side, [(0, length - tf.size(side))]) for side in pair])
            scores = self._network.forced(self._tokenizer.with_prefix(both), labels)
            return tf.pad(scores[0] - scores[1], [(0, tf.size(sentence[-1]) - tf.size(labels))])

        def of_all() -> tf.Tensor:
            return tf.map_fn(of_sentence, (*sources, labels), fn_output_signature=tf.float32, parallel_iterations=1)

        labels = ended(tokens)  # Without sentences, `map_fn` cannot tell the shape of its result.
        return Contrasted(tokens, tf.cond(tf.size(labels) > 0, of_all, lambda: tf.zeros_like(labels, tf.float32)))


def _where[Rows](condition: tf.Tensor, tensors: Rows) -> Rows:
    chosen = strings.indices_where(condition)
    return tf.nest.map_structure(lambda tensor: tf.gather(tensor, chosen), tensors)


def is_beyond_doubt(contrasts: tf.Tensor) -> tf.Tensor:
    """contrasts: float32 [sentences, length + 1]. Returns bool [sentences]."""
    return (tf.reduce_sum(contrasts, 1) > contrast.SURE_TOTAL) & (tf.reduce_min(contrasts, 1) > contrast.SURE_PIECE)


def holds_up(contrasts: tf.Tensor, unaided: tf.Tensor) -> tf.Tensor:
    """Both are float32 [sentences, any length]. Returns bool [sentences]."""
    total, worst, alone = tf.reduce_sum(contrasts, 1), tf.reduce_min(contrasts, 1), tf.reduce_sum(unaided, 1)
    is_within_leeway = (total > alone - contrast.LEEWAY) & (worst > contrast.WRONG_BELOW)
    return ((total > contrast.LEAST_SHARE * alone) | is_within_leeway) & (worst > contrast.LEAST_PIECE)


def mended(misled: Contrasted, unaided: Contrasted, starts: np.ndarray) -> tf.Tensor:
    """Does `contrast.mended` for each sentence. Returns int32 [sentences, length], padded."""

    def whole_words(tokens: tf.Tensor, flags: tf.Tensor) -> tf.Tensor:
        firsts = tf.range(tf.shape(tokens)[0])[:, None] * (tf.shape(tokens)[1] + 1)
        words = firsts + tf.cumsum(tf.cast(tf.gather(starts, tokens), tf.int32), 1)
        flagged = tf.cast(flags & (tokens != PAD), tf.int32)
        in_word = tf.math.unsorted_segment_sum(flagged, words, tf.size(tokens) + tf.size(firsts))
        return (tf.gather(in_word, words) > 0) & (tokens != PAD)

    ours = tf.pad(misled.tokens, [(0, 0), (0, 1)])
    is_wrong = whole_words(ours, misled.contrasts < contrast.WRONG_BELOW)
    is_new = whole_words(unaided.tokens, unaided.contrasts[:, :-1] > contrast.NEW_ABOVE)

    def runs_so_far(flags: tf.Tensor) -> tf.Tensor:
        return tf.cumsum(tf.cast(flags & ~tf.pad(flags, [(0, 0), (1, 0)])[:, :-1], tf.int32), 1)

    # A kept piece comes after the gaps before it, and a new one goes into the gap of its own number, or into the last.
    gaps = runs_so_far(is_wrong)
    new_places = tf.minimum(runs_so_far(is_new), tf.maximum(gaps[:, -1:], 1))
    places = tf.concat([2 * gaps + 1, 2 * new_places], 1)
    pieces = tf.concat([tf.where(is_wrong, PAD, ours), tf.where(is_new, unaided.tokens, PAD)], 1)
    order = tf.math.top_k(-places, tf.shape(places)[1]).indices  # Of equal values it takes the first.
    return without_gaps(tf.gather(pieces, order, batch_dims=1))
