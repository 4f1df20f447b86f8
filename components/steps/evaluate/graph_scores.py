"""Scores the SavedModel's own search beside another engine, since TF Serving runs that."""

from components.dataset.selection import Selection
from components.metrics.results import EngineResult
from components.release.plan import Plan
from components.steps.evaluate.evaluation import compared_sets
from components.steps.evaluate.systems import by_the_served_weights
from components.steps.evaluate.translating import Translations, translations_by
from serving.version import VersionFolder


def engine_result(
    plan: Plan, selection: Selection, version: VersionFolder, ours: Translations, has_served_weights: bool
) -> EngineResult | None:
    """Returns None if the graph is the engine. ours: the version's translations by its engine."""
    if (decoding := version.manifest().decoding).engine == "graph" or not selection.tests:
        return None
    workspace, sets = plan.workspace, selection.tests
    served = translations_by(workspace, plan.served, sets, by_graph=True) if plan.served else None
    expected = by_the_served_weights(plan, version, served) if has_served_weights else {}
    graph = translations_by(workspace, version, sets, expected, by_graph=True)
    results = compared_sets(plan, selection, graph, served)
    return EngineResult(decoding.engine, decoding.quantization, ours.searched, results)
