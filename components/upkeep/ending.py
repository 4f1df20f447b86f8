"""How every run ends, under any orchestrator."""

import logging
import os
from contextlib import suppress
from typing import Any

import requests

from components.publish.delivery import deliver, verify
from components.publish.versions import settle
from components.records import Record, next_run, public_fields, read_records, write_record
from components.report.stored import ensure_report, reported_run
from components.settings import Job
from components.upkeep.prune import prune
from components.workspace import Workspace

log = logging.getLogger("transloom")

WEBHOOK_SECONDS = 10


def finish(workspace: Workspace, record: Record) -> None:
    """Also after an unchanged run, which so completes whatever an earlier one left undone."""
    prune(workspace)
    deliver(workspace)
    if made := reported_run(workspace, record):
        ensure_report(workspace, made)
    fields = public_fields(workspace, record)
    del fields["samples"]  # The corpus's text stays in the workspace.
    notify(workspace.job, fields)
    verify(workspace)


def fail(job: Job, reason: str) -> None:
    """Records and reports a failure as far as that is possible: the cause may be the disk or the workspace itself."""
    reason = reason.strip().partition("\n")[0]
    fields: dict[str, Any] = {"status": "failed", "reason": reason}
    with suppress(Exception):
        workspace = Workspace(job)
        settle(workspace)
        record = Record(next_run(read_records(workspace)), "failed", reason, workspace.served_version())
        fields |= {"run": record.run, "version": record.version}
        write_record(workspace, record)
    notify(job, fields)


def notify(job: Job, fields: dict[str, Any]) -> None:
    if not job.notify.webhook:
        return
    body = {"name": job.name, "text": f"transloom {job.name}: {fields['status']}. {fields['reason']}", **fields}
    try:
        requests.post(os.path.expandvars(job.notify.webhook), json=body, timeout=WEBHOOK_SECONDS).raise_for_status()
    except requests.RequestException as error:
        # The URL is often a secret, and the error quotes it.
        cause = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        log.warning("Warning: the webhook failed (%s).", cause)
