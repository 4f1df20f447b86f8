"""The model's evidence: a source makes its translation far likelier than other sources do, or than none does.

Most good pairs need one score. Only a pair that the model finds unlikely is tried with no source, and only one that
then gains little, or that is suspect for another reason, is tried with its neighbours' sources.
"""

from collections.abc import Sequence

import numpy as np

from components.steps.ingest.checking.chain import OFFSETS
from components.steps.ingest.checking.scorer import Scorer

# Log-probabilities for each token. Unrelated sources hardly ever reach the first.
FLUENT, MIDDLING = -2.2, -3.0
# A gain is a difference of log-probabilities, divided by the square root of the tokens. With t5-small, 98% of good
# pairs gain over 3 against no source, and 2% of shuffled ones do.
EVEN_GAIN, CLEARLY_MORE = 1.5, 1.5
EVEN_GAIN_FOR_A_TOKEN = 0.14  # For a long target, which gains from any source of its length.
MOST_FOR = 8.0  # What one row can prove, in nats.
# A model knows only one sense of a label such as `Minutes`, so what speaks against a pair counts by its tokens.
MOST_AGAINST, USUAL_TOKENS, LEAST_WEIGHT, MOST_WEIGHT = 4.0, 4, 0.6, 2.0
SECOND_LOOKS, SHARE_OF_SECOND_LOOKS = 300, 0.2  # Their sum bounds the time that a wholly wrong file takes.
SHARE_UNDERSTOOD, SHARE_OF_A_SOUND_DROP = 0.8, 0.5
BETTER_THAN_GUESSING = 0.7  # As a share of the loss of a model that finds every piece equally likely.


def is_skilled(score: Scorer, sources: Sequence[str], targets: Sequence[str]) -> bool:
    """Whether the model recognises nearly all of these good pairs."""
    own, alone = score(sources, targets), score([""] * len(targets), targets)
    others = score([*sources[1:], sources[0]], targets)
    gains = (own.total - np.maximum(alone.total, others.total)) / np.sqrt(own.tokens)
    return bool(np.mean(gains > EVEN_GAIN) >= SHARE_UNDERSTOOD)


def knows_the_language(score: Scorer, sources: Sequence[str], targets: Sequence[str]) -> bool:
    """Whether the model expects such targets at all. That needs no pair to be good."""
    own = score(sources, targets)
    return bool(-own.total.sum() / own.tokens.sum() < BETTER_THAN_GUESSING * np.log(score.vocabulary_size))


def evidence_of_meaning(
    score: Scorer, sources: Sequence[str], targets: Sequence[str], rows: np.ndarray, is_suspect: np.ndarray
) -> np.ndarray:
    """Returns [rows, offsets]: the log-likelihood ratio that each of these rows' targets translates that source.

    is_suspect: for each row, whether to try it with its neighbours in any case.
    """
    own = score([sources[row] for row in rows], [targets[row] for row in rows])
    totals, alone = np.full((len(rows), len(OFFSETS)), np.nan), np.full(len(rows), np.nan)
    totals[:, 0], root = own.total, np.sqrt(own.tokens)
    even = np.maximum(EVEN_GAIN, EVEN_GAIN_FOR_A_TOKEN * own.tokens)
    weights = (np.minimum(own.source_tokens, own.tokens - 1) / USUAL_TOKENS).clip(LEAST_WEIGHT, MOST_WEIGHT)
    near = rows[:, None] + OFFSETS
    exists = (near >= 0) & (near < len(sources))

    def try_without_a_source(chosen: np.ndarray) -> None:
        chosen = chosen[np.isnan(alone[chosen])]
        alone[chosen] = score([""] * len(chosen), [targets[row] for row in rows[chosen]]).total

    def try_with_neighbours(chosen: np.ndarray) -> None:
        try_without_a_source(chosen)
        totals[chosen, 1:] = alone[chosen, None]
        places, columns = np.nonzero(exists[chosen] & (OFFSETS != 0))
        texts = [sources[row] for row in near[chosen[places], columns]], [targets[row] for row in rows[chosen[places]]]
        totals[chosen[places], columns] = score(*texts).total

    def evidence() -> np.ndarray:
        # Where the sources resemble each other, each of them explains a part of the target.
        baseline = np.fmax(alone, np.median(totals, axis=1))
        found = (totals - baseline[:, None]) / root[:, None] - even[:, None]
        found += totals / own.tokens[:, None] - MIDDLING
        found[np.isnan(alone), 0] = MOST_FOR / 2
        found = np.where(exists, np.nan_to_num(found), 0).clip(-MOST_AGAINST, MOST_FOR)
        return np.where(found < 0, found * weights[:, None], found)

    try_without_a_source(np.flatnonzero(own.total / own.tokens < FLUENT))
    wanted = is_suspect | ((own.total - alone) / root < even + CLEARLY_MORE)
    looks = SECOND_LOOKS + int(SHARE_OF_SECOND_LOOKS * len(rows))
    while len(chosen := np.flatnonzero(wanted & np.isnan(totals[:, 1]))[:looks]):
        try_with_neighbours(chosen)
        found, looks = evidence(), looks - len(chosen)
        is_doubtful = found[:, 0] < found[:, 1:].max(axis=1).clip(0)
        wanted = np.convolve(is_doubtful, np.ones(5))[2:-2] > 0
    found = evidence()
    if (
        not score.is_general
    ):  # What it fails on in a drop that it mostly understands, or cannot read, is just new to it.
        is_new_to_it = own.has_bytes | (np.mean(found[:, 0] > 0) > SHARE_OF_A_SOUND_DROP)
        found[is_new_to_it] = found[is_new_to_it].clip(0)
    return found
