"""The TFX component."""

import time
from dataclasses import replace

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model, ModelEvaluation

from components.artifacts import RunPlan, SelectedPairs, folder, main_file
from components.steps.evaluate.closeness import by_closeness
from components.steps.evaluate.corrections import memory_result, read_corrections
from components.steps.evaluate.evaluation import evaluate, headline_set
from components.steps.evaluate.fallback import with_fallback
from components.steps.evaluate.systems import systems_of
from components.store.plan import Plan
from components.store.selection import Selection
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
    result = with_fallback(planned, selection, replace(result, memory=memory), systems, corrections, out)
    write_json(main_file(evaluation), replace(result, seconds=time.monotonic() - started))
    if result.scores:
        evaluation.set_float_custom_property("bleu", result.scores.bleu)
