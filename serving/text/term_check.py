"""Tells, inside the graph, whether translations have their terms."""

from typing import NamedTuple

import tensorflow as tf

from serving.settings import Languages
from serving.text import strings, term_rules
from serving.text.lemma_table import LemmaTable, word_ids
from serving.text.term_index import FORBIDDEN, VERBATIM
from serving.text.term_words import comparable, length, plain, rewritten, words_in

_replace = tf.strings.regex_replace


class Breaches(NamedTuple):
    """Both are bool [terms, width]."""

    is_missed: tf.Tensor
    is_forbidden: tf.Tensor


class TermCheck:
    """A translation has a term if it has each of its words: in any case and form, or in a compound."""

    def __init__(self, languages: Languages) -> None:
        self.lemmas, self._grammar = LemmaTable(languages.target), term_rules.grammar_of(languages)

    def breaches(self, translations: tf.Tensor, owners: tf.Tensor, checks: tf.Tensor) -> Breaches:
        """translations: string [count, width]. owners: int32 [terms], each term's row there. checks: as in `Terms`."""
        ways, width = strings.split(_replace(checks, "^\t", ""), "\t"), tf.shape(translations)[1]
        given = _replace(ways.text, "^.", "", False)
        texts = plain(tf.concat([given, _replace(given, self._grammar.separable_verb, r"\1 \2")], 0))
        kinds, terms = tf.tile(tf.strings.substr(ways.text, 0, 1), [2]), tf.tile(ways.owner, [2])
        said = plain(tf.reshape(translations, (-1,)))
        places = tf.gather(owners, terms)[:, None] * width + tf.range(width)

        whole, wanted = tf.gather(comparable(said), places), comparable(texts)
        is_verbatim = _contains(whole, wanted) | _contains(whole, tf.strings.upper(wanted, "utf-8"))
        is_there = tf.where(
            (kinds == VERBATIM)[:, None], is_verbatim, self._has(said, places, texts, kinds != FORBIDDEN)
        )

        def in_any(is_of_the_kind: tf.Tensor, holds: tf.Tensor) -> tf.Tensor:
            counts = tf.cast(is_of_the_kind[:, None] & holds, tf.int32)
            return tf.math.unsorted_segment_sum(counts, terms, tf.size(checks)) > 0

        has_a_target = strings.has(checks, f"\t[^{FORBIDDEN}]")
        is_found = in_any((kinds != FORBIDDEN) & (kinds != ""), is_there)
        return Breaches(has_a_target[:, None] & ~is_found, in_any(kinds == FORBIDDEN, is_there))

    def _has(self, said: tf.Tensor, places: tf.Tensor, texts: tf.Tensor, in_compounds: tf.Tensor) -> tf.Tensor:
        """Whether the translations at the places, int32 [texts, width], have all the words of each text."""
        theirs, ours, folding = words_in(said), words_in(texts), term_rules.without_accents()
        running = rewritten(strings.join(" " + theirs.text, theirs.owner, tf.size(said)), folding)
        stems = rewritten(ours.text, [(self.lemmas.endings.of_a_lemma, r"\1"), *folding])
        is_free = tf.gather(in_compounds, ours.owner) & (length(stems) >= term_rules.SHORTEST_IN_A_COMPOUND)
        places, is_short = tf.gather(places, ours.owner), length(stems) == term_rules.SHORTEST_IN_A_COMPOUND
        whole, later = (
            tf.gather(text, places) for text in (running, _replace(running, term_rules.START_OF_A_WORD, " "))
        )
        has_stem = _contains(whole, " " + stems)
        if self._grammar.joins_words:
            has_stem |= is_free[:, None] & _contains(tf.where(is_short[:, None], later, whole), stems)

        their_lemmas, our_lemmas = (
            tf.strings.as_string(self.lemmas.lemma_ids(side.text, word_ids(side.text))) for side in (theirs, ours)
        )
        listed = strings.join(" " + their_lemmas + " ", theirs.owner, tf.size(said))
        lacks = ~has_stem & ~_contains(tf.gather(listed, places), " " + our_lemmas + " ")
        return tf.math.unsorted_segment_sum(tf.cast(lacks, tf.int32), ours.owner, tf.size(texts)) == 0


def _contains(texts: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    """Whether each text, string [count, width], has its row's string, [count]. Returns bool [count, width]."""
    flat = tf.reshape(texts, (-1,))
    sought = tf.repeat(wanted, tf.shape(texts)[1])
    sizes, lengths = tf.strings.length(flat), tf.strings.length(sought)
    starts = tf.ragged.range(tf.maximum(sizes - lengths + 1, 0))
    owners = starts.value_rowids()
    # All the texts are cut from one string, since gathering each for each of its places would copy it as often.
    offsets = tf.gather(tf.cumsum(sizes, exclusive=True), owners) + starts.values
    pieces = tf.strings.substr(tf.strings.reduce_join(flat)[None], offsets, tf.gather(lengths, owners))
    found = tf.cast(pieces == tf.gather(sought, owners), tf.int32)
    return tf.reshape(tf.math.unsorted_segment_sum(found, owners, tf.size(flat)) > 0, tf.shape(texts))
