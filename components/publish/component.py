"""The TFX component."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model, ModelBlessing, ModelEvaluation, PushedModel

from components.artifacts import RunPlan, SelectedPairs, TokenIds, TrainedWeights, folder, main_file
from components.evaluate.evaluation import Evaluation
from components.gate.verdict import Verdict
from components.ingest.selection import Selection
from components.plan import planning
from components.publish.record import draft_record
from components.publish.versions import conclude
from serving.files import read_json, remove
from serving.version import VersionFolder


@component
def Publish(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    tokens: InputArtifact[TokenIds],
    weights: InputArtifact[TrainedWeights],
    model: InputArtifact[Model],
    evaluation: InputArtifact[ModelEvaluation],
    blessing: InputArtifact[ModelBlessing],
    pushed: OutputArtifact[PushedModel],
) -> None:
    """Stores the run's record with the version, so that a kill can never leave one without the other."""
    planned = planning.Plan.read(plan.uri)
    draft = draft_record(
        planned,
        Selection.read(folder(pairs)).summary,
        tokens.get_int_custom_property("too_long"),
        read_json(main_file(weights), dict),
        read_json(main_file(evaluation), Evaluation),
        read_json(main_file(blessing), Verdict),
    )
    record = conclude(planned.workspace, draft, VersionFolder(folder(model)))
    remove(planned.workspace.checkpoints)
    pushed.set_int_custom_property("pushed", int(record.status == "published"))
    pushed.set_string_custom_property("served_version", str(record.version))
