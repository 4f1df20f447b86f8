"""The TFX component."""

from pathlib import Path

from tfx.dsl.component.experimental.annotations import InputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import (
    ExampleAnomalies,
    ExampleStatistics,
    Model,
    ModelBlessing,
    ModelEvaluation,
    PushedModel,
)

from components.artifacts import RunPlan, SelectedPairs, TokenIds, TrainedWeights, main_file
from components.evaluate.evaluation import Evaluation
from components.gate.verdict import Verdict
from components.ingest.selection import Selection
from components.plan import planning
from components.report.data_checks import check_data
from components.report.record import record_run
from serving.stored import read_json


@component
def Report(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    tokens: InputArtifact[TokenIds],
    statistics: InputArtifact[ExampleStatistics],
    anomalies: InputArtifact[ExampleAnomalies],
    weights: InputArtifact[TrainedWeights],
    model: InputArtifact[Model],
    evaluation: InputArtifact[ModelEvaluation],
    blessing: InputArtifact[ModelBlessing],
    pushed: InputArtifact[PushedModel],
) -> None:
    """`pushed` is an input so that the record is written after publishing."""
    record_run(
        planning.Plan.read(plan.uri),
        Selection.read(Path(pairs.uri)).summary,
        tokens.get_int_custom_property("too_long"),
        read_json(main_file(weights), dict),
        Path(model.uri),
        read_json(main_file(evaluation), Evaluation),
        read_json(main_file(blessing), Verdict),
        check_data(Path(statistics.uri), Path(anomalies.uri)),
    )
