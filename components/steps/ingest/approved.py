"""Finds the pairs that the memory is chosen from."""

import numpy as np
import pyarrow as pa

from components.corpus.hashing import is_among
from components.dataset.inputs import hashes_of
from components.dataset.ledger import Ledger
from components.release.plan import Plan
from components.steps.ingest.corrections import arrivals
from components.steps.ingest.pair_filter import PairFilter


def rows_before_cleaning(plan: Plan, kept: PairFilter, corrections: np.ndarray) -> pa.Table:
    """Gives `kept` the `count` of each pair, and returns its rows. A correction counts only in its own files."""
    is_correction = is_among(kept["pair"], corrections)
    counted = np.concatenate([kept["pair"][~is_correction], hashes_of(plan.inputs.corrections, plan.workspace)])
    pairs, counts = np.unique(counted, return_counts=True)
    kept["count"] = counts[np.searchsorted(pairs, kept["pair"])]
    columns = {name: kept[name] for name in ("row", "pair", "count")}
    return pa.table(columns | {"is_correction": is_correction})


def offered_rows(rows: pa.Table, cleaned: PairFilter, takes_all: bool) -> pa.Table:
    """Returns the rows of the corrections and, if `takes_all`, of the clean pairs."""
    if not takes_all:
        return rows.filter(rows["is_correction"])
    return rows.filter(np.isin(rows["row"], cleaned["row"]))


def approved_pairs(plan: Plan, offered: pa.Table, superseded: np.ndarray, ledger: Ledger) -> pa.Table:
    """Returns the distinct pairs among the offered rows, as `Selection.approved` has them."""
    pairs = offered["pair"].to_numpy()
    firsts = np.sort(np.unique(pairs, return_index=True)[1])
    table = offered.select(["row", "pair", "count", "is_correction"]).take(firsts[~is_among(pairs[firsts], superseded)])
    pairs, is_correction = table["pair"].to_numpy(), table["is_correction"].to_numpy()
    order = ledger.runs_of(pairs)
    order[is_correction] = arrivals(plan, pairs[is_correction])
    return table.take(np.argsort(order, kind="stable"))
