"""What a task of the Airflow DAG runs: one node of the graph."""

import sys
from contextlib import nullcontext
from pathlib import Path

import click

from components.upkeep.ending import fail
from components.workspace import Workspace
from pipeline.cli import options
from pipeline.cli.exits import exiting_plainly
from pipeline.cli.screen import showing_progress
from pipeline.config import load_job

SKIPPED = 99
_WRITE_SHARED_STATE = ("Plan", "Ingest", "Publish", "Report")


@click.command()
@options.config
@options.overrides
@click.option("--step")
@click.option("--attempt")
@click.option("--failed", metavar="REASON", help="Record and report that a task has failed for good.")
def main(config: Path, overrides: tuple[str, ...], step: str, attempt: str, failed: str | None) -> None:
    with exiting_plainly(), showing_progress():
        job = load_job(config, overrides)
        if failed:
            fail(job, failed)
            return
        from pipeline.graph import build_pipeline
        from pipeline.launch import compile_run, launch_node

        with Workspace(job).locked() if step in _WRITE_SHARED_STATE else nullcontext():
            if not launch_node(compile_run(build_pipeline(job, attempt), attempt), step):
                sys.exit(SKIPPED)


if __name__ == "__main__":
    main()
