"""Finds terms inside the graph, and masks them. `serving.text.python_terms` has the same rules outside it."""

from typing import NamedTuple, Self

import tensorflow as tf

from model.tokens import RESERVED_PIECES
from serving.glossary import Glossary
from serving.settings import Languages
from serving.text import restoring, strings, term_rules
from serving.text.lemma_table import LemmaTable
from serving.text.marks import FREE, SPAN
from serving.text.refusing import required
from serving.text.rules import Masked
from serving.text.sentences import LETTER
from serving.text.term_index import VERBATIM, WANTED, Entries, Hits, Index, forms_of, glossary_tables, index_of, look_up
from serving.text.term_plurals import in_its_number
from serving.text.term_words import Words, comparable, length, lowered, plain, words_in

_replace, _match = tf.strings.regex_replace, tf.strings.regex_full_match
_RESERVED = f"[{RESERVED_PIECES[0]}-{RESERVED_PIECES[-1]}]"
# These bound the memory, for words that lie in many possible terms at once.
_COVERED_IN_ANY_BATCH, _MOST_OVERLAP = 100_000, 30
_OVERLAPPING = "The terms overlap too often in this text. Use shorter terms, or send less text at a time."


class Terms(NamedTuple):
    """What is known about each span that is a term. Each field is [spans], and empty or False for any other span."""

    as_written: tf.Tensor  # Its text, unless a model must not be shown that.
    hinted: tf.Tensor  # What is written into the source in its place, to lead a model to its translation.
    checks: tf.Tensor  # Its translations, each after a tab and WANTED, VERBATIM or FORBIDDEN.
    is_inflected: tf.Tensor
    is_asked: tf.Tensor  # Whether it came with the request.

    @classmethod
    def none_among(cls, spans: tf.Tensor) -> Self:
        return cls(*[tf.zeros_like(spans)] * 3, *[tf.zeros_like(spans, tf.bool)] * 2)


class WithTerms(NamedTuple):
    masked: Masked
    translated: tf.Tensor  # string [spans]: what each mark becomes in the translation
    terms: Terms


