"""How well a model's confidence foretells which translations need little editing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sacrebleu.metrics import CHRF

from serving.confidence import needs_little_editing

FEWEST_PAIRS = 30
BINS = 10


@dataclass(frozen=True)
class ConfidenceBand:
    """A third of the test sentences, by confidence."""

    pairs: int
    confidence: float  # The mean.
    good: float  # The share that needs little editing.
    chrf: float


@dataclass(frozen=True)
class ConfidenceResult:
    calibration_error: float  # The expected one, over BINS equally wide bins.
    thirds: list[ConfidenceBand]  # The least confident first.
    fitted_on: int  # Dev sentences. With 0, the confidence is not calibrated.


def judge_confidence(
    confidences: Sequence[float], translations: Sequence[str], references: Sequence[str], fitted_on: int
) -> ConfidenceResult | None:
    """Returns None for too few pairs."""
    if len(confidences) < FEWEST_PAIRS:
        return None
    stated, is_good = np.array(confidences), needs_little_editing(translations, references)
    gaps = np.bincount(np.minimum(stated * BINS, BINS - 1).astype(int), stated - is_good)

    def band(rows: np.ndarray) -> ConfidenceBand:
        chrf = CHRF().corpus_score([translations[row] for row in rows], [[references[row] for row in rows]]).score
        return ConfidenceBand(len(rows), float(stated[rows].mean()), float(is_good[rows].mean()), chrf)

    thirds = list(map(band, np.array_split(np.argsort(stated, kind="stable"), 3)))
    return ConfidenceResult(float(np.abs(gaps).sum() / len(stated)), thirds, fitted_on)
