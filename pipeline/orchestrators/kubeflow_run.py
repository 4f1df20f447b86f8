"""Keeps track of one Kubeflow run across its containers, which share nothing but the workspace."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from components.release.upkeep.kubeflow import RunInProgress, run_in_progress
from components.settings import Job
from components.steps.report.ending import fail
from components.workspace.folders import Workspace
from components.workspace.reachability import open_workspace
from components.workspace.records import next_run_number, read_record
from serving.files import read_json, remove, write_json

ORCHESTRATOR = "Kubeflow"
# The spec sets these in every container.
STEP_VARIABLE = "TRANSLOOM_STEP"
RETRIES_VARIABLE = "TRANSLOOM_RETRIES"


@dataclass(frozen=True)
class Task:
    """One step of one run."""

    job: Job
    attempt: str
    step: str
    retries: int

    @classmethod
    def of_this_container(cls, job: Job, plan_uri: str) -> "Task":
        return cls(job, attempt_of(job, plan_uri), os.environ[STEP_VARIABLE], int(os.environ[RETRIES_VARIABLE]))


def attempt_of(job: Job, plan_uri: str) -> str:
    """Returns the name of the run that a plan belongs to.

    Kubeflow puts a run's artifacts in ROOT/PIPELINE/RUN, and Vertex AI in ROOT/PROJECT/RUN. Naming the attempt after
    that folder lets pruning tell which record the folder belongs to.
    """
    _, in_workspace, path = plan_uri.partition(f"/state/{job.name}/kubeflow/")
    if in_workspace and len(parts := path.split("/")) > 2:
        return parts[1]
    return hashlib.sha256(plan_uri.encode()).hexdigest()[:12]  # The run was given a root of its own.


@contextmanager
def tracking(task: Task) -> Iterator[None]:
    """Wraps one try of a task. A failure is recorded and reported only if no retry follows."""
    retry_follows = False  # If the workspace cannot be reached to count the tries, every failure is reported.
    try:
        workspace = open_workspace(task.job)
        retry_follows = _count_try(workspace, task) <= task.retries
        held = workspace.lease_for_run(task.attempt, ORCHESTRATOR, starts_run=task.step == "Plan")
        if task.step == "Plan":
            _begin_run(workspace, task.attempt)
        with held.renewing():
            yield
    except Exception as error:
        reason = f"{task.step}: {str(error).strip() or type(error).__name__}".partition("\n")[0]
        if not retry_follows:
            fail(task.job, reason)
            with suppress(Exception):  # The workspace itself may be what failed.
                end_run(task)
        raise


def end_run(task: Task) -> None:
    """Notes that no more tasks of this run will start, so that other commands may work and its artifacts be erased."""
    workspace = Workspace(task.job)
    if (current := run_in_progress(workspace)) and current.attempt == task.attempt:
        remove(workspace.kubeflow_run)
    workspace.end_lease_of_run(ORCHESTRATOR, task.attempt)


def _count_try(workspace: Workspace, task: Task) -> int:
    """Returns the number of this try, from 1. Only recent releases of Kubeflow tell a container that."""
    counter = workspace.kubeflow / "tries" / task.attempt / task.step
    tries = 1 + (read_json(counter, int) if counter.exists() else 0)
    write_json(counter, tries)
    return tries


def _begin_run(workspace: Workspace, attempt: str) -> None:
    earlier = run_in_progress(workspace)
    record = earlier and read_record(workspace, earlier.run)
    if earlier and earlier.attempt != attempt and not (record and record.is_final):
        fail(workspace.job, f"The Kubeflow run {earlier.attempt} was stopped, or one of its tasks was killed.")
    write_json(workspace.kubeflow_run, RunInProgress(attempt, next_run_number(workspace)))
