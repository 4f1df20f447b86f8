"""Takes the protected spans and the glossary's terms out of text."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import tensorflow as tf

from serving.text import glossary, patterns, strings
from serving.text.marks import CLOSING, FREE, OPENING, ORDERED
from serving.text.stand_ins import CLOSING_TAG, MARK_PATTERNS
from serving.text.strings import Parts
from serving.text.terms import with_terms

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
    return with_terms(text, parts, glossary.with_capitals(terms)) if terms else (parts, parts.text)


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
