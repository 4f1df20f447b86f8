"""Whether one system's score really differs from another's on the same sentences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from components.metrics.scoring import bleu_from

RESAMPLES = 2_000
_MOST_DRAWS_AT_ONCE = 1_000_000
_ROUNDING = 1e-9  # Equal scores must tie, in whatever order they were summed.


@dataclass(frozen=True)
class Difference:
    """The candidate's score minus the baseline's, with its confidence interval and one-sided p-values."""

    candidate: float
    baseline: float
    difference: float
    interval: tuple[float, float]  # 95%
    p_better: float
    p_worse: float


def compare(candidate: np.ndarray, baseline: np.ndarray) -> Difference:
    """Compares two systems' BLEU by their sentence statistics, each [sentences, 10] and in the same order."""
    return _paired_test(candidate, baseline, bleu_from)


def compare_means(candidate: np.ndarray, baseline: np.ndarray) -> Difference:
    """Compares the means of two systems' sentence scores, each [sentences] and in the same order."""
    return _paired_test(candidate[:, None], baseline[:, None], lambda totals: totals[..., 0] / len(candidate))


def _paired_test(candidate: np.ndarray, baseline: np.ndarray, score: Callable[[np.ndarray], np.ndarray]) -> Difference:
    """score: of sums of the sentences' statistics, from [..., statistics] to [...].

    The interval comes from drawing sentences with replacement. The p-values come from swapping the two systems' outputs
    at random, which is exact on a set of any size: the bootstrap calls one lucky sentence significant.
    """
    random, sentences = np.random.default_rng(12345), len(candidate)
    candidate_total, baseline_total, gaps = candidate.sum(0), baseline.sum(0), baseline - candidate
    drawn, swapped = np.empty(RESAMPLES), np.empty(RESAMPLES)
    for rows in np.array_split(np.arange(RESAMPLES), min(RESAMPLES, 1 + RESAMPLES * sentences // _MOST_DRAWS_AT_ONCE)):
        shape = len(rows), sentences
        picks = random.integers(sentences, size=shape) + sentences * np.arange(len(rows))[:, None]
        counts = np.bincount(picks.ravel(), minlength=picks.size).reshape(shape)
        drawn[rows] = score(counts @ candidate) - score(counts @ baseline)
        moved = random.integers(2, size=shape) @ gaps
        swapped[rows] = score(candidate_total + moved) - score(baseline_total - moved)

    scores = float(score(candidate_total)), float(score(baseline_total))
    observed = scores[0] - scores[1]
    low, high = np.percentile(drawn, [2.5, 97.5])
    as_extreme = swapped >= observed - _ROUNDING, swapped <= observed + _ROUNDING
    p_better, p_worse = ((1 + int(hits.sum())) / (1 + RESAMPLES) for hits in as_extreme)
    return Difference(*scores, observed, (float(low), float(high)), p_better, p_worse)


def holm(p_values: Sequence[float]) -> list[float]:
    """Returns the p-values, in the order given, after Holm's correction for having tested several sets."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted[np.argsort(order)].tolist()
