"""Exports and scores the version that brings the run's memory when the trained weights fail the gate."""

from dataclasses import replace

import pyarrow as pa

from components.dataset.lineage import Lineage
from components.dataset.selection import Selection
from components.metrics.chance import seem_shuffled
from components.metrics.results import Evaluation
from components.metrics.verdict import regression_on
from components.models.pretrained import StoredPretrained
from components.release.assembly import exported_pretrained, fallback_path, write_version
from components.release.manifests import candidate_manifest
from components.release.memory import MemoryHashes, VersionMemory, chosen_memory
from components.release.plan import Plan
from components.release.verdicts import verdict_on_candidate
from components.steps.evaluate.corrections import memory_result
from components.steps.evaluate.evaluation import evaluate_also
from components.steps.evaluate.graph_scores import engine_result
from components.steps.evaluate.systems import Systems, by_the_served_weights
from components.steps.evaluate.translating import translations_by
from components.tables import read_table, strings
from components.workspace.decisions import AS_PRETRAINED, EXPORT_ONLY
from serving.files import Place
from serving.savedmodel.shortlist import Shortlist
from serving.version import VersionFolder


def with_fallback(
    plan: Plan,
    selection: Selection,
    result: Evaluation,
    candidate: VersionFolder,
    systems: Systems,
    corrections: pa.Table,
    folder: Place,
) -> Evaluation:
    """Adds the scores of what may be published in the place of a candidate that fails. folder: the run's evaluation."""
    if selection.summary.decision.train == "nothing" or plan.job.gate.publish == "manual":
        return result
    verdict = verdict_on_candidate(plan, selection.summary, result)
    if not verdict.falls_back and (verdict.publish or plan.fresh):
        return result
    takes_new_pairs = _does_no_harm(plan, selection, result, folder)
    memory = chosen_memory(plan, selection, takes_new_pairs)
    otherwise = None if verdict.falls_back else plan.served
    has_other_use = bool(otherwise and memory.text) and "memory" in plan.changes.settings
    if memory.hashes.has_entries_of(MemoryHashes.of(otherwise)) and not has_other_use:
        if verdict.falls_back:
            return _with_pretrained_graph(plan, selection, result, candidate, systems, folder)
        return result

    version = VersionFolder(fallback_path(folder))
    if verdict.falls_back and systems.pretrained:
        _export_pretrained(plan, memory, version, selection.dev)
        expected = systems.pretrained.by_the_model
    else:
        _export_served(plan, memory, version, selection.dev)
        expected = by_the_served_weights(plan, version, systems.served)
    answers = translations_by(plan.workspace, version, selection.tests, expected, strings(corrections["source"]))
    figures = memory_result(plan, version, corrections, answers, folder / "corrections-fallback.parquet")
    engine = engine_result(plan, selection, version, answers, has_served_weights=not verdict.falls_back)
    fallback = replace(evaluate_also("fallback", answers, plan, selection, folder), memory=figures, engine=engine)
    return replace(result, fallback=fallback, fallback_takes_new_pairs=takes_new_pairs)


def _with_pretrained_graph(
    plan: Plan, selection: Selection, result: Evaluation, candidate: VersionFolder, systems: Systems, folder: Place
) -> Evaluation:
    assert result.pretrained is not None
    assert systems.pretrained is not None
    version = exported_pretrained(plan, candidate, folder)
    engine = engine_result(plan, selection, version, systems.pretrained, has_served_weights=False)
    return replace(result, pretrained=replace(result.pretrained, engine=engine))


def _does_no_harm(plan: Plan, selection: Selection, result: Evaluation, folder: Place) -> bool:
    """Whether training on the new pairs made no set worse, and the held-out ones among them do not seem shuffled."""
    if any(regression_on(scored, plan.job.gate) for scored in (*result.sets, *result.against_pretrained)):
        return False
    own_sets = [number for number, test_set in enumerate(selection.summary.test_sets) if not test_set.is_users]
    if not own_sets:
        return True
    newest = read_table(folder / f"set-{own_sets[0]}.parquet").to_pydict()
    return not seem_shuffled(newest["source"], newest["candidate"], newest["target"], plan.job.languages.target)


def _export_pretrained(plan: Plan, memory: VersionMemory, version: VersionFolder, dev: pa.Table) -> None:
    assert plan.pretrained is not None
    model = StoredPretrained(plan.workspace, plan.pretrained).model()
    write_version(plan, model, candidate_manifest(plan, AS_PRETRAINED), Lineage(), version.path, None, memory, dev)


def _export_served(plan: Plan, memory: VersionMemory, version: VersionFolder, dev: pa.Table) -> None:
    assert plan.served is not None
    manifest, lineage = (
        candidate_manifest(replace(plan, export_only=True), EXPORT_ONLY),
        Lineage.read(plan.served.pair_hashes),
    )
    shortlist = Shortlist.read(plan.served.shortlist) if plan.job.decoding.shortlist else None
    write_version(plan, plan.served.model(), manifest, lineage, version.path, shortlist, memory, dev)
