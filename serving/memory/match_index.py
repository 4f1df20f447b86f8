"""Finds, among millions of texts, those that take the fewest word edits to reach from a query.

An inverted index lists the texts that have each word and each pair of neighbouring words. The texts that share most
of them with the query are then compared with it word by word.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from serving.memory.tables import table
from serving.text import strings

MOST_WORDS = 128  # A longer text is not indexed, and finds nothing.
# These three bound the work for a query. A common word's texts are read only in part, so the votes are a poor
# guess, and many candidates are compared.
POSTINGS_PER_QUERY = 32_768
FEWEST_POSTINGS_PER_FEATURE = 32
CANDIDATES = 512

# A posting is one int64: from its highest bits down, a feature, the length of a text that has it, and that text.
_FEATURES, _LENGTH, _FEATURE = 2**27, 2**27, 2**35
_TEXTS_AT_ONCE = 50_000


class IndexTables(NamedTuple):
    postings: tf.Variable  # int64 [postings], ascending
    words: tf.Variable  # int32 [words]: those of all the texts, end to end
    starts: tf.Variable  # int32 [texts + 1]: where each text's words begin


class Candidates(NamedTuple):
    """For each query, the texts that were compared with it. The similarity is 0 where there are fewer."""

    texts: tf.Tensor  # int32 [queries, CANDIDATES]
    similarities: tf.Tensor  # float32 [queries, CANDIDATES]: 1 less the edits for each word of the longer text


def build_index(words: tf.RaggedTensor) -> IndexTables:
    """words: int32 [texts, None]."""
    postings = [np.array([-1])]  # No feature's, so that the table is never empty.
    for first in range(0, int(words.nrows()), _TEXTS_AT_ONCE):
        features, texts, lengths = _features(words[first : first + _TEXTS_AT_ONCE])
        postings.append((features + lengths * _LENGTH + texts + first).numpy())
    ascending = np.concatenate(postings)
    ascending.sort()
    distinct = ascending[np.append(True, ascending[1:] != ascending[:-1])]
    return IndexTables(table(distinct, tf.int64), table(words.values, tf.int32), table(words.row_splits, tf.int32))


def sharing_words(index: IndexTables, queries: tf.RaggedTensor, budget: int) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Returns queries in ascending order, texts that share features with them, and a guess at their similarity.

    queries: int32 [queries, None]. budget: the postings to read for each. Each result is [found].
    """
    # Gathering from the variable itself would make every later read of it a copy.
    postings, (features, owners, lengths) = tf.convert_to_tensor(index.postings), _features(queries)
    bounds = tf.concat([features, features + (lengths + 1) * _LENGTH, features + _FEATURE], 0)
    first, first_longer, end = tf.split(tf.searchsorted(postings, bounds, out_type=tf.int64), 3)
    # Of a common feature's texts, only those of about the query's length are read.
    most = tf.maximum(budget // (2 * lengths + 1), FEWEST_POSTINGS_PER_FEATURE)
    start = tf.maximum(first, tf.minimum(first_longer - 3 * most // 4, end - most))
    places = tf.ragged.range(start, tf.minimum(start + most, end))
    # Each posting's feature is exchanged for its query, so that equal values are votes for one text.
    ballots = tf.gather(postings, places.values) + tf.gather(owners * _FEATURE - features, places.value_rowids())
    found, _, votes = tf.unique_with_counts(ballots)
    found_for, rest = tf.cast(found // _FEATURE, tf.int32), found % _FEATURE
    longer = tf.maximum(tf.gather(queries.row_lengths(), found_for), tf.cast(rest // _LENGTH, tf.int32))
    return found_for, tf.cast(rest % _LENGTH, tf.int32), tf.cast(votes, tf.float32) / tf.cast(longer, tf.float32)


def compared(
    index: IndexTables, queries: tf.RaggedTensor, owners: tf.Tensor, texts: tf.Tensor, guesses: tf.Tensor
) -> Candidates:
    """Compares each query with its most promising texts. The last three arguments are as `sharing_words` gives them."""
    count = tf.cast(queries.nrows(), tf.int32)
    firsts = tf.searchsorted(owners, tf.range(count))
    columns = tf.range(tf.size(owners)) - tf.gather(firsts, owners)
    width = tf.maximum(tf.reduce_max(columns) + 1, CANDIDATES)
    guesses, columns = tf.math.top_k(tf.scatter_nd(tf.stack([owners, columns], 1), guesses, (count, width)), CANDIDATES)
    places = tf.cast(tf.where(guesses > 0), tf.int32)
    texts = tf.gather(texts, tf.gather_nd(firsts[:, None] + columns, places))

    def rows_of(words: tf.Tensor, starts: tf.Tensor, rows: tf.Tensor) -> tf.RaggedTensor:
        taken = tf.ragged.range(tf.gather(starts, rows), tf.gather(starts, rows + 1))
        return taken.with_values(tf.gather(words, taken.values))

    ours, theirs = rows_of(queries.values, queries.row_splits, places[:, 0]), rows_of(index.words, index.starts, texts)
    return Candidates(
        *(tf.scatter_nd(places, values, (count, CANDIDATES)) for values in (texts, similarities(ours, theirs)))
    )


def similarities(ours: tf.RaggedTensor, theirs: tf.RaggedTensor) -> tf.Tensor:
    """Returns 1 less the Levenshtein distance over the longer length, float32 [count]. Both are int32 [count, None]."""
    longer = tf.maximum(tf.maximum(ours.row_lengths(), theirs.row_lengths()), 1)
    # One more row, since the op refuses to compare nothing.
    shape = tf.stack([tf.size(longer, tf.int64) + 1, tf.reduce_max(tf.concat([longer, [1]], 0))])
    sides = (tf.SparseTensor(side.to_sparse().indices, side.values, shape) for side in (ours, theirs))
    return 1 - tf.edit_distance(*sides, normalize=False)[:-1] / tf.cast(longer, tf.float32)


def _features(words: tf.RaggedTensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Returns each feature as the highest bits of a posting, with its text and that text's length, int64 [features].

    A text's features are its words and its pairs of neighbours. Its beginning and its end count as neighbours.
    """
    ids, texts = tf.cast(words.values, tf.int64), words.value_rowids()
    lengths, ranks = tf.gather(words.row_lengths(), texts), tf.range(tf.size(ids)) - tf.gather(words.row_splits, texts)
    before = tf.where(ranks > 0, tf.roll(ids, 1, 0), 1)
    features = tf.stack([ids, 1_000_003 * before + ids, 1_000_003 * ids + 1], 1) % _FEATURES * _FEATURE
    fits = lengths <= MOST_WORDS
    kept = strings.indices_where(tf.reshape(tf.stack([fits, fits, fits & (ranks + 1 == lengths)], 1), (-1,)))
    texts, lengths = (tf.cast(tf.gather(values, kept // 3), tf.int64) for values in (texts, lengths))
    return tf.gather(tf.reshape(features, (-1,)), kept), texts, lengths
