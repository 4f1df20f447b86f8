"""`transloom run`."""

import sys
from functools import partial
from pathlib import Path

import click

from components.settings import Job
from components.workspace.folders import Workspace
from components.workspace.invocation import Invocation
from components.workspace.records import Record, public_fields
from pipeline import local
from pipeline.cli import options
from pipeline.cli.each_target import Target, for_each, targets_of
from pipeline.cli.outcome import print_next_steps, print_outcome
from pipeline.config import load_job
from pipeline.screen import chatter_to, plain_console, showing_progress
from serving.files import printable_lines


def run_with_progress(
    job: Job,
    verbose: bool,
    fresh: bool = False,
    allow_removal: bool = False,
    reread: bool = False,
    invocation: Invocation | None = None,
) -> Record:
    with showing_progress():
        logging_to = partial(chatter_to, verbose=verbose)
        record = local.run(job, fresh, allow_removal, logging_to, reread=reread, invocation=invocation)
    for warning in record.warnings:
        click.echo(printable_lines(f"Warning: {warning}"), err=True)
    return record


@click.command()
@options.config
@click.option(
    "--fresh", is_flag=True, help="Start from a new vocabulary and new weights, or choose the pretrained model again."
)
@click.option("--allow-removal", is_flag=True, help="Go on although over 10% of the known pairs are gone.")
@click.option("--reread", is_flag=True, help="Read the files again that an earlier release read differently.")
@options.overrides
@options.as_json
@options.verbose
def run(
    config: Path,
    fresh: bool,
    allow_removal: bool,
    overrides: tuple[str, ...],
    as_json: bool,
    verbose: bool,
    reread: bool = False,
) -> None:
    """Train on what is new, and publish the model if it passes the gate."""

    def run_one(target: Target) -> None:
        job = load_job(config, target.overrides)
        invocation = Invocation.of(config, target.overrides, job.workspace)
        record = run_with_progress(job, verbose, fresh, allow_removal, reread, invocation)
        if as_json:
            click.echo(target.json_line(public_fields(Workspace(job), record)))
        else:
            print_outcome(plain_console(), record)
            print_next_steps(plain_console(), record, Workspace(job), config, target.overrides)
        if record.status == "incomplete":
            sys.exit(2)

    for_each(targets_of(config, overrides), run_one, as_json)
