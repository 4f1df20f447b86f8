"""Text in, text out, in ops that a stock TF Serving has.

Translating has three stages. `prepare` masks, splits and tokenizes the text. The sentences are then resolved: `recall`
answers those that the memory has and finds fuzzy matches for the others, and `resolve` searches for their translations,
in further rounds where terms are missing. `restore` turns the tokens into text, puts the protected spans back and joins each row.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from model.bundle import ModelBundle
from model.search.beam import length_penalty
from model.search.constraints import ABSENT
from model.tokens import END, FIRST_RESERVED, PAD, is_span
from serving.memory.entries import TranslationMemory, use_of
from serving.memory.exact import Senses
from serving.memory.fuzzy import LEAST_SIMILARITY_TO_SERVE, FuzzyMatches
from serving.memory.look_ups import look_ups
from serving.savedmodel import term_rounds
from serving.savedmodel.batched_search import BatchedSearch, SentenceMatches
from serving.savedmodel.batches import Prepared, Provenance, Resolved, Search, SearchOptions, Translated, nothing_found
from serving.savedmodel.checked_search import CheckedSearch, Searched
from serving.savedmodel.fused_weights import Fusing
from serving.savedmodel.limits import checked_n_best, checked_terms
from serving.savedmodel.network import ServedNetwork
from serving.savedmodel.shortlist import Shortlist
from serving.savedmodel.stand_in_search import GraphStandIns
from serving.savedmodel.threads import head_partitions_for
from serving.savedmodel.token_rows import numbered, pack, unpack
from serving.segments import DRAFT
from serving.settings import MAX_BEAM_SIZE, primary_language
from serving.text import capitals, labels, masking, numbers, restoring, sentences, strings
from serving.text.marks import FREE, SPAN, WHITE
from serving.text.rules import Masked, Rules
from serving.text.stand_ins import stand_ins_of
from serving.text.term_check import Breaches, TermCheck
from serving.text.terms import TermFinder, Terms, WithTerms
from serving.text.tokenizer import GraphTokenizer
from serving.version import Manifest, has_plain_weights

NO_TRANSLATION = "\ufffd"  # For a sentence whose search fails. Its source would pass for a translation.
_LOWEST_MEAN = -20.0  # A search that finds nothing scores ABSENT, which would swamp a calibration.


class TranslationGraph:
    """Builds the ops that translate with one model. The manifest gives the languages and the decoding settings."""

    def __init__(
        self,
        model: ModelBundle,
        manifest: Manifest,
        shortlist: Shortlist | None = None,
        memory: TranslationMemory | None = None,
    ) -> None:
        self.manifest, decoding, shape = manifest, manifest.decoding, model.architecture
        self.longest = max(2 * manifest.max_length, decoding.max_output_length or 0)
        self.tokenizer, self.pieces = GraphTokenizer(model.tokenizer), model.tokenizer.pieces
        self.rules = Rules.of(decoding, manifest.languages, model.tokenizer)
        self.stand_ins = GraphStandIns(stand_ins_of(model.tokenizer)) if model.tokenizer.stand_ins else None
        positions = self.longest + len(self.tokenizer.prefix_ids) + 2
        common = shortlist.always if shortlist else None
        fusing = None if has_plain_weights(model) else Fusing(head_partitions_for(shape), common)
        self.network = ServedNetwork(model.weights, shape, positions, fusing)
        self.reads_matches = model.origin.reads_matches and use_of(memory) == "fuzzy"
        self._search = BatchedSearch(
            self.network, self.tokenizer, decoding, self.longest, shortlist, self.stand_ins, self.reads_matches
        )
        self._check = TermCheck(manifest.languages)
        self.terms = TermFinder(manifest.glossary, manifest.languages, self._check.lemmas)
        self.variables = [*self.network.variables, *self._search.shortlist_variables, *self.terms.lemma_rows]
        self._with_terms, self._opened, self.revised, self._fitting = map(
            _apart, (self._with_terms_found, self._with_terms_shown, self._revise, self._with_the_asked_terms)
        )
        self.look_ups = look_ups(memory, self.rules)
        self.memory, self.fuzzy = self.look_ups
        parts = self.network, self.tokenizer, self.stand_ins, manifest.max_length
        self._checked = CheckedSearch(self._search.run, *parts) if self.fuzzy else None
        self.search = self._search_on_the_cpu  # It takes the arguments of `BatchedSearch.run`.
        if decoding.engine != "graph":  # That engine's fallback then shares it with the other signatures.
            self.search = tf.function(self.search, autograph=False)

    def with_provenance(
        self,
        text: tf.Tensor,
        beam_size: tf.Tensor,
        n_best: tf.Tensor,
        senses: Senses | None = None,
        terms: tf.Tensor | None = None,
    ) -> tuple[Translated, Provenance]:
        """Runs all three stages. text: string [batch]; beam_size (0 for the default), n_best: int32 [batch]."""
        prepared = self.recall(self.prepare(text, senses, terms))
        prepared, resolved = self.resolve(prepared, beam_size, n_best)
        return (found := self.restore(prepared, resolved)), self.provenance(prepared, resolved, found)

    def prepare(self, text: tf.Tensor, senses: Senses | None = None, terms: tf.Tensor | None = None) -> Prepared:
        """Masks the protected spans, splits each row into sentences, and tokenizes them.

        text: string [batch]. terms: string [batch], each a JSON object or empty.
        """
        manifest, has_stand_ins = self.manifest, self.stand_ins is not None
        masked, translated = masking.mask(strings.valid_utf8(text), self.rules, self.tokenizer.source.encode)
        terms = tf.zeros_like(text) if terms is None else terms
        found = WithTerms(masked, translated, Terms.none_among(translated))
        may_have_terms = self.terms.has_a_glossary | tf.reduce_any(terms != "")
        found = tf.cond(may_have_terms, lambda: self._with_terms(masked, translated, terms), lambda: found)

        parts, tokens = sentences.split(
            found.masked.text, manifest.languages, self._tokenized, manifest.max_length, has_stand_ins
        )
        rounds = term_rounds.without_terms(found, parts.text, _marks_in(parts.text))
        copies = restoring.filled(parts.text, found.translated)
        senses, none = senses or Senses.none_for(text), tf.zeros_like(copies, tf.bool)
        chosen = strings.indices_where(tokens.row_lengths() > 0)
        spans_before = tf.cumsum(_marks_in(parts.text), exclusive=True)
        of_sentences = (tf.gather(of_parts, chosen) for of_parts in (parts.owner, tokens, spans_before))
        prepared = Prepared(text, senses, *found[:2], parts, copies, none, none, rounds, chosen, *of_sentences)
        has_terms = tf.reduce_any(found.terms.as_written != "")
        return tf.cond(has_terms, lambda: self._opened(prepared, tokens.row_lengths()), lambda: prepared)

    def _tokenized(self, parts: tf.Tensor) -> tf.RaggedTensor:
        return self.tokenizer.source.encode(labels.plain(parts)).with_row_splits_dtype(tf.int32)

    def _with_terms_found(self, masked: Masked, translated: tf.Tensor, terms: tf.Tensor) -> WithTerms:
        return self.terms.with_terms(masked, translated, *checked_terms(terms))

    def _with_terms_shown(self, prepared: Prepared, lengths: tf.Tensor) -> Prepared:
        """A part that has no word but its terms becomes a sentence too. lengths: int32 [parts], in tokens."""
        room = self.manifest.max_length * 3 // 2  # The text was cut to `max_length` with a mark for each term.
        rounds = term_rounds.opened(prepared.rounds, lengths, self._tokenized, room)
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
            tokens=self._tokenized(tf.gather(text, prepared.part)),
            first_span=tf.gather(tf.cumsum(_marks_in(text), exclusive=True), prepared.part),
        )

    def recall(self, prepared: Prepared) -> Prepared:
        """Answers each row, or else each part, that is in the memory. Only the other sentences are left to search."""
        if not self.memory:
            return prepared
        parts, batch = prepared.parts, tf.size(prepared.text)
        originals = restoring.filled(parts.text, prepared.masked.spans)
        texts = tf.concat([strings.valid_utf8(prepared.text), originals], 0)
        _, found, is_draft = self.memory.answers(texts, prepared.senses, tf.concat([tf.range(batch), parts.owner], 0))
        has_asked = tf.reduce_any(prepared.rounds.found.terms.is_asked) & tf.reduce_any(found != "")
        found = tf.cond(has_asked, lambda: self._fitting(prepared.rounds, found), lambda: found)
        is_draft &= found != ""
        of_row, of_part = tf.gather(found, parts.owner), found[batch:]
        answers = tf.where(of_row == "", of_part, tf.where(parts.rank == 0, of_row, ""))
        is_recalled = (of_row != "") | (of_part != "")
        left = strings.indices_where(~tf.gather(is_recalled, prepared.part))
        prepared = prepared._replace(
            copies=tf.where(is_recalled, answers, prepared.copies),
            is_recalled=is_recalled,
            is_draft=tf.where(of_row == "", is_draft[batch:], tf.gather(is_draft, parts.owner)),
            **{name: tf.gather(getattr(prepared, name), left) for name in ("part", "rows", "tokens", "first_span")},
        )
        return prepared._replace(matches=self._matches(prepared, self.fuzzy)) if self.fuzzy else prepared

    def _with_the_asked_terms(self, rounds: term_rounds.Rounds, answers: tf.Tensor) -> tf.Tensor:
        """Empties the memory's answers that lack a term of the request. answers: string [batch + parts]."""
        masked, _, terms = rounds.found
        owners = tf.concat([masked.rows, tf.size(masked.text) + rounds.part], 0)
        chosen = strings.indices_where(tf.tile(terms.is_asked, [2]) & (tf.gather(answers, owners) != ""))
        owners, checks = tf.gather(owners, chosen), tf.gather(tf.tile(terms.checks, [2]), chosen)
        is_missed = self._check.breaches(answers[:, None], owners, checks).is_missed[:, 0]
        return tf.where(_any_in_row(tf.boolean_mask(owners, is_missed), tf.size(answers)), "", answers)

    def _matches(self, prepared: Prepared, fuzzy: FuzzyMatches) -> SentenceMatches:
        """Returns the match of each sentence, if it is close enough and both fit into the model together."""
        # A match would have a masked term, or a word that the model cannot spell, as text beside the mark for it.
        is_ordinary = tf.strings.regex_full_match(prepared.masked.spans, self.rules.for_a_model)
        is_ordinary &= numbers.are_the_same(prepared.masked.spans, prepared.translated)
        others_before = strings.running_count(tf.pad(~is_ordinary, [(0, 1)]))
        spans = tf.cast(tf.reduce_sum(tf.cast(is_span(prepared.tokens), tf.int32), 1), tf.int32)
        has_others = tf.gather(others_before, prepared.first_span + spans) > tf.gather(
            others_before, prepared.first_span
        )

        found = fuzzy.find(tf.where(has_others, "", tf.gather(prepared.parts.text, prepared.part)))
        tokens = self.tokenizer.target.encode(found.translations)
        lengths, source_lengths = (tf.cast(side.row_lengths(), tf.int32) for side in (tokens, prepared.tokens))
        sources = self.tokenizer.source.encode(labels.plain(found.sources))
        fits = tf.maximum(source_lengths + lengths, tf.cast(sources.row_lengths(), tf.int32)) < self.manifest.max_length
        is_used = fits & (lengths > 0) & (found.similarities >= LEAST_SIMILARITY_TO_SERVE)

        return SentenceMatches(tokens, found.similarities, sources).only(is_used)

    def resolve(self, prepared: Prepared, beam_size: tf.Tensor, n_best: tf.Tensor) -> tuple[Prepared, Resolved]:
        """Searches for each sentence's translations, and returns the batch as the model read it for those.

        beam_size (0 for the default), n_best: int32 [batch].
        """
        options = self.search_options(prepared, beam_size, n_best)

        def advance(_: tf.Tensor, prepared: Prepared, best: Searched) -> tuple[tf.Tensor, Prepared, Searched]:
            latest = self.search(*self.next_search(prepared, options))
            has_terms = self.has_terms(prepared)
            prepared, best = tf.cond(
                has_terms, lambda: self.revised(prepared, options, best, latest), lambda: (prepared, latest)
            )
            return has_terms & tf.reduce_any(prepared.rounds.is_pending), prepared, best

        _, prepared, best = _repeated(advance, (tf.constant(True), prepared, nothing_found(prepared, options)))
        return prepared, Resolved(*best, options.row_n_best)

    def has_terms(self, prepared: Prepared) -> tf.Tensor:
        """Whether the next search is to be followed by `revised`."""
        rounds = prepared.rounds
        return (rounds.done[0] > 0) | tf.reduce_any(tf.gather(rounds.has_open_terms, prepared.part))

    def next_search(self, prepared: Prepared, options: SearchOptions) -> Search:
        rounds, chosen = prepared.rounds, prepared.pending
        parts, beam_size, n_best = (tf.gather(values, chosen) for values in (prepared.part, *options[:2]))
        n_best = tf.where(tf.gather(rounds.has_open_terms, parts), beam_size, n_best)
        matches = prepared.matches and prepared.matches.of(chosen).only(~tf.gather(rounds.drops_match, parts))
        width = tf.maximum(options.width, tf.reduce_max(n_best))
        return Search(tf.gather(prepared.tokens, chosen), beam_size, n_best, width, matches)

    def _revise(
        self, prepared: Prepared, options: SearchOptions, best: Searched, latest: Searched
    ) -> tuple[Prepared, Searched]:
        """Returns the batch for the next round, and the best so far. latest: what `next_search` has found."""
        search, chosen = self.next_search(prepared, options), prepared.pending
        parts, first_span, earlier = (
            tf.gather(values, chosen) for values in (prepared.part, prepared.first_span, best.scores)
        )
        # With all its terms masked a sentence may have no word left, and is then its own translation.
        has_words = strings.has(tf.gather(prepared.parts.text, parts), sentences.LETTER)[:, None]
        own = numbered(search.marked.to_tensor(PAD))
        tokens = tf.where(has_words, latest.tokens, pack(tf.where(own == END, PAD, own)[:, None]))
        scores = tf.where(has_words, latest.scores, tf.maximum(earlier[:, :1], _LOWEST_MEAN))
        scores = tf.where(tf.range(search.width) < tf.where(has_words, search.n_best[:, None], 1), scores, ABSENT)

        def check(owners: tf.Tensor, checks: tf.Tensor) -> Breaches:
            texts, _ = self._masked_texts(tokens, prepared._replace(part=parts, first_span=first_span))
            return self._check.breaches(tf.reshape(texts, tf.shape(tokens)), owners, checks)

        has_match = search.matches.similarities > 0 if search.matches else tf.zeros_like(parts, tf.bool)
        latest = Searched(tokens, scores, latest.read)
        rounds, latest, is_better = term_rounds.judged(prepared.rounds, parts, latest, has_match, check)
        better, cut = strings.indices_where(is_better), slice(options.width)
        latest = Searched(
            *(tf.gather(new, better) for new in (latest.tokens[:, cut], latest.scores[:, cut], latest.read))
        )
        places = [tf.gather(chosen, better)[:, None]] * len(best)
        return self._as_shown(prepared, rounds), Searched(*map(tf.tensor_scatter_nd_update, best, places, latest))

    def search_options(self, prepared: Prepared, beam_size: tf.Tensor, n_best: tf.Tensor) -> SearchOptions:
        n_best = tf.clip_by_value(n_best, 1, MAX_BEAM_SIZE)
        beam_size = tf.where(beam_size > 0, beam_size, self.manifest.decoding.beam_size)
        beam_size = tf.minimum(tf.maximum(beam_size, n_best), MAX_BEAM_SIZE)
        width = checked_n_best(tf.maximum(tf.reduce_max(n_best), 1), prepared.text, prepared.parts.text)
        return SearchOptions(tf.gather(beam_size, prepared.rows), tf.gather(n_best, prepared.rows), width, n_best)

    def _search_on_the_cpu(self, *arguments: Any) -> Searched:
        with tf.device("CPU"):  # A loop that stays one op cannot span devices, and a GPU has no string ops.
            if self._checked:
                return self._checked.run(*arguments)
            tokens, scores = self._search.run(*arguments)
            return Searched(tokens, scores, tf.zeros_like(tokens[:, 0]))

    def restore(self, prepared: Prepared, resolved: Resolved) -> Translated:
        """Joins each row from its translated sentences and its copied parts, with the spans back in place."""
        masked, parts, copies, rows = prepared.masked, prepared.parts, prepared.copies, prepared.rows
        batch, width = tf.size(prepared.text), tf.shape(resolved.scores)[1]
        texts = self._texts(resolved.tokens, prepared)
        is_written = strings.has(texts, f"[^{WHITE}]")
        texts = tf.where(is_written, texts, NO_TRANSLATION)
        texts = tf.tensor_scatter_nd_update(tf.tile(copies[:, None], (1, width)), prepared.part[:, None], texts)
        translations = strings.join(texts, parts.owner, batch)

        scores = tf.math.unsorted_segment_sum(resolved.scores, rows, batch)
        has_sentences = _any_in_row(rows, batch)
        present = (tf.range(width) < tf.where(has_sentences, resolved.n_best, 1)[:, None]) & (scores > ABSENT / 2)
        translations, scores = tf.where(present, translations, ""), tf.where(present, scores, ABSENT)
        failed = _any_in_row(tf.boolean_mask(rows, ~is_written[:, 0]), batch)
        # Only `attention` asks for these two, so no other signature pays for their padding.
        marked, best = prepared.tokens.to_tensor(PAD), unpack(resolved.tokens[:, 0]).to_tensor(PAD)
        of_sentences = rows, prepared.first_span, marked, best
        return Translated(translations, scores, prepared.translated, masked.rows, *of_sentences, masked.spans, failed)

    def provenance(self, prepared: Prepared, resolved: Resolved, found: Translated) -> Provenance:
        """The evidence begins with the mean log-probability of the sentence's pieces, with its END.

        Then come the logarithms of its total surprisal and of its length, and the similarity of its fuzzy match.
        """
        batch, best = tf.size(prepared.text), unpack(resolved.tokens[:, 0])
        is_scored = tf.ones_like(best.values, tf.bool)
        if self.stand_ins:  # The space before a span was a part of its stand-in.
            is_scored = (best.values != self.stand_ins.plain.space) | ~is_span(tf.roll(best.values, -1, 0))
        lengths = tf.math.unsorted_segment_sum(tf.cast(is_scored, tf.float32), best.value_rowids(), best.nrows()) + 1
        means = resolved.scores[:, 0] * length_penalty(lengths, self.manifest.decoding.length_penalty) / lengths
        means = tf.clip_by_value(means, _LOWEST_MEAN, 0.0)
        similarities = (
            tf.where(resolved.read != "", prepared.matches.similarities, 0.0) if prepared.matches else 0 * means
        )
        evidence = tf.stack([means, tf.math.log1p(-means * lengths), tf.math.log(lengths), similarities], 1)

        has_recalled, has_draft = (
            _any_in_row(tf.gather(prepared.parts.owner, strings.indices_where(is_so)), batch)
            for is_so in (prepared.is_recalled, prepared.is_draft)
        )
        origin = tf.where(has_draft, DRAFT, tf.where(has_recalled, "memory", "copy"))
        origin = tf.where(found.failed, "failed", tf.where(_any_in_row(prepared.rows, batch), "model", origin))
        if prepared.matches and self.reads_matches:
            return Provenance(origin, has_draft, evidence, unpack(resolved.read).to_tensor(PAD))
        return Provenance(origin, has_draft, evidence, tf.zeros((tf.size(prepared.rows), 0), tf.int32))

    def _texts(self, packed: tf.Tensor, prepared: Prepared) -> tf.Tensor:
        """Decodes packed tokens into text, with the spans put back. Both are string [sentences, width]."""
        texts, placed = self._masked_texts(packed, prepared)
        spans = tf.gather(prepared.translated, placed)
        return tf.reshape(restoring.tightened(restoring.with_spans(texts, spans)), tf.shape(packed))

    def _masked_texts(self, packed: tf.Tensor, prepared: Prepared) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns string [sentences * width], and the span that each of its marks stands for, int32 [marks]."""
        tokens = unpack(tf.reshape(packed, (-1,)))
        ids, indices = tokens.flat_values, strings.indices_where(is_span(tokens.flat_values))
        rows = tf.searchsorted(tf.cast(tokens.row_splits[1:], tf.int32), indices, side="right") // tf.shape(packed)[1]
        placed = tf.gather(ids, indices) - FIRST_RESERVED + tf.gather(prepared.first_span, rows)
        texts = self.tokenizer.target.decode(tokens.with_values(tf.where(is_span(ids), FIRST_RESERVED, ids)))
        parts = tf.gather(prepared.part, tf.range(tf.size(packed)) // tf.shape(packed)[1])
        of_rows = tf.gather(prepared.parts.owner, parts)
        texts = restoring.harmless(restoring.without_inventions(texts), strings.valid_utf8(prepared.text), of_rows)
        sources, language = tf.gather(prepared.parts.text, parts), primary_language(self.manifest.languages.target)
        return labels.formed_like(sources, capitals.restored(sources, texts, self.tokenizer.plain, language)), placed


def _marks_in(text: tf.Tensor) -> tf.Tensor:
    return (tf.strings.length(text) - tf.strings.length(tf.strings.regex_replace(text, SPAN, ""))) // len(FREE.encode())


def _apart(function: Callable) -> Callable:
    """Traces the function once for all signatures, and keeps its ops out of them, so text without terms pays for none."""
    return tf.function(function, autograph=False, reduce_retracing=True, experimental_attributes={"_noinline": True})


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


def _any_in_row(rows: tf.Tensor, batch: tf.Tensor) -> tf.Tensor:
    """Returns whether each row is among `rows`, int32 [count]. The result is bool [batch]."""
    return tf.math.unsorted_segment_sum(tf.ones_like(rows), rows, batch) > 0
