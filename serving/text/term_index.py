"""Looks terms up by a hash of their words, so that neither the time nor the graph depends on the glossary."""

from typing import NamedTuple

import tensorflow as tf

from serving.glossary import Glossary, entries_of
from serving.text import strings
from serving.text.lemma_table import LemmaTable, word_ids
from serving.text.term_words import Words, plain, words_in

WANTED, VERBATIM, FORBIDDEN = "+", "=", "-"  # One of these begins each translation that is checked.
# These bound the work for a text in which every word begins many terms.
_MOST_LENGTHS, _MOST_ENTRIES = 3, 4
_FORMS = 3  # Words are compared as they are written, by their lemmas and by their stems.
_BASE = 0x5851F42D4C957F2D  # It is odd, so it has an inverse in int64's arithmetic.
_INVERSE = (pow(_BASE, -1, 2**64) + 2**63) % 2**64 - 2**63
_ROW_SALT = 0x2545F4914F6CDD1D


class Entries(NamedTuple):
    """Each field is [entries], and a string unless it is a flag."""

    term: tf.Tensor
    target: tf.Tensor
    part_of_speech: tf.Tensor
    others: tf.Tensor  # The admitted and the forbidden translations, each after a tab and WANTED or FORBIDDEN.
    exact_case: tf.Tensor


class Index(NamedTuple):
    keys: tf.Tensor  # int64 [3 * entries], in order
    entries: tf.Tensor  # int32 [3 * entries]
    lengths: tf.Tensor  # int32 [lengths]: the numbers of words that terms have, the highest first


GLOSSARY_TABLES = len(Index._fields) + len(Entries._fields)


class Hits(NamedTuple):
    """Stretches of words that may be terms. Each field is [hits]."""

    entries: Entries
    first: tf.Tensor  # int32: its first word
    words: tf.Tensor  # int32: how many it has
    is_inflected: tf.Tensor


def index_of(terms: tf.Tensor, lemmas: LemmaTable, rows: tf.Tensor | None = None) -> Index:
    """Gives each term a key for each of its forms.

    terms: string [entries]. rows: int32 [entries], the one row that each is for, unless they are for all.
    """
    words, count = words_in(plain(terms)), tf.size(terms)
    lengths = tf.math.unsorted_segment_sum(tf.ones_like(words.owner), words.owner, count)
    exact, of_lemmas, stems = tf.unstack(forms_of(words, lemmas))
    # A word on its own is not reduced to its lemma, or `blocked` would be a term for `block`.
    loose = tf.where(tf.gather(lengths, words.owner) > 1, of_lemmas, stems)
    powers = tf.gather(_powers(_BASE, words.text), strings.ranked(words.text, words.owner).rank)
    ids = tf.stack([exact, loose, stems], 1)
    keys = tf.math.unsorted_segment_sum(ids * powers[:, None], words.owner, count)
    keys = tf.reshape(keys if rows is None else keys + _salt(rows)[:, None], (-1,))
    order = tf.math.top_k(tf.bitwise.invert(keys), tf.size(keys)).indices  # Of equal values it takes the first.
    distinct = tf.unique(lengths).y
    return Index(tf.gather(keys, order), order // _FORMS, tf.math.top_k(distinct, tf.size(distinct)).values)


def forms_of(words: Words, lemmas: LemmaTable) -> tf.Tensor:
    """Returns the ids of the words, of their lemmas or else stems, and of their stems. int64 [3, words]."""
    stems = lemmas.stem_ids(words.text)
    return tf.stack([word_ids(words.text), lemmas.lemma_ids(words.text, stems), stems])


def look_up(words: Words, ids: tf.Tensor, index: Index, entries: Entries, by_row: bool) -> Hits:
    """ids: int64 [3, words], as `forms_of` gives them."""
    count, lengths = tf.size(words.text), tf.convert_to_tensor(index.lengths)
    sums = tf.cumsum(tf.pad(ids * _powers(_BASE, words.text), [(0, 0), (1, 0)]), 1)
    stops = tf.range(count)[:, None] + lengths
    keys = tf.gather(sums, tf.minimum(stops, count), axis=1) - sums[:, :-1, None]
    keys *= _powers(_INVERSE, words.text)[:, None]  # [3, words, lengths]
    queries = tf.reshape(keys + _salt(words.owner)[:, None] if by_row else keys, (-1,))
    # With one more key, no table is empty.
    table = tf.concat([index.keys, [tf.int64.max]], 0)
    starts, ends = (tf.reshape(tf.searchsorted(table, queries, side), tf.shape(keys)) for side in ("left", "right"))
    last_rows = tf.gather(tf.pad(words.owner, [(0, 1)], constant_values=-1), tf.minimum(stops - 1, count))
    is_hit = (ends > starts) & (last_rows == words.owner[:, None])
    is_hit &= (tf.range(_FORMS) < _FORMS - 1)[:, None, None] | (lengths > 1)  # One known word's stem proves too little.
    places = tf.cast(tf.where(is_hit & (tf.cumsum(tf.cast(is_hit, tf.int32), 2) <= _MOST_LENGTHS)), tf.int32)
    starts, ends = tf.gather_nd(starts, places), tf.gather_nd(ends, places)
    found = tf.ragged.range(starts, tf.minimum(ends, starts + _MOST_ENTRIES))
    form, first, of_length = tf.unstack(tf.gather(places, found.value_rowids()), 3, axis=1)
    chosen = tf.gather(index.entries, found.values)
    return Hits(
        Entries(*(tf.gather(field, chosen) for field in entries)), first, tf.gather(lengths, of_length), form > 0
    )


def glossary_tables(glossary: Glossary, lemmas: LemmaTable) -> list[tf.Tensor]:
    """Returns the fields of the glossary's `Index` and `Entries`, which a version holds as variables."""
    rows = [
        (
            term.strip(),
            entry.target,
            entry.part_of_speech,
            "".join(
                [*(f"\t{WANTED}{one}" for one in entry.admitted), *(f"\t{FORBIDDEN}{one}" for one in entry.forbidden)]
            ),
            entry.exact_case,
        )
        for term, entry in entries_of(glossary)
    ]
    kinds = enumerate([tf.string] * 4 + [tf.bool])
    entries = Entries(*(tf.constant([row[column] for row in rows], kind) for column, kind in kinds))
    return [*index_of(entries.term, lemmas), *entries]


def _powers(base: int, words: tf.Tensor) -> tf.Tensor:
    return tf.math.cumprod(tf.fill(tf.shape(words), tf.constant(base, tf.int64)), exclusive=True)


def _salt(rows: tf.Tensor) -> tf.Tensor:
    return tf.cast(rows, tf.int64) * _ROW_SALT
