"""The TFX component."""

import time
from dataclasses import replace

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model, ModelEvaluation

from components.artifacts import RunPlan, SelectedPairs, folder, main_file
from components.dataset.selection import Selection
from components.metrics.calibration import ConfidenceResult, judge_confidence
from components.release.plan import Plan
from components.steps.evaluate.closeness import by_closeness
from components.steps.evaluate.corrections import memory_result, read_corrections
from components.steps.evaluate.evaluation import evaluate, headline_set
from components.steps.evaluate.fallback import with_fallback
from components.steps.evaluate.graph_scores import engine_result
from components.steps.evaluate.systems import systems_of
from components.steps.evaluate.teacher import teacher_result
from components.steps.evaluate.translating import Translations
from components.tables import strings
from serving.files import write_json
from serving.version import VersionFolder


@component
def Evaluate(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    model: InputArtifact[Model],
    evaluation: OutputArtifact[ModelEvaluation],
) -> None:
    """Scores the candidate on the test sets, and compares it with the served version and the baselines."""
    planned, selection, started = Plan.read(plan.uri), Selection.read(folder(pairs)), time.monotonic()
    candidate, out, corrections = VersionFolder(folder(model)), folder(evaluation), read_corrections(planned, selection)
    systems = systems_of(planned, selection, candidate, out, strings(corrections["source"]))
    result = evaluate(planned, selection, systems.candidate, systems.served, out, systems.pretrained)
    memory = memory_result(planned, candidate, corrections, systems.candidate, out / "corrections-candidate.parquet")
    if planned.job.memory.fuzzy and systems.candidate.looked_up:
        headline, language = headline_set(planned, selection.tests).to_pydict(), planned.job.languages.target
        result = replace(result, by_closeness=by_closeness(headline, systems.candidate, language))
    result = replace(result, memory=memory, confidence=_confidence(planned, selection, candidate, systems.candidate))
    is_export = selection.summary.decision.work == "export"
    result = replace(result, engine=engine_result(planned, selection, candidate, systems.candidate, is_export))
    result = replace(result, teacher=teacher_result(planned, selection, candidate, systems.candidate))
    result = with_fallback(planned, selection, result, candidate, systems, corrections, out)
    write_json(main_file(evaluation), replace(result, seconds=time.monotonic() - started))
    if result.scores:
        evaluation.set_float_custom_property("bleu", result.scores.bleu)


def _confidence(
    plan: Plan, selection: Selection, candidate: VersionFolder, answers: Translations
) -> ConfidenceResult | None:
    """Returns None where the served weights' translations were taken over, since those come without confidences."""
    pairs = headline_set(plan, selection.tests).to_pydict() if selection.tests else None
    if not pairs or not answers.confidences.keys() >= {*pairs["source"]}:
        return None
    confidences = [answers.confidences[text] for text in pairs["source"]]
    translations = [answers.served[text] for text in pairs["source"]]
    calibration = candidate.manifest().calibration
    return judge_confidence(confidences, translations, pairs["target"], calibration.sentences if calibration else 0)
