"""The TFX component."""

from dataclasses import replace

from tfx.dsl.component.experimental.annotations import InputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import ExampleAnomalies, ExampleStatistics, ModelEvaluation, PushedModel

from components.artifacts import RunPlan, folder
from components.ingest.dropped import read_examples
from components.plan import planning
from components.records import read_record, write_record
from components.report.data_checks import check_data, feature_means
from components.report.details import Details, seconds_by_step
from components.report.stored import write_report
from components.tables import read_table
from components.upkeep.ending import finish
from serving.files import read_locally


@component
def Report(
    plan: InputArtifact[RunPlan],
    statistics: InputArtifact[ExampleStatistics],
    anomalies: InputArtifact[ExampleAnomalies],
    pushed: InputArtifact[PushedModel],
    evaluation: InputArtifact[ModelEvaluation] = None,
) -> None:
    """`pushed` is an input so that this runs after Publish, whose record it completes."""
    planned = planning.Plan.read(plan.uri)
    record = read_record(planned.workspace, planned.run)
    assert record is not None
    with read_locally(folder(statistics)) as local_statistics, read_locally(folder(anomalies)) as local_anomalies:
        warnings = list(dict.fromkeys(record.warnings + check_data(local_statistics, local_anomalies)))
        means = feature_means(local_statistics)
    record = write_record(planned.workspace, replace(record, warnings=warnings))
    if evaluation:
        sets = [read_table(folder(evaluation) / f"set-{number}.parquet") for number in range(len(record.sets))]
        others = {str(each.corpus): each.digest for each in (*planned.inputs.evaluated, *planned.inputs.exclude)}
        seconds = seconds_by_step(planned.workspace.artifacts / planned.attempt)
        details = Details(planned.job, sets, read_examples(planned.dropped), others, means, seconds)
        write_report(planned.workspace, record, details)
    finish(planned.workspace, record)
