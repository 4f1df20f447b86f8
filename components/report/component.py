"""The TFX component."""

from dataclasses import replace

from tfx.dsl.component.experimental.annotations import InputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import (
    ExampleAnomalies,
    ExampleStatistics,
    PushedModel,
)

from components.artifacts import RunPlan, folder
from components.plan import planning
from components.records import read_record, write_record
from components.report.data_checks import check_data
from components.upkeep.ending import finish
from serving.files import read_locally


@component
def Report(
    plan: InputArtifact[RunPlan],
    statistics: InputArtifact[ExampleStatistics],
    anomalies: InputArtifact[ExampleAnomalies],
    pushed: InputArtifact[PushedModel],
) -> None:
    """`pushed` is an input so that this runs after Publish, whose record it completes."""
    planned = planning.Plan.read(plan.uri)
    record = read_record(planned.workspace, planned.run)
    assert record is not None
    with read_locally(folder(statistics)) as local_statistics, read_locally(folder(anomalies)) as local_anomalies:
        warnings = list(dict.fromkeys(record.warnings + check_data(local_statistics, local_anomalies)))
    finish(planned.workspace, write_record(planned.workspace, replace(record, warnings=warnings)))
