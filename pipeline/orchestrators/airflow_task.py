"""What a task of the Airflow DAG runs: one node of the graph."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from components.settings import Job
from components.steps.report.details import seconds_by_step
from components.steps.report.ending import fail
from components.workspace.folders import Workspace
from components.workspace.invocation import Invocation
from components.workspace.reachability import open_workspace
from components.workspace.records import IDLE, next_run_number, read_record
from model.settings import DeviceKind
from pipeline.config import load_job
from pipeline.exits import exiting_plainly
from pipeline.orchestrators.train_device import with_train_device
from pipeline.screen import showing_progress

SKIPPED = 99
ORCHESTRATOR = "Airflow"
_OPTIONAL_STEP_BEFORE = {"Vocabulary": "Synthesize", "Tokenize": "Memory", "Train": "Embeddings"}


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE")
@click.option("--step")
@click.option("--attempt")
@click.option("--failed", metavar="REASON", help="Record and report that a task has failed for good.")
@click.option("--train-device", type=click.Choice(["cpu", "gpu", "tpu"]))
def main(
    config: Path,
    overrides: tuple[str, ...],
    step: str,
    attempt: str,
    failed: str | None,
    train_device: DeviceKind | None,
) -> None:
    with exiting_plainly(), showing_progress():
        job = with_train_device(load_job(config, overrides), train_device)
        if failed:
            fail(job, failed)
            with suppress(Exception):  # The workspace itself may be what failed.
                Workspace(job).end_lease_of_run(ORCHESTRATOR)
            return
        workspace = open_workspace(job)
        held = workspace.lease_for_run(attempt, ORCHESTRATOR, starts_run=step == "Plan")
        run = next_run_number(workspace)
        if step == "Plan":
            Invocation.of(config, overrides, job.workspace).write(workspace)
        with held.renewing():
            has_run = _launch(job, attempt, step)
        is_unchanged = step == "Plan" and (record := read_record(workspace, run)) and record.status in IDLE
        if is_unchanged or not has_run or step == "Report":
            held.release()
        if not has_run:
            sys.exit(SKIPPED)


def _launch(job: Job, attempt: str, step: str) -> bool:
    """Runs the step, and returns False if it was skipped.

    The configuration may have gained or lost an optional step since the DAG was written.
    """
    from pipeline.graph import build_pipeline
    from pipeline.launch import compile_run, launch_node

    pipeline = build_pipeline(job, attempt)
    compiled, steps = compile_run(pipeline, attempt), {component.id for component in pipeline.components}
    if step in {*_OPTIONAL_STEP_BEFORE.values()} - steps:
        return True
    optional = _OPTIONAL_STEP_BEFORE.get(step, "")
    if optional in steps and optional not in seconds_by_step(Workspace(job).artifacts / attempt):
        launch_node(compiled, optional)
    return launch_node(compiled, step)


if __name__ == "__main__":
    main()
