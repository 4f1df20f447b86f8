"""The TFX component."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model

from components.artifacts import RunPlan, SelectedPairs, TrainedWeights, VocabularyModel, folder, main_file
from components.export.candidate import export_candidate
from components.ingest.selection import Selection
from components.plan import planning
from components.tables import read_arrays
from serving.files import read_json


@component
def Export(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    vocabulary: InputArtifact[VocabularyModel],
    weights: InputArtifact[TrainedWeights],
    model: OutputArtifact[Model],
) -> None:
    export_candidate(
        planning.Plan.read(plan.uri),
        Selection.read(folder(pairs)),
        read_arrays(folder(weights) / "weights.npz"),
        main_file(vocabulary).read_bytes(),
        read_json(main_file(weights), dict)["recipe"],
        folder(model),
    )
