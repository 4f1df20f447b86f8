"""Text in, text out, in ops that a stock TF Serving has.

Translating has three stages. `prepare` masks, splits and tokenizes the text. The sentences are then resolved: `recall`
answers those that the memory has and finds fuzzy matches for the others, and `resolve` searches for their translations,
in further rounds where terms are missing. `restore` turns the tokens into text, puts the protected spans back and joins
each row. For a model with a first leg, `to_search` turns the sentences into English before they are searched.
"""

from typing import Any

import tensorflow as tf

from model.bundle import ModelBundle
from model.search.beam import length_penalty
from model.search.bounds import ABSENT
from model.tokens import FIRST_RESERVED, PAD, is_span
from serving.memory.entries import TranslationMemory, use_of
from serving.memory.exact import Senses
from serving.memory.fuzzy import LEAST_SIMILARITY_TO_SERVE, FuzzyMatches
from serving.memory.look_ups import look_ups
from serving.memory.tables import table
from serving.savedmodel.batched_search import BatchedSearch, SentenceMatches
from serving.savedmodel.batches import Prepared, Provenance, Resolved, SearchOptions, Translated
from serving.savedmodel.checked_search import CheckedSearch, Searched
from serving.savedmodel.first_leg import FirstLeg
from serving.savedmodel.fused_weights import Fusing
from serving.savedmodel.limits import checked_n_best
from serving.savedmodel.network import ServedNetwork
from serving.savedmodel.pivoting import Pivot
from serving.savedmodel.shortlist import Shortlist
from serving.savedmodel.stand_in_search import GraphStandIns
from serving.savedmodel.term_rounds import all_masked
from serving.savedmodel.term_search import TermSearch
from serving.savedmodel.threads import head_partitions_for
from serving.savedmodel.token_rows import unpack
from serving.segments import DRAFT
from serving.settings import MAX_BEAM_SIZE, SHORT_SENTENCE
from serving.text import labels, masking, numbers, restoring, sentences, strings
from serving.text.gaps import GapFiller
from serving.text.marks import WHITE
from serving.text.rules import Rules
from serving.text.stand_ins import stand_ins_of
from serving.text.tokenizer import GraphTokenizer, GraphTokenizerSide
from serving.text.typography import typeset
from serving.text.typography_rules import typography_of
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
        self.typography = typography_of(model, manifest.languages.target)
        self.rules = Rules.of(decoding, manifest.languages, model.outer_tokenizer)
        self.first_leg, self._pivot = None, None
        if model.first_leg:
            self.first_leg = FirstLeg(model.first_leg, decoding, manifest.languages.source, manifest.max_length)
            self._pivot = Pivot(self.first_leg, self.tokenizer.source, self.longest, manifest.max_length)
        self.stand_ins = GraphStandIns(stand_ins_of(model.tokenizer)) if model.tokenizer.stand_ins else None
        self.gaps = GapFiller(model.tokenizer, manifest.languages.target) if model.tokenizer.stand_ins else None
        positions = self.longest + len(self.tokenizer.prefix_ids) + 2
        common = shortlist.always if shortlist else None
        fusing = None if has_plain_weights(model) else Fusing(head_partitions_for(shape), common)
        self.network = ServedNetwork(model.weights, shape, positions, fusing)
        self.reads_matches = model.origin.reads_matches and use_of(memory) == "fuzzy"
        self._search = BatchedSearch(
            self.network, self.tokenizer, decoding, self.longest, shortlist, self.stand_ins, self.reads_matches
        )
        self.terms = TermSearch(manifest, self._tokenized, lambda *given: self._masked_texts(*given)[0], self._pivot)
        self.variables = [*self.network.variables, *self._search.shortlist_variables]
        self.variables += self.first_leg.network.variables if self.first_leg else []
        # Its weights and its bias, or nothing. It is fitted only once the graph has been saved.
        self.calibration = table(manifest.calibration.parameters if manifest.calibration else [], tf.float32)
        self.look_ups = look_ups(memory, self.rules)
        self.memory, self.fuzzy = self.look_ups
        parts = self.network, self.tokenizer, self.stand_ins, manifest.max_length
        self._checked = CheckedSearch(self._search.run, *parts) if self.fuzzy else None
        self.search = self._search_on_the_cpu  # It takes the arguments of `BatchedSearch.run`.
        if decoding.engine != "graph":  # That engine's fallback then shares it with the other signatures.
            self.search = tf.function(self.search, autograph=False)

    @property
    def reader(self) -> GraphTokenizerSide:
        """The side that reads the real source."""
        return (self.first_leg.tokenizer if self.first_leg else self.tokenizer).source

    def with_provenance(
        self,
        text: tf.Tensor,
        beam_size: tf.Tensor,
        n_best: tf.Tensor,
        senses: Senses | None = None,
        terms: tf.Tensor | None = None,
    ) -> tuple[Translated, Provenance]:
        """Runs all three stages. text: string [batch]; beam_size (0 for the default), n_best: int32 [batch]."""
        prepared, resolved = self.resolve(self.to_search(text, senses, terms), beam_size, n_best)
        return (found := self.restore(prepared, resolved)), self.provenance(prepared, resolved, found)

    def to_search(self, text: tf.Tensor, senses: Senses | None, terms: tf.Tensor | None) -> Prepared:
        """Runs all that comes before the search."""
        prepared = self.recall(self.prepare(text, senses, terms))
        return self._pivot.read(prepared) if self._pivot else prepared

    def prepare(self, text: tf.Tensor, senses: Senses | None = None, terms: tf.Tensor | None = None) -> Prepared:
        """Masks the protected spans, splits each row into sentences, and tokenizes them.

        text: string [batch]. terms: string [batch], each a JSON object or empty.
        """
        manifest, has_stand_ins = self.manifest, self.stand_ins is not None
        masked, translated = masking.mask(strings.valid_utf8(text), self.rules, self.reader.encode)
        found = self.terms.found(masked, translated, tf.zeros_like(text) if terms is None else terms)
        parts, tokens = sentences.split(
            found.masked.text, manifest.languages, self._tokenized, manifest.max_length, has_stand_ins
        )
        chosen, marks = strings.indices_where(tokens.row_lengths() > 0), restoring.marks_in(parts.text)
        rows, tokens, first_span = (
            tf.gather(of_parts, chosen) for of_parts in (parts.owner, tokens, tf.cumsum(marks, exclusive=True))
        )
        copies, rounds = restoring.filled(parts.text, found.translated), all_masked(found, parts.text, marks)
        senses, none = senses or Senses.none_for(text), tf.zeros_like(copies, tf.bool)
        of_parts = parts, copies, none, none, rounds
        return self.terms.opened(
            Prepared(text, senses, found.masked, found.translated, *of_parts, chosen, rows, tokens, first_span)
        )

    def _tokenized(self, parts: tf.Tensor) -> tf.RaggedTensor:
        return self.reader.encode(labels.plain(parts)).with_row_splits_dtype(tf.int32)

    def recall(self, prepared: Prepared) -> Prepared:
        """Answers each row, or else each part, that is in the memory. Only the other sentences are left to search."""
        if not self.memory:
            return prepared
        parts, batch = prepared.parts, tf.size(prepared.text)
        originals = restoring.filled(parts.text, prepared.masked.spans)
        texts = tf.concat([strings.valid_utf8(prepared.text), originals], 0)
        _, found, is_draft = self.memory.answers(texts, prepared.senses, tf.concat([tf.range(batch), parts.owner], 0))
        found = self.terms.fitting(prepared, found)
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
        sources = self.reader.encode(labels.plain(found.sources))
        fits = tf.maximum(source_lengths + lengths, tf.cast(sources.row_lengths(), tf.int32)) < self.manifest.max_length
        is_used = fits & (lengths > 0) & (found.similarities >= LEAST_SIMILARITY_TO_SERVE)

        return SentenceMatches(tokens, found.similarities, sources).only(is_used)

    def resolve(self, prepared: Prepared, beam_size: tf.Tensor, n_best: tf.Tensor) -> tuple[Prepared, Resolved]:
        """Searches for each sentence's translations, and returns the batch as the model read it for those.

        beam_size (0 for the default), n_best: int32 [batch].
        """
        options = self.search_options(prepared, beam_size, n_best)
        prepared, (tokens, scores, read) = self.terms.searched(self.search, prepared, options)
        return prepared, Resolved(tokens, scores, read, options.row_n_best)

    def search_options(self, prepared: Prepared, beam_size: tf.Tensor, n_best: tf.Tensor) -> SearchOptions:
        n_best = tf.clip_by_value(n_best, 1, MAX_BEAM_SIZE)
        asked, wanted = tf.gather(beam_size, prepared.rows), tf.gather(n_best, prepared.rows)
        beam_size = tf.where(asked > 0, asked, self._default_beam_sizes(prepared, wanted))
        width = checked_n_best(tf.maximum(tf.reduce_max(n_best), 1), prepared.text, prepared.parts.text)
        return SearchOptions(tf.minimum(tf.maximum(beam_size, wanted), MAX_BEAM_SIZE), wanted, width, n_best)

    def _default_beam_sizes(self, prepared: Prepared, n_best: tf.Tensor) -> tf.Tensor | int:
        """A short sentence keeps the whole beam if there is a choice to make, of alternatives or for its terms."""
        decoding, lengths = self.manifest.decoding, tf.cast(prepared.tokens.row_lengths(), tf.int32)
        if not decoding.short_beam_size:
            return decoding.beam_size
        if prepared.matches and self.reads_matches:
            of_match = tf.cast(prepared.matches.tokens.row_lengths(), tf.int32)
            lengths += of_match + tf.sign(of_match)
        has_choice = (n_best > 1) | tf.gather(prepared.rounds.has_open_terms, prepared.part)
        short = min(decoding.short_beam_size, decoding.beam_size)
        return tf.where((lengths <= SHORT_SENTENCE) & ~has_choice, short, decoding.beam_size)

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
        if prepared.pivoted:
            is_written &= prepared.pivoted.latest.means[:, None] > ABSENT / 2
        texts = tf.where(is_written, texts, NO_TRANSLATION)
        texts = tf.tensor_scatter_nd_update(tf.tile(copies[:, None], (1, width)), prepared.part[:, None], texts)
        translations = strings.join(texts, parts.owner, batch)

        scores = tf.math.unsorted_segment_sum(resolved.scores, rows, batch)
        has_sentences = strings.any_in_row(rows, batch)
        present = (tf.range(width) < tf.where(has_sentences, resolved.n_best, 1)[:, None]) & (scores > ABSENT / 2)
        translations, scores = tf.where(present, translations, ""), tf.where(present, scores, ABSENT)
        failed = strings.any_in_row(tf.boolean_mask(rows, ~is_written[:, 0]), batch)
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
        if prepared.pivoted:  # A translation is no surer than its English.
            means += prepared.pivoted.latest.means
        means = tf.clip_by_value(means, _LOWEST_MEAN, 0.0)
        similarities = (
            tf.where(resolved.read != "", prepared.matches.similarities, 0.0) if prepared.matches else 0 * means
        )
        evidence = tf.stack([means, tf.math.log1p(-means * lengths), tf.math.log(lengths), similarities], 1)

        has_recalled, has_draft = (
            strings.any_in_row(tf.gather(prepared.parts.owner, strings.indices_where(is_so)), batch)
            for is_so in (prepared.is_recalled, prepared.is_draft)
        )
        origin = tf.where(has_draft, DRAFT, tf.where(has_recalled, "memory", "copy"))
        origin = tf.where(found.failed, "failed", tf.where(strings.any_in_row(prepared.rows, batch), "model", origin))
        if prepared.matches and self.reads_matches:
            return Provenance(origin, has_draft, evidence, unpack(resolved.read).to_tensor(PAD))
        return Provenance(origin, has_draft, evidence, tf.zeros((tf.size(prepared.rows), 0), tf.int32))

    def _texts(self, packed: tf.Tensor, prepared: Prepared) -> tf.Tensor:
        """Decodes packed tokens into text, with the spans put back. Both are string [sentences, width]."""
        texts, placed = self._masked_texts(packed, prepared)
        of_rows = prepared.rows, strings.valid_utf8(prepared.text)
        texts = typeset(tf.reshape(texts, tf.shape(packed)), *of_rows, self.typography, self.manifest.languages.source)
        texts, spans = tf.reshape(texts, (-1,)), tf.gather(prepared.translated, placed)
        return tf.reshape(restoring.tightened(restoring.with_spans(texts, spans)), tf.shape(packed))

    def _masked_texts(self, packed: tf.Tensor, prepared: Prepared) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns string [sentences * width], and the span that each of its marks stands for, int32 [marks]."""
        tokens = unpack(tf.reshape(packed, (-1,)))
        ids, indices = tokens.flat_values, strings.indices_where(is_span(tokens.flat_values))
        rows = tf.searchsorted(tf.cast(tokens.row_splits[1:], tf.int32), indices, side="right") // tf.shape(packed)[1]
        placed = tf.gather(ids, indices) - FIRST_RESERVED + tf.gather(prepared.first_span, rows)
        tokens, side = tokens.with_values(tf.where(is_span(ids), FIRST_RESERVED, ids)), self.tokenizer.target
        parts = tf.gather(prepared.part, tf.range(tf.size(packed)) // tf.shape(packed)[1])
        of_rows, sources = tf.gather(prepared.parts.owner, parts), tf.gather(prepared.parts.text, parts)
        texts = self.gaps.decode(side, tokens, sources) if self.gaps else side.decode(tokens)
        texts = labels.with_initial_of(sources, texts) if self.stand_ins else texts
        texts = restoring.harmless(restoring.without_inventions(texts), strings.valid_utf8(prepared.text), of_rows)
        return labels.formed_like(sources, texts), placed
