"""Chooses the model that checks the new pairs. One that is too weak would take good pairs for wrong ones."""

import logging

import numpy as np

from components.corpus.parts import read_rows
from components.models.pretrained import StoredPretrained
from components.release.plan import Plan, folders_of
from components.steps.ingest.checking.meaning import is_skilled, knows_the_language
from components.steps.ingest.checking.scorer import Scorer
from components.tables import strings
from model.data.stream import SIDES
from serving.files import DamagedFileError, reading

log = logging.getLogger("transloom")

FEWEST_KNOWN, SAMPLED = 8, 48


def skilled_model(plan: Plan, good: np.ndarray, new: np.ndarray) -> Scorer | None:
    """Returns the served model, or before the first version the pretrained one, if it passes a trial.

    good: the rows of pairs that are known to be good, the most telling first. new: the rows to check.
    """

    def sample(rows: np.ndarray) -> list[list[str]]:
        table = read_rows(folders_of(plan, plan.inputs.trainable), SIDES, rows[:SAMPLED])
        return [strings(table[side]) for side in SIDES]

    if not (scorer := _scorer(plan)):
        return None
    if len(good) >= FEWEST_KNOWN:
        return scorer if is_skilled(scorer, *sample(good)) else None
    is_public = plan.base.manifest().pretrained if plan.base else plan.pretrained
    return scorer if is_public and knows_the_language(scorer, *sample(new[:: len(new) // SAMPLED + 1])) else None


def _scorer(plan: Plan) -> Scorer | None:
    if not plan.base:
        return Scorer(StoredPretrained(plan.workspace, plan.pretrained).model()) if plan.pretrained else None
    try:
        with reading(plan.base.path):
            return Scorer(plan.base.model())
    except DamagedFileError as error:  # A run that trains new weights needs nothing else of them.
        log.warning("The served model cannot check the new pairs. %s", error)
        return None
