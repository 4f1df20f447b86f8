"""Finds the pairs that the memory is chosen from."""

import numpy as np
import pyarrow as pa

from components.corpus.hashing import first_rows, is_among
from components.dataset.ledger import Ledger
from components.steps.ingest.pair_filter import PairFilter


def rows_before_cleaning(kept: PairFilter, corrections: np.ndarray) -> pa.Table:
    """Returns the rows of `kept`, each with whether it is a correction."""
    columns = {name: kept[name] for name in ("row", "pair", "any_length")}
    return pa.table(columns | {"is_correction": is_among(kept["pair"], corrections)})


def offered_rows(rows: pa.Table, cleaned: PairFilter, takes_all: bool) -> pa.Table:
    """Returns the rows of the corrections and, if `takes_all`, of the clean pairs.

    A program's own text counts as clean if only its length is odd, as where `GIS` is spelt out.
    """
    if not takes_all:
        return rows.filter(rows["is_correction"])
    has_odd_length = np.isin(rows["row"], cleaned.dropped_rows.get("length_ratio", []))
    return rows.filter(np.isin(rows["row"], cleaned["row"]) | (has_odd_length & rows["any_length"].to_numpy()))


def approved_pairs(offered: pa.Table, superseded: np.ndarray, ledger: Ledger) -> pa.Table:
    """Returns the distinct pairs among the offered rows, as `Selection.approved` has them."""
    pairs = offered["pair"].to_numpy()
    firsts = first_rows(pairs)
    table = offered.select(["row", "pair"]).take(firsts[~is_among(pairs[firsts], superseded)])
    return table.take(np.argsort(ledger.runs_of(table["pair"].to_numpy()), kind="stable"))
