"""Removes the artifacts that Kubeflow's tasks leave in the workspace, in a folder GROUP/ATTEMPT for each run."""

from collections.abc import Collection
from dataclasses import dataclass

from components.workspace.folders import Workspace
from serving.files import children, read_json, remove


@dataclass(frozen=True)
class RunInProgress:
    """A Kubeflow run that has begun and not ended, and the number that its record will have."""

    attempt: str
    run: int


def run_in_progress(workspace: Workspace) -> RunInProgress | None:
    remedy = "Delete it, once no Kubeflow run is under way."
    return read_json(workspace.kubeflow_run, RunInProgress, remedy) if workspace.kubeflow_run.exists() else None


def prune_kubeflow(workspace: Workspace, attempts: Collection[str | None]) -> None:
    """Keeps the artifacts of the given attempts and of the run in progress."""
    folders = [folder for group in children(workspace.kubeflow) for folder in children(group)]
    current = run_in_progress(workspace)  # Read after the listing, so that a run that begins meanwhile is safe.
    for folder in folders:
        if folder.name not in attempts and not (current and folder.name == current.attempt):
            remove(folder)


def erase_kubeflow(workspace: Workspace) -> list[str]:
    """Removes the artifacts of every run that has ended. Returns a warning if one has not."""
    prune_kubeflow(workspace, ())
    if current := run_in_progress(workspace):
        return [
            f"The Kubeflow run {current.attempt} has not ended, so its artifacts still hold text. "
            f"Run this command again when it has. If the run was stopped, first delete {workspace.kubeflow_run}."
        ]
    return []
