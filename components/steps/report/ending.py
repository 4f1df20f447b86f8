"""How every run ends, under any orchestrator."""

import logging
from contextlib import suppress
from typing import Any

import requests

from components.release.commit import finish_commit
from components.release.delivery import deliver, verify
from components.release.upkeep.prune import prune
from components.settings import Job
from components.steps.report.stored import ensure_report, refresh_report, refresh_reports, reported_run
from components.workspace.decisions import Pending
from components.workspace.folders import Workspace
from components.workspace.records import FINISHED, Record, next_run_number, public_fields, write_record
from components.workspace.unused import note_unused_files
from serving.files import printable
from serving.urls import RequestError, Url

log = logging.getLogger("transloom")

WEBHOOK_SECONDS = 10


def finish(workspace: Workspace, record: Record) -> None:
    """Prunes, delivers the served version, makes sure of the report, notifies, and checks the server.

    An unchanged run does this too, and so completes whatever an earlier run left undone.
    """
    if record.status in FINISHED:
        note_unused_files(workspace, record.unused_files)
    prune(workspace)
    deliver(workspace)
    if made := reported_run(workspace, record):
        ensure_report(workspace, made)
    if record.status != "unchanged":
        refresh_reports(workspace)
    elif made:  # An unused file or a held correction may have come or gone.
        refresh_report(workspace, made)
    fields = public_fields(workspace, record)
    del fields["samples"]  # The corpus's text stays in the workspace.
    notify(workspace.job, fields)
    verify(workspace)


def fail(job: Job, reason: str) -> None:
    """Records and reports a failure as far as that is possible: the cause may be the disk or the workspace itself."""
    reason = printable(reason.strip().partition("\n")[0])
    fields: dict[str, Any] = {"status": "failed", "reason": reason}
    with suppress(Exception):
        workspace = Workspace(job)
        finish_commit(workspace)
        record = Record(next_run_number(workspace), "failed", reason, workspace.served_version())
        fields |= {"run": record.run, "version": record.version}
        write_record(workspace, record)
    notify(job, fields)


def notify(job: Job, fields: dict[str, Any]) -> None:
    """Posts a run's outcome to the webhook, if there is one. A failure to do so is only a warning."""
    if not job.notify.webhook:
        return
    pending = (str(Pending(**change)) for change in fields.get("pending", ()))
    text = " ".join([f"transloom {job.name}: {fields['status']}. {fields['reason']}", *pending])
    body = {"name": job.name, "text": text, **fields}
    try:
        with Url.parse(job.notify.webhook).requested(requests.post, json=body, timeout=WEBHOOK_SECONDS) as reply:
            reply.raise_for_status()
    except RequestError as error:
        log.warning("Warning: the webhook failed (%s).", error)
