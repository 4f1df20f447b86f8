"""The TFX component."""

from pathlib import Path

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model

from components.artifacts import RunPlan, SelectedPairs, TrainedWeights, VocabularyModel, main_file
from components.export.candidate import export_candidate
from components.ingest.selection import Selection
from components.plan import planning
from model.weights import load_weights
from serving.stored import read_json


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
        Selection.read(Path(pairs.uri)),
        load_weights(Path(weights.uri, "weights.npz")),
        main_file(vocabulary).read_bytes(),
        read_json(main_file(weights), dict)["recipe"],
        Path(model.uri),
    )
