"""Carries a batch through the rounds of `term_rounds`. A batch without terms runs none of these ops."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from model.search.bounds import ABSENT
from model.tokens import END, PAD
from serving.savedmodel import term_rounds
from serving.savedmodel.batches import Prepared, Search, SearchOptions, nothing_found
from serving.savedmodel.checked_search import Searched
from serving.savedmodel.limits import checked_terms
from serving.savedmodel.pivoting import Pivot
from serving.savedmodel.token_rows import numbered, pack
from serving.text import restoring, strings
from serving.text.rules import Masked
from serving.text.sentences import LETTER, Tokenize
from serving.text.term_check import Breaches, TermCheck
from serving.text.terms import TermFinder, Terms, WithTerms
from serving.version import Manifest

LATER_BEAM_SIZE = 3  # After the first round, a wider beam costs more and finds no better translations.


class TermSearch:
    """decode: from packed tokens, string [sentences, width], to their masked texts, string [sentences * width].

    pivot: that of a model with a first leg, through which each round's sentences go.
    """

    def __init__(
        self,
        manifest: Manifest,
        tokenize: Tokenize,
        decode: Callable[[tf.Tensor, Prepared], tf.Tensor],
        pivot: Pivot | None,
    ) -> None:
        self._tokenize, self._decode, self._pivot = tokenize, decode, pivot
        self._room = manifest.max_length * 3 // 2  # A text is cut to `max_length` with only a mark for each term.
        self._check = TermCheck(manifest.languages)
        self.finder = TermFinder(manifest.glossary, manifest.languages, self._check.lemmas)
        self._found, self._opened = _apart(self._find), _apart(self._open)
        self._fitting, self.revised = _apart(self._fit), _apart(self._revise)

    def found(self, masked: Masked, translated: tf.Tensor, terms: tf.Tensor) -> WithTerms:
        """Masks the terms too. terms: string [batch], each a JSON object or empty."""
        may_have_some = self.finder.has_a_glossary | tf.reduce_any(terms != "")
        none = WithTerms(masked, translated, Terms.none_among(translated))
        return tf.cond(may_have_some, lambda: self._found(masked, translated, terms), lambda: none)

    def opened(self, prepared: Prepared) -> Prepared:
        """Returns the batch for the first round, in which the model reads the terms as they are written."""
        has_some = tf.reduce_any(prepared.rounds.found.terms.as_written != "")
        return tf.cond(has_some, lambda: self._opened(prepared), lambda: prepared)

    def fitting(self, prepared: Prepared, answers: tf.Tensor) -> tf.Tensor:
        """Empties the memory's answers that lack a term of the request. answers: string [batch + parts]."""
        has_both = tf.reduce_any(prepared.rounds.found.terms.is_asked) & tf.reduce_any(answers != "")
        return tf.cond(has_both, lambda: self._fitting(prepared.rounds, answers), lambda: answers)

    def searched(
        self, search: Callable[..., Searched], prepared: Prepared, options: SearchOptions
    ) -> tuple[Prepared, Searched]:
        """Runs all the rounds. Returns the best translations, and the batch as the model read it for those."""

        def advance(_: tf.Tensor, prepared: Prepared, best: Searched) -> tuple[tf.Tensor, Prepared, Searched]:
            latest, goes_on = search(*next_search(prepared, options)), has_terms(prepared)
            prepared, best = tf.cond(
                goes_on, lambda: self.revised(prepared, options, best, latest), lambda: (prepared, latest)
            )
            return goes_on & tf.reduce_any(prepared.rounds.is_pending), prepared, best

        return _repeated(advance, (tf.constant(True), prepared, nothing_found(prepared, options)))[1:]

    def _find(self, masked: Masked, translated: tf.Tensor, terms: tf.Tensor) -> WithTerms:
        return self.finder.with_terms(masked, translated, *checked_terms(terms))

    def _open(self, prepared: Prepared) -> Prepared:
        """A part that has no word but its terms becomes a sentence too."""
        lengths = tf.math.unsorted_segment_sum(prepared.tokens.row_lengths(), prepared.part, tf.size(prepared.copies))
        rounds = term_rounds.opened(prepared.rounds, lengths, self._tokenize, self._room)
        chosen = strings.indices_where((lengths > 0) | rounds.has_open_terms)
        return self._as_shown(prepared._replace(part=chosen, rows=tf.gather(prepared.parts.owner, chosen)), rounds)

    def _as_shown(self, prepared: Prepared, rounds: term_rounds.Rounds) -> Prepared:
        text, found = rounds.shown(), rounds.found
        kept = strings.indices_where(rounds.levels == term_rounds.MASKED)
        spans, rows, translated = (tf.gather(values, kept) for values in (*found.masked[1:], found.translated))
        return prepared._replace(
            masked=Masked(strings.join(text, prepared.parts.owner, tf.size(prepared.text)), spans, rows),
            translated=translated,
            parts=prepared.parts._replace(text=text),
            rounds=rounds,
            tokens=self._tokenize(tf.gather(text, prepared.part)),
            first_span=tf.gather(tf.cumsum(restoring.marks_in(text), exclusive=True), prepared.part),
        )

    def _fit(self, rounds: term_rounds.Rounds, answers: tf.Tensor) -> tf.Tensor:
        masked, _, terms = rounds.found
        owners = tf.concat([masked.rows, tf.size(masked.text) + rounds.part], 0)
        chosen = strings.indices_where(tf.tile(terms.is_asked, [2]) & (tf.gather(answers, owners) != ""))
        owners, checks = tf.gather(owners, chosen), tf.gather(tf.tile(terms.checks, [2]), chosen)
        is_missed = self._check.breaches(answers[:, None], owners, checks).is_missed[:, 0]
        return tf.where(strings.any_in_row(tf.boolean_mask(owners, is_missed), tf.size(answers)), "", answers)

    def _revise(
        self, prepared: Prepared, options: SearchOptions, best: Searched, latest: Searched
    ) -> tuple[Prepared, Searched]:
        """Returns the batch for the next round, and the best so far. latest: the answer to `next_search`."""
        search, chosen = next_search(prepared, options), prepared.pending
        parts, first_span = tf.gather(prepared.part, chosen), tf.gather(prepared.first_span, chosen)
        # With all its terms masked a sentence may have no word left, and is then its own translation.
        has_words = strings.has(tf.gather(prepared.parts.text, parts), LETTER)[:, None]
        own, earlier = numbered(search.marked.to_tensor(PAD)), tf.gather(best.scores, chosen)[:, :1]
        tokens = tf.where(has_words, latest.tokens, pack(tf.where(own == END, PAD, own)[:, None]))
        scores = tf.where(has_words, latest.scores, tf.where(earlier > ABSENT / 2, earlier, 0.0))
        scores = tf.where(tf.range(search.width) < tf.where(has_words, search.n_best[:, None], 1), scores, ABSENT)

        def check(owners: tf.Tensor, checks: tf.Tensor) -> Breaches:
            texts = self._decode(tokens, prepared._replace(part=parts, first_span=first_span))
            return self._check.breaches(tf.reshape(texts, tf.shape(tokens)), owners, checks)

        has_match = search.matches.similarities > 0 if search.matches else tf.zeros_like(parts, tf.bool)
        latest = Searched(tokens, scores, latest.read)
        rounds, latest, is_better = term_rounds.judged(prepared.rounds, parts, latest, has_match, check)
        better, wanted = strings.indices_where(is_better), slice(options.width)
        kept = (tf.gather(new, better) for new in (latest.tokens[:, wanted], latest.scores[:, wanted], latest.read))
        places = [tf.gather(chosen, better)[:, None]] * len(best)
        prepared = self._as_shown(prepared, rounds)
        if self._pivot:
            prepared = self._pivot.read_again(prepared, places[0][:, 0])
        return prepared, Searched(*map(tf.tensor_scatter_nd_update, best, places, kept))