class TermFinder:
    """Finds the terms of a glossary, which it holds in variables, and those that come with each row."""

    def __init__(self, glossary: Glossary, languages: Languages, target_lemmas: LemmaTable) -> None:
        self._languages, self._grammar = languages, term_rules.grammar_of(languages)
        self._lemmas, self._target_lemmas = LemmaTable(languages.source), target_lemmas
        self.lemma_rows = [self._lemmas.rows, target_lemmas.rows]
        with tf.device("CPU"):
            tables = glossary_tables(glossary, self._lemmas)
            self.variables = [tf.Variable(values, trainable=False, shape=[None]) for values in tables]
        fields = len(Index._fields)
        self._index, self._entries = Index(*self.variables[:fields]), Entries(*self.variables[fields:])

    @property
    def has_a_glossary(self) -> tf.Tensor:
        return tf.size(self._index.lengths) > 0

    def with_terms(self, masked: Masked, translated: tf.Tensor, asked: Entries, rows: tf.Tensor) -> WithTerms:
        """Makes each term a span. It takes in those that it covers, and gives way to one that reaches past it.

        asked: the request's entries. rows: int32 [entries], the one that each came with.
        """
        text = plain(restoring.filled(masked.text, masked.spans))
        words = words_in(text)
        ids = forms_of(words, self._lemmas)
        own = look_up(words, ids, index_of(asked.term, self._lemmas, rows), asked, by_row=True)
        listed = look_up(words, ids, self._index, self._entries, by_row=False)
        hits = tf.nest.map_structure(lambda *fields: tf.concat(fields, 0), own, listed)
        covered, count = tf.reduce_sum(tf.cast(hits.words, tf.int64)), tf.size(words.text, tf.int64)
        is_bearable = covered <= _COVERED_IN_ANY_BATCH + _MOST_OVERLAP * count
        hits = hits._replace(first=required(is_bearable, _OVERLAPPING, hits.first))
        is_asked = tf.range(tf.size(hits.first)) < tf.size(own.first)
        return tf.cond(
            tf.size(hits.first) > 0,
            lambda: self._masked(masked, translated, text, words, hits, is_asked),
            lambda: WithTerms(masked, translated, Terms.none_among(translated)),
        )

    def _masked(
        self, masked: Masked, translated: tf.Tensor, text: tf.Tensor, words: Words, hits: Hits, is_asked: tf.Tensor
    ) -> WithTerms:
        characters = tf.strings.unicode_split(masked.text, "UTF-8")
        marks, owners = characters.values, tf.cast(characters.value_rowids(), tf.int32)
        of_spans = tf.where(is_mark := _match(marks, SPAN))
        originals = tf.tensor_scatter_nd_update(marks, of_spans, masked.spans)
        offsets = tf.cumsum(tf.pad(length(originals), [(1, 0)]))

        starts, ends = tf.gather(words.start, hits.first), tf.gather(words.end, hits.first + hits.words - 1)
        first, stop = tf.searchsorted(offsets, starts), tf.searchsorted(offsets, ends)
        forms = _stretches(tf.strings.unicode_split(text, "UTF-8").values, starts, ends)
        written, own = comparable(forms), comparable(plain(hits.entries.term))
        has_small_letters = tf.gather(strings.has(text, r"\p{Ll}"), tf.gather(words.owner, hits.first))
        fits = (tf.gather(offsets, first) == starts) & (tf.gather(offsets, stop) == ends)
        fits &= _has_its_case(hits.entries, written, own, has_small_letters) & self._has_its_use(words, hits, written)
        kept = _without_overlaps(hits, fits, [is_asked, ~hits.is_inflected, _starts_with(written, own)], words)
        checks = _checks_of(hits, fits, is_asked, kept)
        hits, first, stop, forms, written, own, is_asked = tf.nest.map_structure(
            lambda field: tf.gather(field, kept), (hits, first, stop, forms, written, own, is_asked)
        )

        shown, original = _stretches(marks, first, stop), _stretches(originals, first, stop)
        markers = tf.where(strings.has(forms, term_rules.MARKER), _replace(original, "(?s)^.*?([_~&]).*", r"\1"), "")
        entries, has_target = hits.entries, hits.entries.target != ""
        inflected = tf.where(hits.is_inflected & ~_is_name(entries) & ~entries.exact_case, written, "")
        targets = in_its_number(entries.target, inflected, self._languages, self._target_lemmas)
        targets = tf.where(has_target, markers + _in_its_case(targets, written, own), original)
        terms = Terms(
            tf.where(strings.has(shown, LETTER) & ~strings.has(shown, SPAN), shown, ""),
            tf.where(has_target, _replace(targets, _RESERVED, ""), ""),
            checks,
            hits.is_inflected,
            is_asked,
        )

        covered = tf.ragged.range(first, stop).values[:, None]
        marks = tf.tensor_scatter_nd_update(marks, covered, tf.fill(tf.shape(covered)[:1], ""))
        marks = tf.tensor_scatter_nd_update(marks, first[:, None], tf.fill(tf.shape(first), FREE))
        places = strings.indices_where(_match(marks, SPAN))
        # Each mark's row in the earlier spans, or else in the terms after them.
        of_terms = tf.size(translated) + tf.range(tf.size(first))
        sources = tf.gather(
            tf.tensor_scatter_nd_update(strings.running_count(is_mark), first[:, None], of_terms), places
        )
        spans, translated, terms = tf.nest.map_structure(
            lambda *both: tf.gather(tf.concat(both, 0), sources),
            (masked.spans, translated, Terms.none_among(translated)),
            (original, targets, terms),
        )
        return WithTerms(
            Masked(strings.join(marks, owners, tf.size(text)), spans, tf.gather(owners, places)), translated, terms
        )

    def _has_its_use(self, words: Words, hits: Hits, written: tf.Tensor) -> tf.Tensor:
        """Whether no noun's entry is used as a verb here, and no verb's as a noun. Returns bool [hits]."""
        entries, grammar = hits.entries, self._grammar
        texts, rows = tf.concat([[""], words.text, [""]], 0), tf.pad(words.owner, [(1, 1)])
        before, after = (
            tf.where(tf.gather(rows, place) == tf.gather(words.owner, hits.first), tf.gather(texts, place), "")
            for place in (hits.first, hits.first + hits.words + 1)
        )
        context = tf.strings.join([before, lowered(written), lowered(entries.term), after], "\t")
        seems_a_noun = _match(entries.term + "\t" + entries.target, grammar.noun_entry) & ~_is_name(entries)
        is_noun = tf.where(entries.part_of_speech == "", seems_a_noun, entries.part_of_speech == "noun")
        is_verb = entries.part_of_speech == "verb"
        return ~(is_noun & _match(context, grammar.used_as_a_verb)) & ~(
            is_verb & _match(context, grammar.used_as_a_noun)
        )


