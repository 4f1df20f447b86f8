"""A run's page in the workspace."""

from components.release.corrected_memory import answered_corrections
from components.release.overruling import earlier_version
from components.release.plan import Plan
from components.release.stamps import recorded_version
from components.steps.report.details import Details
from components.steps.report.news import corrections_on_hold, with_memory_changes
from components.steps.report.outcome import Present
from components.steps.report.repeating import with_files_as_read
from components.workspace.folders import Workspace
from components.workspace.invocation import Invocation
from components.workspace.records import (
    PUBLISHING,
    VERDICTS,
    Record,
    RunIndex,
    read_record,
    recent_records,
    report_path,
    write_record,
)
from components.workspace.unused import latest_unused_files
from serving.files import Place, children, write_bytes
from serving.version import versions_in

RUNS_SHOWN = 50


def reported_run(workspace: Workspace, record: Record) -> Record | None:
    """Returns the record of the run that made the model which this record is about, or None if there is none."""
    made = read_record(workspace, record.report_run) if record.report_run else record
    return made if made and made.training else None


def write_report(workspace: Workspace, record: Record, details: Details | None = None) -> None:
    from components.steps.report.page import report_page  # An unchanged run must not wait for matplotlib.

    history = recent_records(workspace, ("rejected", *PUBLISHING), RUNS_SHOWN, until=record.run)
    page = report_page(workspace.name, record, history, details, _present(workspace, record))
    write_bytes(report_path(workspace, record.run), page.encode())


def write_short_report(plan: Plan) -> Record:
    """Writes the page of a run that has only published corrections, and returns its record."""
    record = read_record(plan.workspace, plan.run)
    assert record is not None
    record = write_record(plan.workspace, with_memory_changes(plan.workspace, record))
    details = Details(with_files_as_read(plan), [], {}, {}, {}, {}, answered_corrections(plan, record))
    write_report(plan.workspace, record, details)
    return record


def ensure_report(workspace: Workspace, record: Record) -> Place:
    """Returns the path of a run's report.

    A report that was pruned, erased or never written is made from the record, which has figures but few sentences.
    """
    if not (path := report_path(workspace, record.run)).exists():
        write_report(workspace, record)
    return path


def refresh_report(workspace: Workspace, record: Record, invocation: Invocation | None = None) -> None:
    """Makes a stored page tell of the promotions, rollbacks and versions since its run."""
    from components.steps.report.verdict_section import with_verdict

    page = (path := report_path(workspace, record.run)).read_bytes().decode(errors="replace")
    if (now := with_verdict(page, workspace.name, record, _present(workspace, record, invocation))) != page:
        write_bytes(path, now.encode())


def refresh_reports(workspace: Workspace) -> None:
    for path in children(workspace.reports):
        if path.stem.isdecimal() and (record := read_record(workspace, int(path.stem))):
            refresh_report(workspace, record)


def _present(workspace: Workspace, record: Record, invocation: Invocation | None = None) -> Present:
    index, served = RunIndex.of(workspace), workspace.served_version()
    later = (read_record(workspace, run) for run in index.numbers(PUBLISHING) if run > record.run)
    pages = (report_path(workspace, run) for run in reversed(index.numbers(VERDICTS)) if run > record.run)
    current = next((page.name for page in pages if page.exists()), None)
    return Present(
        list(filter(None, later)),
        invocation or Invocation.read(workspace),
        (workspace.candidates / str(record.run)).exists(),
        earlier_version(workspace, served or 0) in versions_in(workspace.serving),
        [] if current else latest_unused_files(workspace.root, workspace.name),
        [] if current else corrections_on_hold(workspace),
        current,
        served if served and recorded_version(workspace, served) != served else None,
    )
