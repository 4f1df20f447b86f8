"""The rules of publishing, as tables over scores that are given."""

from dataclasses import replace

import pytest

from components.metrics.results import EngineResult, Evaluation
from components.metrics.scoring import Scores
from components.release.judging import SERVED, Choice, Trial, judge
from components.settings import GateSettings
from tests.components.conftest import compared

BOTH = ("weights", "decoding")


def scoring(bleu, asked=None, of_graph=None, by_chance=False):
    """bleu, of_graph: of each choice, by its name. asked: notes each comparison, and whether it needs the graph."""

    def compare(choice, other, by_graph=False):
        if asked is not None:
            asked[choice, other] = by_graph or asked.get((choice, other), False)
        ours, theirs = bleu[str(choice)], bleu[str(other)] if other else 0
        graph_sets = compared((of_graph or bleu).get(str(choice), ours), theirs) if by_graph else []
        engine = EngineResult("ctranslate2", "int8", {}, graph_sets)
        return Evaluation(Scores(ours, 0, ""), compared(ours, theirs, by_chance), [], engine=engine)

    return compare


@pytest.mark.parametrize(
    ("decoding", "weights", "best"),
    [(0, 3, "new-new"), (-2, 3, "new-served"), (0, -3, "served-new"), (-2, -3, "served-served"), (5, 0, "served-new")],
)
def test_each_part_is_judged_with_the_other_held_equal(decoding, weights, best):
    bleu = {"served-served": 30, "served-new": 30 + decoding, "new-served": 30 + weights}
    asked, trial = {}, Trial(GateSettings(), BOTH, must_improve=True)

    found = judge(trial, scoring(bleu | {"new-new": 30 + decoding + weights}, asked))

    assert str(found.best) == best
    assert [sum(map(str.__ne__, choice, other)) for choice, other in asked] == [1, 1]
    assert found.best in (SERVED, *(choice for choice, _ in asked))
    assert list(asked.values()) == [verdict == "new" for verdict in reversed(found.best)]  # Only if the engine passes.


@pytest.mark.parametrize(
    ("trained", "served", "kind", "published"),
    [
        (35, 0, None, "new"),
        (30.5, 0, None, "pretrained"),
        (20, 0, None, "pretrained"),
        (35, 30, "untrained", "new"),
        (20, 30, "untrained", None),
        (25, 10, "own", "pretrained"),
        (25, 40, "own", None),
        (35, 40, "own", None),
        (30.5, 29.4, "trained", "new"),
        (25, 20, "trained", "pretrained"),
    ],
)
def test_the_best_of_three_weights_is_published(trained, served, kind, published):
    by_weights = {"new": trained, "pretrained": 30, "served": served}
    compare = scoring(
        {f"{weights}-{decoding}": by_weights[weights] for weights in by_weights for decoding in by_weights}
    )
    against = "no_regression" if kind == "trained" else "improvement"
    trial = Trial(GateSettings(), ("weights",), bool(kind), True, against, serves_pretrained=kind == "untrained")

    found = judge(trial, compare)

    assert (found.accepted and found.best.weights) == published
    assert (found.verdicts["weights"].passes, found.verdicts["weights"].sets[0].bleu) == (published == "new", trained)
    assert not judge(replace(trial, gate=GateSettings(min_bleu=36)), compare).accepted


def test_a_gain_on_shuffled_references_is_none():
    trial = Trial(GateSettings(), ("weights",), has_base=False, against_pretrained="improvement")

    found = judge(trial, scoring({"new-new": 3, "pretrained-new": 0.2}, by_chance=True))

    assert found.best == Choice("pretrained", "new")
    assert "may be misaligned" in found.verdicts["weights"].reason


@pytest.mark.parametrize("choice", ["new-served", "pretrained-served", "served-new"])
def test_a_version_whose_engine_passes_is_rejected_if_its_saved_model_is_worse(choice):
    bleu = {"served-served": 30, "new-served": 25, "pretrained-served": 25, "served-new": 25, choice: 32}
    part = "decoding" if choice == "served-new" else "weights"
    trial = Trial(GateSettings(), (part,), against_pretrained="improvement")

    assert str(judge(trial, scoring(bleu, of_graph={choice: 29.5})).best) == choice
    found = judge(trial, scoring(bleu, of_graph={choice: 28}))
    assert found.best == SERVED
    assert "not the SavedModel, which TF Serving runs: test lost 2.00 BLEU" in found.verdicts[part].reason
