"""Scores one choice of parts against another, on the same sets and through the server's loader."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from components.corpus.hashing import digest_of
from components.corpus.parts import read_rows
from components.dataset.lineage import Lineage
from components.dataset.selection import Selection, TestSet
from components.metrics.baselines import nearest_matches
from components.metrics.calibration import ConfidenceResult, judge_confidence
from components.metrics.chance import fit_by_chance, seem_shuffled
from components.metrics.lengths import by_length
from components.metrics.results import EngineResult, Evaluation, SetResult, comparison_name
from components.metrics.scoring import Scores, score, sentence_chrf, sentence_statistics
from components.metrics.significance import compare, compare_means
from components.release.judging import SERVED, Choice
from components.release.plan import Plan, folders_of
from components.steps.evaluate.choices import Choices
from components.steps.evaluate.closeness import by_closeness
from components.steps.evaluate.translating import TestTranslator, Translations
from components.tables import strings, write_table
from serving.files import Place
from serving.version import VersionFolder

SAMPLES = 3
MOST_PAIRS_TO_MATCH = 200_000  # Each test sentence is compared with each of them.


class Comparisons:
    """Makes each comparison once, and writes its translations into a folder of its own under `folder`."""

    def __init__(
        self, plan: Plan, selection: Selection, choices: Choices, translator: TestTranslator, folder: Place
    ) -> None:
        self._plan, self._selection, self._choices, self._folder = plan, selection, choices, folder
        self._language, self._translator = plan.job.languages.target, translator
        self.made: dict[str, Evaluation] = {}

    def compare(self, choice: Choice, other: Choice | None, by_graph: bool = False) -> Evaluation:
        """by_graph: also with the SavedModel's own search, which is several times as slow as another engine's."""
        if (name := comparison_name(choice, other)) not in self.made:
            self.made[name] = self._evaluation(choice, other, self._folder / name)
        if by_graph and (engine := self.made[name].engine) and not engine.graph_sets:
            tables = self._translated(choice, other, by_graph)
            sets = [found for found, _ in map(self._result, self._selection.summary.test_sets, tables)]
            self.made[name] = replace(self.made[name], engine=replace(engine, graph_sets=sets))
        return self.made[name]

    def bleu_of(self, choice: Choice) -> float | None:
        """Returns its BLEU on the headline set."""
        if not self._selection.tests:
            return None
        pairs, answers = headline_set(self._plan, self._selection.tests), self._of(choice)
        return self._score(_with(pairs, "candidate", answers), "candidate").bleu

    def baselines(self) -> dict[str, float | None]:
        """Returns the BLEU of what needs no model, on the headline set."""
        plan, found = self._plan, dict[str, float | None](copy=None, nearest_match=None)
        if self._selection.tests:
            pairs = headline_set(plan, self._selection.tests)
            found["copy"] = self._score(pairs, "source").bleu
            if len(rows := self._selection.train["row"].to_numpy()[:MOST_PAIRS_TO_MATCH]):  # By hash, so a fair sample.
                known = read_rows(folders_of(plan, plan.inputs.trainable), ["source", "target"], rows).to_pydict()
                matches = nearest_matches(strings(pairs["source"]), dict(zip(*known.values(), strict=True)))
                found["nearest_match"] = self._score(pairs.append_column("match", [matches]), "match").bleu
        return found

    def _of(self, choice: Choice) -> Translations:
        return self._translator.by(self._choices.version(choice))

    def _translated(self, choice: Choice, other: Choice | None, by_graph: bool = False) -> list[pa.Table]:
        """Returns the test sets with both sides' translations. It goes version by version, to load each once."""
        ours, theirs = self._choices.version(choice), self._choices.version(other) if other else self._plan.base
        tables = self._selection.tests
        for column, version in {"served": theirs, "candidate": ours}.items():
            if version:
                tables = [_with(table, column, self._translator.by(version, by_graph)) for table in tables]
        return tables

    def _evaluation(self, choice: Choice, other: Choice | None, folder: Place) -> Evaluation:
        if not self._selection.tests:
            return Evaluation(None, [], [])
        plan, tables, ours = self._plan, self._translated(choice, other), self._choices.version(choice)
        is_against_pretrained = other is not None and other.weights == "pretrained"
        for number, table in enumerate(tables):
            write_table(folder / f"set-{number}.parquet", table)

        named = zip(self._selection.summary.test_sets, tables, strict=True)
        results = [self._judged(test_set, table, is_against_pretrained) for test_set, table in named]
        headline, answers, decoding = headline_set(plan, tables), self._translator.by(ours), ours.manifest().decoding
        shown = headline.select(["source", "candidate", "target"]).rename_columns(
            ["source", "translation", "reference"]
        )
        rows = np.unique(np.arange(1, SAMPLES + 1) * len(shown) // (SAMPLES + 1))
        result = Evaluation(self._score(headline, "candidate"), results, shown.take(rows).to_pylist())
        if plan.job.memory.fuzzy and answers.looked_up:
            result = replace(result, by_closeness=by_closeness(headline.to_pydict(), answers, self._language))
        if decoding.engine != "graph" and not is_against_pretrained:
            result = replace(result, engine=EngineResult(decoding.engine, decoding.quantization, answers.searched, []))
        return replace(result, confidence=_confidence(ours, headline, answers))

    def _result(self, test_set: TestSet, table: pa.Table) -> tuple[SetResult, pa.Table]:
        """Also returns the pairs that are compared, which are those that the served weights have not trained on."""
        plan, scores = self._plan, self._score(table, "candidate")
        result = SetResult(test_set.name, len(table), scores.bleu, scores.chrf)
        compared = Lineage.read(plan.base.pair_hashes).unseen(table, plan.span_pattern) if plan.base else table
        if "served" in table.column_names:
            result = replace(result, left_out=len(table) - len(compared))
        if "served" in table.column_names and len(compared):
            references = [strings(compared["target"])]
            sides = [strings(compared[column]) for column in ("candidate", "served")]
            statistics = (sentence_statistics(side, references, self._language) for side in sides)
            in_chrf = compare_means(*(sentence_chrf(side, references) for side in sides))
            result = replace(result, comparison=compare(*statistics), chrf_comparison=in_chrf)
        return result, compared

    def _judged(self, test_set: TestSet, table: pa.Table, is_against_pretrained: bool) -> SetResult:
        """Adds the scores by length, the earlier best, and the test for chance: shuffled pairs can teach a style."""
        result, compared = self._result(test_set, table)
        measured = (compared if result.comparison else table).select(["source", "target", "candidate"]).to_pydict()
        served = strings(compared["served"]) if result.comparison else None
        lengths = by_length(measured["source"], [measured["target"]], measured["candidate"], served)
        result = replace(result, by_length=lengths)
        sources, translations, references = (strings(compared[column]) for column in ("source", "candidate", "target"))
        if is_against_pretrained:
            by_chance = bool(result.comparison) and fit_by_chance(translations, references, self._language)
            return replace(result, by_chance=by_chance)
        if result.comparison and not test_set.is_users:
            return replace(result, by_chance=seem_shuffled(sources, translations, references, self._language))
        if not test_set.is_users or not len(compared):
            return result
        digest = digest_of(compared["pair"].to_numpy())
        return replace(result, digest=digest, best_earlier=self._best_earlier(digest, compared))

    def _best_earlier(self, digest: str, compared: pa.Table) -> float | None:
        """The best score moves with the memory, so that a change of the memory neither hides nor feigns a loss."""
        if not self._plan.base:
            return None
        served, now = self._plan.base.manifest(), self._score(_with(compared, "now", self._of(SERVED)), "now").bleu
        return max(now, served.best_bleu.get(digest, 0) + now - served.own_bleu.get(digest, now))

    def _score(self, table: pa.Table, column: str) -> Scores:
        return score(strings(table[column]), [strings(table["target"])], self._language)


def headline_set(plan: Plan, tables: list[pa.Table]) -> pa.Table:
    """Returns the pairs of the run's BLEU: the user's first test set, or else all the held-out ones."""
    return tables[0] if plan.inputs.tests else pa.concat_tables(tables)


def _with(table: pa.Table, column: str, answers: Translations) -> pa.Table:
    return table.append_column(column, pa.array(map(answers.served.get, strings(table["source"])), pa.utf8()))


def _confidence(version: VersionFolder, headline: pa.Table, answers: Translations) -> ConfidenceResult | None:
    """Returns None where translations were cached, since those come without confidences."""
    sources, calibration = strings(headline["source"]), version.manifest().calibration
    if not answers.confidences.keys() >= {*sources}:
        return None
    confidences, fitted_on = (
        [answers.confidences[text] for text in sources],
        calibration.sentences if calibration else 0,
    )
    return judge_confidence(confidences, strings(headline["candidate"]), strings(headline["target"]), fitted_on)
