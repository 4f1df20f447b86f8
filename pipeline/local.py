"""One run on this machine."""

import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from components.plan.planning import make_plan, record_unchanged
from components.records import Record, read_records, write_record
from components.settings import Job
from components.workspace import Workspace


def run(
    job: Job, fresh: bool = False, logging_to: Callable[[Path], AbstractContextManager] = lambda path: nullcontext()
) -> Record:
    """logging_to: wraps the part of the run in which TensorFlow, TFX and Beam talk, and is given its log file."""
    workspace = Workspace(job)
    with workspace.locked():
        plan = make_plan(job, fresh)
        if plan.unchanged_because:
            return record_unchanged(plan)
        try:
            with logging_to(workspace.logs / f"{plan.run:06d}.log"):
                # Only now, so that a fault in the input or an unchanged run never waits for TensorFlow.
                from pipeline.graph import build_pipeline
                from pipeline.launch import launch_all

                # A killed run leaves no record, so its number comes again, and TFX would take up its old nodes.
                launch_all(build_pipeline(job, fresh), f"{plan.run}-{uuid.uuid4().hex[:8]}")
        except (Exception, KeyboardInterrupt) as error:
            reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
            write_record(workspace, Record(plan.run, "failed", reason, workspace.served_version(), plan.started))
            raise
        return read_records(workspace)[-1]
