"""A rough dictionary of pieces, from how often they occur together in the training pairs."""

import numpy as np
from scipy import sparse

from model.data.batching import Sentences, TokenPairs
from model.tokens import FIRST_TEXT

FEWEST_MEETINGS = 3
LOWEST_DICE = 0.3


def piece_dictionary(pairs: TokenPairs, vocabulary_size: int) -> dict[int, int]:
    """Maps source pieces to target pieces, where each is the other's best match by Dice's coefficient."""

    def presence(side: Sentences) -> sparse.csr_array:
        rows = np.repeat(np.arange(len(pairs)), np.diff(side.offsets))
        ids = side.ids[side.offsets[0] : side.offsets[-1]]
        return sparse.csr_array((ids >= FIRST_TEXT, (rows, ids)), (len(pairs), vocabulary_size)).astype("float32")

    source, target = presence(pairs.source), presence(pairs.target)
    co_occurrences = (source.T @ target).tocoo()
    dice = 2 * co_occurrences.data / (source.sum(0)[co_occurrences.row] + target.sum(0)[co_occurrences.col])
    good = (co_occurrences.data >= FEWEST_MEETINGS) & (dice >= LOWEST_DICE)
    ranked = sorted(
        zip(dice[good].tolist(), co_occurrences.row[good].tolist(), co_occurrences.col[good].tolist(), strict=True)
    )
    best_source = {target: source for _, source, target in ranked}
    best_target = {source: target for _, source, target in ranked}
    return {source: target for source, target in best_target.items() if best_source[target] == source}
