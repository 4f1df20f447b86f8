"""Runs the exported candidate and the served model, through the server's loader, on the same sets."""

import logging
import time
from dataclasses import replace

import numpy as np
import pyarrow as pa

from components.corpus.hashing import digest_of
from components.corpus.parts import read_rows
from components.dataset.lineage import Lineage
from components.dataset.selection import Selection
from components.metrics.baselines import nearest_matches
from components.metrics.chance import fit_by_chance, seem_shuffled
from components.metrics.results import Evaluation, SetResult
from components.metrics.scoring import Scores, score, sentence_statistics
from components.metrics.significance import compare
from components.release.plan import Plan, folders_of
from components.tables import read_table, strings, write_table
from serving.client import Predictor, translate
from serving.files import Place
from serving.version import VersionFolder

log = logging.getLogger("transloom")

SAMPLES = 3
MOST_PAIRS_TO_MATCH = 200_000  # Each test sentence is compared with each of them.


def evaluate(
    plan: Plan,
    selection: Selection,
    candidate: Predictor,
    served: Predictor | None,
    folder: Place,
    pretrained: Predictor | None = None,
) -> Evaluation:
    """Returns the candidate's scores and its comparisons with the other models. Writes the translations to `folder`."""
    started, language, tables = time.monotonic(), plan.job.languages.target, selection.tests
    for column, model in {"candidate": candidate, "served": plan.served and served, "pretrained": pretrained}.items():
        tables = [_with_translations(table, column, model) for table in tables] if model else tables
    for number, table in enumerate(tables):
        write_table(folder / f"set-{number}.parquet", table)
    if not tables:
        return Evaluation(
            None, [], [], time.monotonic() - started, dict.fromkeys(("copy", "nearest_match", "pretrained"))
        )

    result = _evaluation_of("candidate", plan, selection, tables)
    for scored in result.sets:
        log.info("%s: BLEU %.2f, chrF %.2f on %s pairs", scored.name, scored.bleu, scored.chrf, f"{scored.pairs:,}")
    result = replace(result, baselines=_baselines(plan, selection, headline_set(plan, tables)))
    if pretrained and selection.summary.decision.train != "nothing":
        against = [
            _against_pretrained(scored, _unseen(plan, table), language)
            for scored, table in zip(result.sets, tables, strict=True)
        ]
        result = replace(
            result, against_pretrained=against, pretrained=_evaluation_of("pretrained", plan, selection, tables)
        )
    return replace(result, seconds=time.monotonic() - started)


def evaluate_also(column: str, model: Predictor, plan: Plan, selection: Selection, folder: Place) -> Evaluation:
    """Scores one more model as `evaluate` has scored the candidate, and adds its translations to those in `folder`."""
    paths = [folder / f"set-{number}.parquet" for number in range(len(selection.tests))]
    tables = [_with_translations(read_table(path), column, model) for path in paths]
    for path, table in zip(paths, tables, strict=True):
        write_table(path, table)
    return _evaluation_of(column, plan, selection, tables)


def compared_sets(plan: Plan, selection: Selection, ours: Predictor, served: Predictor | None) -> list[SetResult]:
    """Scores one model and compares it with another. The earlier best scores are the engine's, so they do not count."""
    tables = selection.tests
    for column, model in {"candidate": ours, "served": served}.items():
        tables = [_with_translations(table, column, model) for table in tables] if model else tables
    results = _evaluation_of("candidate", plan, selection, tables).sets
    return [replace(result, digest=None, best_earlier=None) for result in results]


def _evaluation_of(system: str, plan: Plan, selection: Selection, tables: list[pa.Table]) -> Evaluation:
    """Scores one column of translations, and compares it with the served model's."""
    language, results = plan.job.languages.target, []
    for test_set, table in zip(selection.summary.test_sets, tables, strict=True):
        scores, compared = _score(table, system, language), _unseen(plan, table)
        result = SetResult(test_set.name, len(table), scores.bleu, scores.chrf)
        if "served" in table.column_names:
            result = _with_comparison(result, compared, system, "served", language)
        if result.comparison and not test_set.is_users:  # A model can gain on shuffled pairs by learning their style.
            sources, translations, references = (strings(compared[column]) for column in ("source", system, "target"))
            result = replace(result, by_chance=seem_shuffled(sources, translations, references, language))
        if test_set.is_users and len(compared):
            result = _with_history(result, digest_of(compared["pair"].to_numpy()), plan.served)
        results.append(result)
    headline = headline_set(plan, tables)
    shown = headline.select(["source", system, "target"]).rename_columns(["source", "translation", "reference"])
    rows = np.unique(np.arange(1, SAMPLES + 1) * len(shown) // (SAMPLES + 1))
    return Evaluation(_score(headline, system, language), results, shown.take(rows).to_pylist(), 0.0)


def headline_set(plan: Plan, tables: list[pa.Table]) -> pa.Table:
    """Returns the pairs of the run's BLEU: the user's first test set, or else all the held-out ones."""
    return tables[0] if plan.inputs.tests else pa.concat_tables(tables)


def _unseen(plan: Plan, table: pa.Table) -> pa.Table:
    """Returns the pairs that the served model has not trained on."""
    return Lineage.read(plan.served.pair_hashes).unseen(table, plan.span_pattern) if plan.served else table


def _baselines(plan: Plan, selection: Selection, table: pa.Table) -> dict[str, float | None]:
    if len(rows := selection.train["row"].to_numpy()[:MOST_PAIRS_TO_MATCH]):  # In order of hash, so a fair sample.
        pairs = read_rows(folders_of(plan, plan.inputs.trainable), ["source", "target"], rows).to_pydict()
        memory = dict(zip(pairs["source"], pairs["target"], strict=True))
        table = table.append_column("nearest_match", [nearest_matches(table["source"].to_pylist(), memory)])
    columns = {"copy": "source", "nearest_match": "nearest_match", "pretrained": "pretrained"}
    return {
        name: _score(table, column, plan.job.languages.target).bleu if column in table.column_names else None
        for name, column in columns.items()
    }


def _against_pretrained(result: SetResult, compared: pa.Table, language: str) -> SetResult:
    """Also tests for chance, since a model that has learnt only the style of shuffled pairs beats any other on them."""
    plain = SetResult(result.name, result.pairs, result.bleu, result.chrf)
    result = _with_comparison(plain, compared, "candidate", "pretrained", language)
    if not result.comparison:
        return result
    return replace(
        result, by_chance=fit_by_chance(strings(compared["candidate"]), strings(compared["target"]), language)
    )


def _with_translations(table: pa.Table, column: str, model: Predictor) -> pa.Table:
    return table.append_column(column, pa.array(list(translate(model, table["source"].to_pylist())), pa.utf8()))


def _score(table: pa.Table, system: str, language: str) -> Scores:
    return score(table[system].to_pylist(), [table["target"].to_pylist()], language)


def _with_comparison(result: SetResult, compared: pa.Table, system: str, baseline: str, language: str) -> SetResult:
    result = replace(result, left_out=result.pairs - len(compared))
    if not len(compared):
        return result
    references = [compared["target"].to_pylist()]
    ours, theirs = (
        sentence_statistics(compared[name].to_pylist(), references, language) for name in (system, baseline)
    )
    return replace(result, comparison=compare(ours, theirs))


def _with_history(result: SetResult, digest: str, served: VersionFolder | None) -> SetResult:
    return replace(result, digest=digest, best_earlier=served.manifest().best_bleu.get(digest) if served else None)
