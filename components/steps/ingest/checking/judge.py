"""Says which rows of a file are no translations."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from components.steps.ingest.checking.chain import likeliest_states
from components.steps.ingest.checking.form import evidence_of_form
from components.steps.ingest.checking.meaning import evidence_of_meaning
from components.steps.ingest.checking.scorer import Scorer

SUSPECT_FORM = 2.5  # By how many nats three rows fit other sources better than their own.
PROBED_ROWS = slice(1, 12, 5)


def judge_rows(
    sources: Sequence[str], targets: Sequence[str], rows: np.ndarray, score: Scorer | None, every: int = 1
) -> np.ndarray:
    """Returns the `State` of each of these rows. The others serve only as their neighbours.

    score: a model that has shown its skill, if there is one. every: it scores one in so many rows.
    """
    by_form = evidence_of_form(sources, targets, rows)
    by_model = np.zeros_like(by_form)
    # A text that equals its source stands in the right row, and the rule `untranslated` has judged it.
    is_copy = np.array([sources[row].casefold() == targets[row].casefold() for row in rows])
    if score and len(scored := np.flatnonzero(~is_copy)[::every]):
        by_model[scored] = evidence_of_meaning(score, sources, targets, rows[scored], _suspects(by_form)[scored])
    return np.where(is_copy, 0, likeliest_states(by_form, by_model)).astype("uint8")


def _suspects(by_form: np.ndarray) -> np.ndarray:
    """Where rows resemble each other, a wrong pair can look good on its own. So a few of any drop are probed."""
    sums = sliding_window_view(np.pad(by_form, [(1, 1), (0, 0)]), 3, axis=0).sum(axis=2)
    is_suspect = sums.max(axis=1) - sums[:, 0] > SUSPECT_FORM
    is_suspect[PROBED_ROWS] = True
    return is_suspect
