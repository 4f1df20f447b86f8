"""Finds the glossary's terms inside the graph."""

import tensorflow as tf

from serving.text import glossary, strings
from serving.text.strings import Parts


def with_terms(text: tf.Tensor, parts: Parts, terms: dict[str, str]) -> tuple[Parts, tf.Tensor]:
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