def has_terms(prepared: Prepared) -> tf.Tensor:
    """Whether the next search is to be followed by `TermSearch.revised`."""
    rounds = prepared.rounds
    return (rounds.done[0] > 0) | tf.reduce_any(tf.gather(rounds.has_open_terms, prepared.part))


def next_search(prepared: Prepared, options: SearchOptions) -> Search:
    rounds, chosen = prepared.rounds, prepared.pending
    parts, beam_size, n_best = (tf.gather(values, chosen) for values in (prepared.part, *options[:2]))
    beam_size = tf.where(rounds.done[0] > 0, tf.minimum(beam_size, tf.maximum(n_best, LATER_BEAM_SIZE)), beam_size)
    n_best = tf.where(tf.gather(rounds.has_open_terms, parts), beam_size, n_best)
    matches = prepared.matches and prepared.matches.of(chosen).only(~tf.gather(rounds.drops_match, parts))
    width = tf.maximum(options.width, tf.reduce_max(n_best))
    return Search(tf.gather(prepared.tokens, chosen), beam_size, n_best, width, matches)


def _apart(function: Callable) -> Callable:
    """Traces the function once, for tensors of any size, and keeps its ops out of the signatures that call it."""
    traced: list[Callable] = []

    def any_size(value: tf.Tensor | tf.RaggedTensor | None) -> tf.TypeSpec | None:
        if isinstance(value, tf.RaggedTensor):
            return tf.RaggedTensorSpec([None, None], value.dtype, row_splits_dtype=value.row_splits.dtype)
        return None if value is None else tf.TensorSpec([None] * value.shape.rank, value.dtype)

    def call(*arguments: Any) -> Any:
        if not traced:  # A `tf.function` would trace it again while the model is being saved.
            apart = tf.function(function, autograph=False, experimental_attributes={"_noinline": True})
            traced.append(apart.get_concrete_function(*tf.nest.map_structure(any_size, arguments)))
        return traced[0](*arguments)

    return call


def _repeated[State: tuple](advance: Callable[..., State], state: State) -> State:
    """Advances the state while its first member is true. Its tensors may change their sizes, and it may hold None."""
    flat = tf.nest.flatten(state, expand_composites=True)

    def tensors_of(state: State) -> list[tf.Tensor]:
        return [tensor for tensor in tf.nest.flatten(state, expand_composites=True) if tensor is not None]

    def packed(tensors: Any) -> State:
        given = iter(tensors)
        members = [None if member is None else next(given) for member in flat]
        return tf.nest.pack_sequence_as(state, members, expand_composites=True)

    start = tensors_of(state)
    shapes = [tf.TensorShape([None] * tensor.shape.rank) for tensor in start]
    return packed(
        tf.while_loop(
            lambda goes_on, *_: goes_on,
            lambda *tensors: list(map(tf.ensure_shape, tensors_of(advance(*packed(tensors))), shapes)),
            start,
            shapes,
            parallel_iterations=1,
        )
    )
