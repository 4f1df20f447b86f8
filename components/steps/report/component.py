"""The TFX component."""

from dataclasses import replace

from tfx.dsl.component.experimental.annotations import InputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import ExampleAnomalies, ExampleStatistics, ModelEvaluation, PushedModel

from components.artifacts import RunPlan, folder, main_file
from components.dataset.dropped import read_examples
from components.metrics.results import Measurements
from components.release.corrected_memory import answered_corrections
from components.release.plan import Plan
from components.steps.report.data_checks import check_data, feature_means
from components.steps.report.details import Details, seconds_by_step
from components.steps.report.ending import finish
from components.steps.report.news import with_memory_changes
from components.steps.report.repeating import checksums, with_files_as_read
from components.steps.report.stored import write_report
from components.tables import read_table
from components.workspace.records import read_record, write_record
from serving.files import read_json, read_locally


@component
def Report(
    plan: InputArtifact[RunPlan],
    statistics: InputArtifact[ExampleStatistics],
    anomalies: InputArtifact[ExampleAnomalies],
    pushed: InputArtifact[PushedModel],
    evaluation: InputArtifact[ModelEvaluation],
) -> None:
    """Adds the data checks' warnings to the run's record, writes the report, and ends the run.

    `pushed` is an input so that this runs after Publish, whose record it completes.
    """
    planned = Plan.read(plan.uri)
    record = read_record(planned.workspace, planned.run)
    assert record is not None
    with read_locally(folder(statistics)) as local_statistics, read_locally(folder(anomalies)) as local_anomalies:
        warnings = list(
            dict.fromkeys(record.warnings + check_data(local_statistics, local_anomalies, bool(planned.pretrained)))
        )
        means = feature_means(local_statistics)
    record = write_record(planned.workspace, with_memory_changes(planned.workspace, replace(record, warnings=warnings)))
    name = pushed.get_string_custom_property("comparison")
    sets = [read_table(folder(evaluation) / name / f"set-{number}.parquet") for number in range(len(record.sets))]
    corrections = answered_corrections(planned, record)
    others = {str(file.corpus): file.digest for file in (*planned.inputs.evaluated, *planned.inputs.exclude)}
    seconds = seconds_by_step(planned.workspace.artifacts / planned.attempt)
    bands = read_json(main_file(evaluation), Measurements).comparisons[name].by_closeness
    job = with_files_as_read(planned)
    details = Details(job, sets, read_examples(planned.dropped), others, means, seconds, corrections, bands)
    details = replace(
        details,
        checksums=checksums([*planned.inputs.trainable, *planned.inputs.evaluated, *planned.inputs.exclude]),
        dropped_folder=str(planned.dropped),
        translations_folder=str(folder(evaluation) / name),
    )
    write_report(planned.workspace, record, details)
    finish(planned.workspace, record)
