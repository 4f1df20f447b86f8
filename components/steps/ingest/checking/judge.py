"""Says which rows of a file are no translations."""

from collections.abc import Sequence

import numpy as np

from components.steps.ingest.checking.chain import likeliest_states
from components.steps.ingest.checking.form import evidence_of_form
from components.steps.ingest.checking.meaning import Score, evidence_of_meaning


def judge_rows(
    sources: Sequence[str], targets: Sequence[str], rows: np.ndarray, score: Score | None, every: int = 1
) -> np.ndarray:
    """Returns the `State` of each of these rows. The others serve only as their neighbours.

    score: a model that has shown its skill, if there is one. every: it scores one in so many rows.
    """
    by_form = evidence_of_form(sources, targets, rows)
    by_model = np.zeros_like(by_form)
    # A text that equals its source stands in the right row, and the rule `untranslated` has judged it.
    is_copy = np.array([sources[row].casefold() == targets[row].casefold() for row in rows])
    if score and len(scored := np.flatnonzero(~is_copy)[::every]):
        by_model[scored] = evidence_of_meaning(score, sources, targets, rows[scored])
    return np.where(is_copy, 0, likeliest_states(by_form, by_model)).astype("uint8")
