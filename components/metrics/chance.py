"""Tells whether references belong to their sentences, or might as well be shuffled."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from components.metrics.scoring import sentence_statistics
from components.metrics.significance import compare

SURELY_NOT_CHANCE = 0.01
FEWEST_PAIRS_TO_TELL = 20


def fit_by_chance(translations: Sequence[str], references: Sequence[str], language: str) -> bool:
    """Whether the translations fit other sentences' references about as well as their own."""
    others = [translations[row] for row in np.random.default_rng(0).permutation(len(translations))]
    ours, control = (sentence_statistics(texts, [references], language) for texts in (translations, others))
    return compare(ours, control).p_better > SURELY_NOT_CHANCE


def seem_shuffled(
    sources: Sequence[str], translations: Sequence[str], references: Sequence[str], language: str
) -> bool:
    """Whether neither a model's translations nor the lengths tie the references to their sources.

    The lengths speak for good pairs of a kind that the model cannot translate yet.
    """
    is_enough = len(sources) >= FEWEST_PAIRS_TO_TELL
    return is_enough and not lengths_agree(sources, references) and fit_by_chance(translations, references, language)


def lengths_agree(sources: Sequence[str], references: Sequence[str]) -> bool:
    with np.errstate(invalid="ignore"):  # Equal lengths give no correlation.
        correlation = np.corrcoef(np.log1p([list(map(len, side)) for side in (sources, references)]))[0, 1]
    # Among shuffled pairs it is about normal, with a variance of 1 / (pairs - 1).
    return bool(correlation * np.sqrt(len(sources) - 1) > NormalDist().inv_cdf(1 - SURELY_NOT_CHANCE))
