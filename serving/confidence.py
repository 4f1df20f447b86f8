"""Confidence: the chance that a translation needs little editing, fitted on a dev set by logistic regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

MOST_EDITED = 0.2  # A translation needs little editing if at most this share of its characters must change.
FEWEST_SENTENCES = 50
_RIDGE = 1.0  # On standardised evidence.


@dataclass(frozen=True)
class Calibration:
    """A sentence's confidence is sigmoid(evidence · weights + bias)."""

    weights: tuple[float, ...]
    bias: float
    sentences: int  # That it was fitted on.

    @property
    def parameters(self) -> list[float]:
        return [*self.weights, self.bias]


def needs_little_editing(translations: Sequence[str], references: Sequence[str]) -> np.ndarray:
    """Returns bool [sentences]."""
    return np.array(list(map(Levenshtein.normalized_distance, translations, references))) <= MOST_EDITED


def fit_calibration(evidence: np.ndarray, is_good: np.ndarray, prior: Sequence[float] = (0,)) -> Calibration | None:
    """Returns None for too few sentences. evidence: float [sentences, features]; is_good: bool [sentences].

    prior: the weights that hold where the sentences tell nothing, as when all of them are good.
    """
    from scipy.optimize import minimize  # Every command reads manifests, and few should wait for this.

    if len(is_good) < FEWEST_SENTENCES:
        return None
    mean, spread = evidence.mean(0, dtype="float64"), np.maximum(evidence.std(0, dtype="float64"), 1e-3)
    standard = np.c_[(evidence - mean) / spread, np.ones(len(evidence))]
    # Platt's targets keep the fit finite when all sentences are good, or none is.
    targets = np.where(is_good, 1 - 1 / (is_good.sum() + 2), 1 / ((~is_good).sum() + 2))

    def loss(parameters: np.ndarray) -> float:
        logits = standard @ parameters
        penalty = _RIDGE / 2 * ((parameters[:-1] - spread * prior) ** 2).sum()
        return (np.logaddexp(0, logits) - targets * logits).sum() + penalty

    *weights, bias = minimize(loss, np.zeros(standard.shape[1])).x
    return Calibration(tuple((weights / spread).tolist()), float(bias - weights @ (mean / spread)), len(is_good))
