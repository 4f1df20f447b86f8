"""Learns the vocabulary shortlist from the training pairs, and sizes it on the dev pairs."""

import numpy as np
from scipy import sparse

from model.data.batching import Sentences, TokenPairs
from model.tokens import FIRST_BYTE
from serving.savedmodel.shortlist import Shortlist

SAMPLED_PAIRS = 500_000
SAMPLED_MEETINGS = 200_000_000  # Co-occurrences of a source piece and a target piece. This bounds the time.
SIZES = (2_048, 4_096, 8_192)  # Numbers of common pieces. Each source piece gets a sixteenth as many candidates.
LEAST_COVERAGE = 0.98
FEWEST_DEV_PAIRS = 100
_PIECES_AT_ONCE = 512


def learn_shortlist(train: TokenPairs, dev: TokenPairs, vocabulary_size: int) -> Shortlist | None:
    """Returns the smallest shortlist that covers nearly all pieces of the dev targets.

    Returns None if there are too few dev pairs, or if no list that is small enough to save time covers them. `train`
    must be in random order, since only its first pairs are read.
    """
    if len(dev) < FEWEST_DEV_PAIRS:
        return None
    co_occurrences = np.cumsum((train.source.lengths * train.target.lengths.astype("int64"))[:SAMPLED_PAIRS])
    count = int(np.searchsorted(co_occurrences, SAMPLED_MEETINGS, side="right"))
    source, target = (_presence(side, count, vocabulary_size) for side in (train.source, train.target))
    for size in (size for size in SIZES if 2 * size <= vocabulary_size):
        shortlist = _shortlist(source, target, size, size // 16)
        if coverage(shortlist, dev, target.sum(0) > 0) >= LEAST_COVERAGE:
            return shortlist
    return None


def coverage(shortlist: Shortlist, pairs: TokenPairs, learnt: np.ndarray) -> float:
    """Returns the share of the targets' distinct pieces that are on the shortlist of their source.

    learnt: bool [vocabulary], the pieces that count. A model does not write a piece that no training target has.
    """
    lists, always, held, wanted = shortlist.by_source_piece, shortlist.always, 0, 0
    for row in range(len(pairs)):
        source, target = (side.ids[side.offsets[row] : side.offsets[row + 1]] for side in (pairs.source, pairs.target))
        pieces = np.unique(target[learnt[target]])
        held, wanted = held + int(np.isin(pieces, np.append(always, lists[source])).sum()), wanted + len(pieces)
    return held / max(wanted, 1)


def _presence(side: Sentences, count: int, vocabulary_size: int) -> sparse.csc_array:
    """Returns float32 [count, vocabulary], with 1 where a sentence has a piece. Special pieces are left out."""
    offsets = side.offsets[: count + 1]
    rows, ids = np.repeat(np.arange(count), np.diff(offsets)), side.ids[offsets[0] : offsets[-1]]
    return sparse.csc_array((ids >= FIRST_BYTE, (rows, ids)), (count, vocabulary_size)).astype("float32")


def _shortlist(source: sparse.csc_array, target: sparse.csc_array, common: int, candidates: int) -> Shortlist:
    """Gives each source piece the target pieces that occur with it most often, apart from the common ones."""
    frequency = target.sum(0)
    ranked = np.argsort(-frequency, kind="stable")[: np.count_nonzero(frequency)].astype("int32")
    others = ranked[common:]
    rest, table = target[:, others].tocsr(), np.zeros((len(frequency), candidates), "int32")
    for first in range(0, len(table), _PIECES_AT_ONCE):
        together = (source[:, first : first + _PIECES_AT_ONCE].T @ rest).sorted_indices()
        for row in np.flatnonzero(np.diff(together.indptr)):
            span = slice(*together.indptr[row : row + 2])
            best = together.indices[span][np.argsort(-together.data[span], kind="stable")[:candidates]]
            table[first + row, : len(best)] = others[best]
    return Shortlist(ranked[:common], table)
