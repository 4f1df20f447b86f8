"""Finds the translations that a later one has replaced, for `data.conflicts: latest`."""

import numpy as np


def current_pairs(pairs: np.ndarray, senses: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Returns the pairs that are among the latest translations of one of their senses.

    Pairs that arrived in one run are equals. The arguments have a value for each row, duplicates included.
    """
    distinct_senses, sense_of_row = np.unique(senses, return_inverse=True)
    latest = np.zeros(len(distinct_senses), runs.dtype)
    np.maximum.at(latest, sense_of_row, runs)
    return pairs[runs == latest[sense_of_row]]
