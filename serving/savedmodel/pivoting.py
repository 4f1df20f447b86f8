"""Gives a batch to the second leg in the first leg's English.

The memory and the terms have read the real source by then, and each translation takes its form from that too. The
spans are put into their English order, so the searches of both engines and the later stages need not know of this.
"""

import tensorflow as tf

from model.search.bounds import ABSENT
from serving.savedmodel.batched_search import SentenceMatches
from serving.savedmodel.batches import Pivoted, Prepared
from serving.savedmodel.first_leg import RESERVED, English, FirstLeg, relabelled, relabelled_text, span_numbers
from serving.text.tokenizer import GraphTokenizerSide


class Pivot:
    """english: the second leg's source side.

    longest: the most tokens of a sentence that it can read. room: the most of a sentence and its match.
    """

    def __init__(self, first_leg: FirstLeg, english: GraphTokenizerSide, longest: int, room: int) -> None:
        self._first_leg, self._english, self._longest, self._room = first_leg, english, longest, room

    def read(self, prepared: Prepared) -> Prepared:
        """Translates the sentences that are left to search, and the sources of their matches."""
        sources, matches = tf.gather(prepared.parts.text, prepared.part), prepared.matches
        if matches:  # A translation is checked against its match's source, which the second leg must be able to read.
            theirs = self._first_leg.tokenizer.source.decode(matches.sources)
            english = self._first_leg.of_sentences(relabelled_text(theirs, sources)).text
            matches = matches._replace(sources=self._english.encode(relabelled_text(english, theirs)))
        found = self._translated(sources)
        return self._in_english(prepared, Pivoted(found, found, matches))

    def read_again(self, prepared: Prepared, improved: tf.Tensor) -> Prepared:
        """Translates the sentences of the next round for terms. improved: those that the latest round did best."""
        assert prepared.pivoted
        (latest, kept, matches), pending = prepared.pivoted, prepared.pending
        kept = _updated(kept, improved, English(*(tf.gather(values, improved) for values in latest)))
        found = self._translated(tf.gather(prepared.parts.text, tf.gather(prepared.part, pending)))
        return self._in_english(prepared, Pivoted(_updated(kept, pending, found), kept, matches))

    def _translated(self, sources: tf.Tensor) -> English:
        """A sentence whose English is absent or too long has failed. Only its spans and a stop are left to search."""
        text, means = self._first_leg.of_sentences(sources)
        has_failed = (means < ABSENT / 2) | (self._english.encode(text).row_lengths() > self._longest)
        rest = tf.strings.regex_replace(text, f"[^{RESERVED}]", "") + "."
        return English(tf.where(has_failed, rest, text), tf.where(has_failed, ABSENT, means))

    def _in_english(self, prepared: Prepared, pivoted: Pivoted) -> Prepared:
        """prepared: with its spans in the source's order."""
        text, sources = pivoted.latest.text, tf.gather(prepared.parts.text, prepared.part)
        tokens = self._english.encode(relabelled_text(text, sources)).with_row_splits_dtype(tf.int32)
        numbers = span_numbers(text).with_row_splits_dtype(tf.int32)
        rows = numbers.value_rowids()
        ranks, starts = tf.range(tf.size(rows)) - tf.gather(numbers.row_starts(), rows), prepared.first_span
        places, origins = (tf.gather(starts, rows) + within for within in (ranks, numbers.values))
        order = tf.tensor_scatter_nd_update(tf.range(tf.size(prepared.translated)), places[:, None], origins)
        if matches := pivoted.matches:
            slots = tf.gather(numbers.row_starts(), rows) + numbers.values
            new = numbers.with_values(tf.tensor_scatter_nd_update(ranks, slots[:, None], ranks))
            targets, theirs = relabelled(matches.tokens, new), relabelled(matches.sources, new)
            lengths = tf.cast(tokens.row_lengths(), tf.int64) + targets.row_lengths()
            fits = tf.maximum(lengths, theirs.row_lengths()) < self._room
            matches = SentenceMatches(targets, matches.similarities, theirs).only(fits)
        return prepared._replace(
            masked=prepared.masked._replace(spans=tf.gather(prepared.masked.spans, order)),
            translated=tf.gather(prepared.translated, order),
            tokens=tokens,
            matches=matches,
            pivoted=pivoted,
        )


def _updated(old: English, sentences: tf.Tensor, new: English) -> English:
    return English(*map(tf.tensor_scatter_nd_update, old, [sentences[:, None]] * len(old), new))
