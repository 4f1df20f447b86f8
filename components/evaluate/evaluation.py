"""Runs the exported candidate and the served model, through the server's loader, on the same sets."""

import logging
import time
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from components.corpus.hashing import digest_of
from components.evaluate.scoring import Scores, score, sentence_statistics
from components.evaluate.significance import compare
from components.gate.verdict import SetResult
from components.ingest.selection import Selection
from components.learnt import Learnt
from components.plan.planning import Plan
from components.tables import write_table
from serving.client import Predictor, translate
from serving.files import Place
from serving.version import VersionFolder

log = logging.getLogger("transloom")

SAMPLES = 3


@dataclass(frozen=True)
class Evaluation:
    scores: Scores  # On the user's first set, or else on the held-out test pairs.
    sets: list[SetResult]
    samples: list[dict[str, str]]
    seconds: float


def evaluate(
    plan: Plan, selection: Selection, candidate: Predictor, served: Predictor | None, folder: Place
) -> Evaluation:
    """Leaves each set's translations in `folder`."""
    started, language = time.monotonic(), plan.job.languages.target
    results, tables = [], []
    for number, (test_set, table) in enumerate(zip(selection.summary.test_sets, selection.tests, strict=True)):
        table = _with_translations(table, "candidate", candidate)
        scores = _score(table, language)
        result = SetResult(test_set.name, len(table), scores.bleu, scores.chrf)
        compared = table
        if served and plan.served:
            table = _with_translations(table, "served", served)
            compared = table.filter(~np.isin(table["key"], Learnt.read(plan.served.pair_hashes).seen_keys))
            result = _with_comparison(result, compared, language)
        if test_set.is_users and len(compared):
            result = _with_history(result, digest_of(compared["pair"].to_numpy()), plan.served)
        log.info("%s: BLEU %.2f, chrF %.2f on %s pairs", result.name, result.bleu, result.chrf, f"{result.pairs:,}")
        write_table(folder / f"set-{number}.parquet", table)
        results.append(result)
        tables.append(table)

    headline = tables[0] if plan.inputs.tests else pa.concat_tables(tables)
    shown = headline.select(["source", "candidate", "target"]).rename_columns(["source", "translation", "reference"])
    rows = np.unique(np.arange(1, SAMPLES + 1) * len(shown) // (SAMPLES + 1))
    return Evaluation(_score(headline, language), results, shown.take(rows).to_pylist(), time.monotonic() - started)


def _with_translations(table: pa.Table, column: str, model: Predictor) -> pa.Table:
    return table.append_column(column, pa.array(list(translate(model, table["source"].to_pylist())), pa.utf8()))


def _score(table: pa.Table, language: str) -> Scores:
    return score(table["candidate"].to_pylist(), [table["target"].to_pylist()], language)


def _with_comparison(result: SetResult, compared: pa.Table, language: str) -> SetResult:
    result = replace(result, left_out=result.pairs - len(compared))
    if not len(compared):
        return result
    references = [compared["target"].to_pylist()]
    candidate = sentence_statistics(compared["candidate"].to_pylist(), references, language)
    served = sentence_statistics(compared["served"].to_pylist(), references, language)
    return replace(result, comparison=compare(candidate, served))


def _with_history(result: SetResult, digest: str, served: VersionFolder | None) -> SetResult:
    return replace(result, digest=digest, best_earlier=served.manifest().best_bleu.get(digest) if served else None)
