"""Finds the glossary's terms inside the graph."""

import tensorflow as tf

from serving.text import accelerators, glossary, strings
from serving.text.strings import Parts

_replace = tf.strings.regex_replace


def with_terms(text: tf.Tensor, parts: Parts, terms: dict[str, str]) -> tuple[Parts, tf.Tensor]:
    """Splits at the terms too. Also returns the parts with each term translated. terms: with their variants.

    A term takes in the spans that it covers, as in `COVID-19 test`, and gives way to one that reaches past it.
    """
    plain = _plain(text)
    lower = _replace(tf.strings.lower(_replace(plain, "İ", "i"), "utf-8"), "ς", "σ")
    fenced = _replace(lower, glossary.WORD, rf"{glossary.FENCE}\0{glossary.FENCE}")
    found = strings.around(fenced, glossary.pattern_of(terms))
    found = found._replace(text=_replace(found.text, glossary.FENCE, ""))
    spans, matches = _extents(parts), _extents(found)
    characters, plain_characters = (tf.strings.unicode_split(side + " ", "UTF-8").flat_values for side in (text, plain))

    forms = _replace(_stretches(plain_characters, matches[:, 0], matches[:, 1]), glossary.MARKER, "")
    translations = looked_up(forms, terms, tf.zeros_like(forms))  # One in another case is no term: `us` for `US`.
    kept = strings.indices_where(~tf.reduce_any(_inside(matches, spans), axis=1) & (translations != ""))
    matches, forms, translations = (tf.gather(values, kept) for values in (matches, forms, translations))
    spans = tf.boolean_mask(spans, ~_inside(2 * spans[:, :1] + 1, 2 * matches)[:, 0])

    # With a character between rows, no cut is shared by two of them.
    row_ends = tf.cumsum(_length(text) + 1)
    cuts = tf.sort(tf.concat([[0], tf.reshape(spans, (-1,)), tf.reshape(matches, (-1,)), row_ends], 0))
    starts, owner = cuts[:-1], tf.searchsorted(row_ends, cuts[:-1], side="right")
    pieces = _stretches(characters, starts, tf.minimum(cuts[1:], tf.gather(row_ends, owner) - 1))
    places = tf.searchsorted(starts, matches[:, 0], side="right") - 1
    written = tf.gather(pieces, places)
    markers = tf.where(_length(written) > _length(forms), _replace(written, "(?s)^.*?([_~&]).*", r"\1"), "")
    return strings.ranked(pieces, owner), tf.tensor_scatter_nd_update(pieces, places[:, None], markers + translations)


def _plain(text: tf.Tensor) -> tf.Tensor:
    """Returns the rows with the characters that terms are sought in, and as many of them."""
    for pattern, plain in (*glossary.TYPED_AS.items(), (f"[{glossary.FENCE}{glossary.MARKER}]", "\x02")):
        text = _replace(text, pattern, plain)
    moved = rf"\1{glossary.MARKER}\2\3"
    text = _replace(_replace(text, r"(^|\s)()[~&](\pL)", moved), r"(^|\s)(\pL+)[~&](\p{Ll})", moved)
    in_a_label = _replace(text, r"(^|\s)((?:\p{Lu}\p{Ll}*)?)_(\pL)", moved)
    return tf.where(strings.has(text, accelerators.SENTENCE), text, in_a_label)


def _length(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.length(text, unit="UTF8_CHAR")


def _stretches(characters: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor) -> tf.Tensor:
    taken = tf.ragged.range(starts, ends)
    return strings.join(tf.gather(characters, taken.flat_values), taken.value_rowids(), tf.size(starts))


def _extents(parts: Parts) -> tf.Tensor:
    """Returns each match's start and end [matches, 2] in all the rows, laid end to end with a character between."""
    lengths = _length(parts.text)
    ends = tf.cumsum(lengths) + parts.owner
    return tf.gather(tf.stack([ends - lengths, ends], 1), strings.indices_where(parts.rank % 2 == 1))


def _inside(offsets: tf.Tensor, extents: tf.Tensor) -> tf.Tensor:
    """Whether each offset lies strictly within one of the extents [count, 2], which are in order."""
    flat = tf.reshape(offsets, (-1,))
    begun, ended = tf.searchsorted(extents[:, 0], flat), tf.searchsorted(extents[:, 1], flat, side="right")
    return tf.reshape(begun > ended, tf.shape(offsets))


def looked_up(text: tf.Tensor, terms: dict[str, str], otherwise: tf.Tensor) -> tf.Tensor:
    """Returns the translation of each string that is a term.

    It searches constants, since a lookup table would need an initialiser.
    """
    with tf.init_scope():
        hashes = strings.hashed(tf.constant(list(terms))).numpy()
    order = hashes.argsort()
    index = tf.minimum(tf.searchsorted(hashes[order], strings.hashed(text)), len(terms) - 1)
    entries = list(terms.items())
    source, target = tf.unstack(tf.gather([entries[position] for position in order], index), axis=1)
    return tf.where(source == text, target, otherwise)
