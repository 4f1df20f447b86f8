"""Takes the protected spans and the glossary's terms out of text."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import tensorflow as tf

from serving.text import glossary, patterns, strings
from serving.text.marks import CLOSING, FREE, OPENING, ORDERED
from serving.text.stand_ins import CLOSING_TAG, MARK_PATTERNS
from serving.text.strings import Parts

type Convert = Callable[[Parts], tf.Tensor]  # Returns each part's text as the target language writes it.


class Masked(NamedTuple):
    """Text whose protected spans and glossary terms have been replaced by marks."""

    text: tf.Tensor  # string [batch], with a mark for each span
    spans: tf.Tensor  # string [spans]: what each mark becomes in the translation, in order
    span_rows: tf.Tensor  # int32 [spans]


def unconverted(parts: Parts) -> tf.Tensor:
    return parts.text


def mask(text: tf.Tensor, protected: str, terms: Mapping[str, str], convert: Convert = unconverted) -> Masked:
    """Replaces each protected span and glossary term with a mark. text: string [batch], valid UTF-8."""
    parts, translated = with_glossary(text, strings.around(text, protected), terms)
    translated = tf.where(translated == parts.text, convert(parts), translated)
    indices = strings.indices_where(parts.rank % 2 == 1)
    spans = tf.gather(translated, indices)
    rows = tf.gather(parts.owner, indices)
    masked = tf.tensor_scatter_nd_update(parts.text, indices[:, None], plain_marks(spans))
    return Masked(strings.join(masked, parts.owner, tf.size(text)), spans, rows)


def with_glossary(text: tf.Tensor, parts: Parts, terms: Mapping[str, str]) -> tuple[Parts, tf.Tensor]:
    """Returns the parts with the glossary's terms among their spans, and each part's text with the terms translated."""
    return _with_terms(text, parts, glossary.with_capitals(terms)) if terms else (parts, parts.text)


def plain_marks(spans: tf.Tensor) -> tf.Tensor:
    """Returns the mark of each span for a model that has learnt the reserved pieces. Both are string [spans]."""
    is_ordered = tf.strings.regex_full_match(spans, patterns.KEEPS_ORDER)
    return tf.where(is_ordered, tf.where(tf.strings.regex_full_match(spans, CLOSING_TAG), CLOSING, ORDERED), FREE)


def stand_in_marks(spans: tf.Tensor, rows: tf.Tensor, batch: tf.Tensor) -> tf.Tensor:
    """Does `stand_ins.marks_of` for each row. spans: string [spans]; rows: int32 [spans]. Returns string [spans]."""
    marks = tf.fill(tf.shape(spans), FREE)
    for mark, pattern in reversed(MARK_PATTERNS):
        marks = tf.where(tf.strings.regex_full_match(spans, pattern), mark, marks)
    closing_tags = tf.math.unsorted_segment_sum(tf.cast(marks == CLOSING, tf.int32), rows, batch)
    return tf.where((marks == OPENING) & (tf.gather(closing_tags, rows) == 0), ORDERED, marks)


def _with_terms(text: tf.Tensor, parts: Parts, terms: dict[str, str]) -> tuple[Parts, tf.Tensor]:
    """Splits at the terms too. Also returns the parts with each term translated.

    A term takes in the spans that it covers, as in `COVID-19 test`, and gives way to one that reaches past it.
    """
    fenced = tf.strings.regex_replace(text, glossary.FENCE, "\x02")
    fenced = tf.strings.regex_replace(fenced, glossary.WORD, rf"{glossary.FENCE}\0{glossary.FENCE}")
    found = strings.around(fenced, glossary.pattern_of(terms))
    found = found._replace(text=tf.strings.regex_replace(found.text, glossary.FENCE, ""))

    spans, matches = _extents(parts), _extents(found)
    is_kept = ~tf.reduce_any(_inside(matches, spans), axis=1)
    matches = tf.boolean_mask(matches, is_kept)
    spans = tf.boolean_mask(spans, ~_inside(2 * spans[:, :1] + 1, 2 * matches)[:, 0])

    # With a byte between rows, no cut is shared by two of them.
    row_ends = tf.cumsum(tf.strings.length(text) + 1)
    cuts = tf.sort(tf.concat([[0], tf.reshape(spans, (-1,)), tf.reshape(matches, (-1,)), row_ends], 0))
    starts, owner = cuts[:-1], tf.searchsorted(row_ends, cuts[:-1], side="right")
    ends = tf.minimum(cuts[1:], tf.gather(row_ends, owner) - 1)
    every_byte = tf.strings.bytes_split(text + " ").flat_values
    taken = tf.ragged.range(starts, ends)
    pieces = strings.join(tf.gather(every_byte, taken.flat_values), taken.value_rowids(), tf.size(starts))
    return strings.ranked(pieces, owner), looked_up(pieces, terms)


def _extents(parts: Parts) -> tf.Tensor:
    """Returns each match's start and end [matches, 2] in all the rows, laid end to end with a byte between them."""
    lengths = tf.strings.length(parts.text)
    ends = tf.cumsum(lengths) + parts.owner
    return tf.gather(tf.stack([ends - lengths, ends], 1), strings.indices_where(parts.rank % 2 == 1))


def _inside(offsets: tf.Tensor, extents: tf.Tensor) -> tf.Tensor:
    """Whether each offset lies strictly within one of the extents [count, 2], which are in order."""
    flat = tf.reshape(offsets, (-1,))
    begun, ended = tf.searchsorted(extents[:, 0], flat), tf.searchsorted(extents[:, 1], flat, side="right")
    return tf.reshape(begun > ended, tf.shape(offsets))


def looked_up(text: tf.Tensor, terms: dict[str, str]) -> tf.Tensor:
    """Replaces each string that is a term with its translation.

    It searches constants, since a lookup table would need an initialiser.
    """
    with tf.init_scope():
        hashes = strings.hashed(tf.constant(list(terms))).numpy()
    order = hashes.argsort()
    index = tf.minimum(tf.searchsorted(hashes[order], strings.hashed(text)), len(terms) - 1)
    entries = list(terms.items())
    source, target = tf.unstack(tf.gather([entries[position] for position in order], index), axis=1)
    return tf.where(source == text, target, text)
