"""One run on this machine."""

import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from components.plan.planning import make_plan, record_unchanged
from components.records import Record, WaitingForJobError, public_fields, read_records, write_record
from components.settings import Job
from components.upkeep.ending import fail, finish, notify
from components.upkeep.prune import prune
from components.workspace import Workspace
from serving.files import remove

if TYPE_CHECKING:
    from pipeline.graph import Extension

type LoggingTo = Callable[[Path], AbstractContextManager]


def run(
    job: Job,
    fresh: bool = False,
    allow_removal: bool = False,
    logging_to: LoggingTo = lambda path: nullcontext(),
    extend: "Extension | None" = None,
) -> Record:
    """logging_to: wraps the part of the run in which TensorFlow, TFX and Beam talk, and is given its log file."""
    holds_lock = False
    try:
        workspace = Workspace(job)
        with workspace.locked():
            holds_lock = True
            return _run_locked(workspace, fresh, allow_removal, logging_to, extend)
    except Exception as error:
        if not holds_lock:
            notify(job, {"status": "failed", "reason": str(error)})
        raise


def _run_locked(
    workspace: Workspace, fresh: bool, allow_removal: bool, logging_to: LoggingTo, extend: "Extension | None"
) -> Record:
    job, attempt = workspace.job, uuid.uuid4().hex[:12]
    try:
        plan = make_plan(job, attempt, fresh, allow_removal)
        if plan.unchanged_because:
            finish(workspace, record_unchanged(plan))
        else:
            with logging_to(workspace.logs / f"{plan.run:06d}.log"):
                # Only now, so that a fault in the input or an unchanged run never waits for TensorFlow.
                from pipeline.graph import build_pipeline
                from pipeline.launch import launch_all

                launch_all(build_pipeline(job, attempt, fresh, extend), attempt)
    except WaitingForJobError as waiting:
        remove(workspace.artifacts / attempt)
        record = Record(plan.run, "waiting", str(waiting), plan.baseline, plan.started)
        notify(job, public_fields(workspace, write_record(workspace, record)))
    except (Exception, KeyboardInterrupt) as error:
        with suppress(OSError):
            remove(workspace.artifacts / attempt)  # First, since on a full disk this makes room for the record.
        fail(job, str(error) or type(error).__name__)
        with suppress(Exception):
            prune(workspace)
        raise
    return read_records(workspace)[-1]
