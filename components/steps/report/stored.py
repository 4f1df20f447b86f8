"""A run's page in the workspace."""

from components.steps.report.details import Details
from components.store.records import PUBLISHING, Record, read_record, recent_records, report_path
from components.store.workspace import Workspace
from serving.files import Place, write_bytes

RUNS_SHOWN = 50


def reported_run(workspace: Workspace, record: Record) -> Record | None:
    """Returns the record of the run that made the model which this record is about, or None if there is none."""
    made = read_record(workspace, record.report_run) if record.report_run else record
    return made if made and made.training else None


def write_report(workspace: Workspace, record: Record, details: Details | None = None) -> None:
    from components.steps.report.page import report_page  # An unchanged run must not wait for matplotlib.

    history = recent_records(workspace, ("rejected", *PUBLISHING), RUNS_SHOWN, until=record.run)
    write_bytes(report_path(workspace, record.run), report_page(workspace.name, record, history, details).encode())


def ensure_report(workspace: Workspace, record: Record) -> Place:
    """Returns the path of a run's report.

    A report that was pruned, erased or never written is made from the record, which has figures but few sentences.
    """
    if not (path := report_path(workspace, record.run)).exists():
        write_report(workspace, record)
    return path
