"""The TFX component."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model, ModelEvaluation

from components.artifacts import RunPlan, SelectedPairs, folder, main_file
from components.evaluate.evaluation import evaluate
from components.ingest.selection import Selection
from components.plan import planning
from serving.files import write_json
from serving.loader import LoadedModel


@component
def Evaluate(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    model: InputArtifact[Model],
    evaluation: OutputArtifact[ModelEvaluation],
) -> None:
    planned = planning.Plan.read(plan.uri)
    candidate = LoadedModel(folder(model))  # Its warm-up proves that every signature answers.
    served = LoadedModel(planned.served.path, warm_up=False) if planned.served else None
    result = evaluate(planned, Selection.read(folder(pairs)), candidate, served, folder(evaluation))
    write_json(main_file(evaluation), result)
    evaluation.set_float_custom_property("bleu", result.scores.bleu)
