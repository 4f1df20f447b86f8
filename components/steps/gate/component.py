"""The TFX component."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import ModelBlessing, ModelEvaluation

from components.artifacts import RunPlan, SelectedPairs, folder, main_file
from components.dataset.selection import Selection
from components.metrics.results import Evaluation
from components.release.plan import Plan
from components.release.verdicts import verdict_on_candidate
from components.steps.gate.fallback import with_fallback
from serving.files import read_json, write_json


@component
def Gate(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    evaluation: InputArtifact[ModelEvaluation],
    blessing: OutputArtifact[ModelBlessing],
) -> None:
    """Blesses the candidate if it meets what the run's decision and the gate's settings require."""
    planned, summary = Plan.read(plan.uri), Selection.read(folder(pairs)).summary
    result = read_json(main_file(evaluation), Evaluation)
    verdict = verdict_on_candidate(planned, summary, result)
    verdict = with_fallback(verdict, result, planned.job.gate, planned.baseline is not None)
    write_json(main_file(blessing), verdict)
    blessing.set_int_custom_property("blessed", int(verdict.publish))
