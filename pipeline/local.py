"""One run on this machine."""

import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from components.release.plan import leave_plan_for_its_node
from components.release.upkeep.prune import prune
from components.settings import Job
from components.steps.plan.planning import make_plan, record_unchanged
from components.steps.report.ending import fail, finish, notify
from components.workspace.folders import Workspace
from components.workspace.invocation import Invocation
from components.workspace.reachability import check_inputs, check_outputs, explaining_store_errors, open_workspace
from components.workspace.records import Record, WaitingForJobError, public_fields, read_record, write_record
from pipeline.metadata_store import check_metadata_store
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
    reread: bool = False,
    invocation: Invocation | None = None,
) -> Record:
    """Carries out one run while holding the workspace's lock, and returns its record.

    logging_to: is given the run's log file, and wraps the part of the run in which TensorFlow, TFX and Beam print.
    """
    holds_lock = False
    try:
        workspace = open_workspace(job, writing=True)
        with workspace.locked(), explaining_store_errors(job):
            holds_lock = True
            if invocation:
                with suppress(OSError):  # The run itself meets a full disk, and records that.
                    invocation.write(workspace)
            return _run_locked(workspace, fresh, allow_removal, logging_to, extend, reread)
    except Exception as error:
        if not holds_lock:
            notify(job, {"status": "failed", "reason": str(error)})
        raise


def _run_locked(
    workspace: Workspace,
    fresh: bool,
    allow_removal: bool,
    logging_to: LoggingTo,
    extend: "Extension | None",
    reread: bool,
) -> Record:
    job, attempt = workspace.job, uuid.uuid4().hex[:12]
    try:
        check_inputs(job)
        plan = make_plan(job, attempt, fresh, allow_removal, reread)
        if plan.unchanged_because:
            finish(workspace, record_unchanged(plan))
        else:
            with logging_to(workspace.logs / f"{plan.run:06d}.log"):
                check_outputs(job)
                check_metadata_store(job.metadata.mysql)
                # Only now, so that a fault in the input or an unchanged run never waits for TensorFlow.
                from pipeline.graph import build_pipeline
                from pipeline.launch import launch_all

                leave_plan_for_its_node(plan)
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
    ended = read_record(workspace, plan.run)
    assert ended is not None
    return ended
