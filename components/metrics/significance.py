"""Whether one system's BLEU really differs from another's on the same sentences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from components.metrics.scoring import bleu_from

RESAMPLES = 2_000


@dataclass(frozen=True)
class Difference:
    """The candidate's BLEU minus the baseline's, with its confidence interval and one-sided p-values."""

    candidate: float
    baseline: float
    difference: float
    interval: tuple[float, float]  # 95%
    p_better: float
    p_worse: float


def compare(candidate: np.ndarray, baseline: np.ndarray) -> Difference:
    """Compares two systems by their sentence statistics, each [sentences, 10] and in the same order.

    The interval comes from drawing sentences with replacement. The p-values come from swapping the two systems' outputs
    at random, which is exact on a set of any size: the bootstrap calls one lucky sentence significant.
    """
    random = np.random.default_rng(12345)
    sentences = len(candidate)
    candidate_total, baseline_total, gaps = candidate.sum(0), baseline.sum(0), baseline - candidate
    drawn, swapped = np.empty(RESAMPLES), np.empty(RESAMPLES)
    for index in range(RESAMPLES):
        counts = np.bincount(random.integers(sentences, size=sentences), minlength=sentences)
        drawn[index] = bleu_from(counts @ candidate) - bleu_from(counts @ baseline)
        moved = random.integers(2, size=sentences) @ gaps
        swapped[index] = bleu_from(candidate_total + moved) - bleu_from(baseline_total - moved)

    scores = bleu_from(candidate_total), bleu_from(baseline_total)
    observed = scores[0] - scores[1]
    low, high = np.percentile(drawn, [2.5, 97.5])
    p_better, p_worse = ((1 + int(hits.sum())) / (1 + RESAMPLES) for hits in (swapped >= observed, swapped <= observed))
    return Difference(*scores, observed, (float(low), float(high)), p_better, p_worse)


def holm(p_values: Sequence[float]) -> list[float]:
    """Returns the p-values, in the order given, after Holm's correction for having tested several sets."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted[np.argsort(order)].tolist()
