"""A run's page in the workspace."""

from components.records import Record, read_record, read_records, report_path
from components.report.details import Details
from components.workspace import Workspace
from serving.files import Place, write_bytes


def reported_run(workspace: Workspace, record: Record) -> Record | None:
    """The run that made the model which this record is about, if any did."""
    made = read_record(workspace, record.report_run) if record.report_run else record
    return made if made and made.sets else None


def write_report(workspace: Workspace, record: Record, details: Details | None = None) -> None:
    from components.report.page import report_page  # An unchanged run must not wait for matplotlib.

    history = [each for each in read_records(workspace) if each.run <= record.run]
    write_bytes(report_path(workspace, record.run), report_page(workspace.name, record, history, details).encode())


def ensure_report(workspace: Workspace, record: Record) -> Place:
    """One that was pruned, erased or never written is made from the record, which has figures but few sentences."""
    if not (path := report_path(workspace, record.run)).exists():
        write_report(workspace, record)
    return path