def _is_name(entries: Entries) -> tf.Tensor:
    return (entries.term == entries.target) & strings.has(entries.term, r"\p{Lu}")


def _has_its_case(entries: Entries, written: tf.Tensor, own: tf.Tensor, has_small_letters: tf.Tensor) -> tf.Tensor:
    """written, own: string [hits], the text and the term as `comparable` gives them. Returns bool [hits]."""
    is_same, is_in_capitals = _starts_with(written, own), _starts_with(written, tf.strings.upper(own, "utf-8"))
    is_abbreviated = _match(entries.term, term_rules.SHORT_WORD) & is_in_capitals & has_small_letters
    is_exact = entries.exact_case | _match(entries.term, term_rules.ABBREVIATION)
    return is_same | (~is_exact & tf.where(_is_name(entries), is_in_capitals, ~is_abbreviated))


def _in_its_case(target: tf.Tensor, written: tf.Tensor, own: tf.Tensor) -> tf.Tensor:
    """Returns each translation with the capitals that the text has and the term lacks. string [hits]."""
    initial = tf.strings.upper(_replace(target, "^(.).*", r"\1"), "utf-8") + _replace(target, "^.", "", False)
    target = tf.where(_match(written, r"\p{Lu}.*") & ~_match(own, r"\p{Lu}.*"), initial, target)
    is_in_capitals = _match(written, r"\P{Ll}*\p{Lu}\P{Ll}+") & strings.has(own, r"\p{Ll}")
    return tf.where(is_in_capitals, tf.strings.upper(target, "utf-8"), target)


def _without_overlaps(hits: Hits, fits: tf.Tensor, merits: list[tf.Tensor], words: Words) -> tf.Tensor:
    """Returns the indices of the hits that count: the longest, then the first, then the one with the first merit.

    fits, merits: bool [hits].
    """
    count, worth = tf.size(fits), tf.cast(hits.words, tf.int64) * 2**32 - tf.cast(hits.first, tf.int64)
    for merit in merits:
        worth = 2 * worth + tf.cast(merit, tf.int64)
    ranks = tf.math.invert_permutation(tf.math.top_k(worth, count).indices)
    covered = tf.ragged.range(hits.first, hits.first + hits.words)
    places, owners = covered.values, tf.cast(covered.value_rowids(), tf.int32)

    def best_rival(rivals: tf.Tensor) -> tf.Tensor:
        of_words = tf.gather(tf.where(rivals, ranks, count), owners)
        best = tf.math.unsorted_segment_min(of_words, places, tf.size(words.text))
        return tf.math.unsorted_segment_min(tf.gather(best, places), owners, count)

    kept = best_rival(fits) == ranks
    # One that lost only to another loser gets a second chance.
    return strings.indices_where(kept | (best_rival(fits & (best_rival(kept) == count)) == ranks))


def _checks_of(hits: Hits, fits: tf.Tensor, is_asked: tf.Tensor, kept: tf.Tensor) -> tf.Tensor:
    """Returns those of each kept hit, string [kept]. Where a word may be a noun or a verb, both entries count."""
    entries = hits.entries
    kinds = tf.where(entries.exact_case | _is_name(entries), VERBATIM, WANTED)
    checks = tf.where(entries.target != "", "\t" + kinds + entries.target, "") + entries.others
    groups = tf.unique(tf.strings.as_string(2 * hits.first + tf.cast(is_asked, tf.int32)) + " " + entries.term).idx
    return tf.gather(strings.join(tf.where(fits, checks, ""), groups, tf.size(groups)), tf.gather(groups, kept))


def _starts_with(text: tf.Tensor, start: tf.Tensor) -> tf.Tensor:
    lengths = tf.strings.length(start)
    return tf.strings.substr(text, 0 * lengths, lengths) == start


def _stretches(characters: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor) -> tf.Tensor:
    taken = tf.ragged.range(starts, ends)
    return strings.join(tf.gather(characters, taken.flat_values), taken.value_rowids(), tf.size(starts))
