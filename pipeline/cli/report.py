"""`transloom report`."""

from contextlib import suppress
from pathlib import Path

import click

from components.steps.report.stored import ensure_report, refresh_report, reported_run
from components.workspace.invocation import Invocation
from components.workspace.reachability import open_workspace
from components.workspace.records import read_records
from model.errors import InputError
from pipeline.cli import options
from pipeline.cli.each_target import Target, for_each, targets_of
from pipeline.config import load_job
from serving.files import copy_file


@click.command()
@options.config
@click.option("--run", type=int, metavar="ID", help="As `history` lists it. Default: the latest that made a model.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Copy the page to this file.")
@options.overrides
def report(config: Path, run: int | None, out: Path | None, overrides: tuple[str, ...]) -> None:
    """Print the path of a run's page, which any browser opens."""
    for_each(targets_of(config, overrides), lambda target: _report(config, target, run, out), titled=False)


def _report(config: Path, target: Target, run: int | None, out: Path | None) -> None:
    workspace = open_workspace(load_job(config, target.overrides))
    records = read_records(workspace)
    chosen = [
        record
        for record in records
        if record.run == run or (run is None and record.status in ("published", "rejected"))
    ]
    if not chosen or not (made := reported_run(workspace, chosen[-1])):
        which = "No run" if run is None else f"No run numbered {run}"
        raise InputError(f"{which} of {workspace.name} has made a model. `transloom history` lists the runs.")
    page = ensure_report(workspace, made)
    with suppress(OSError):  # Whoever may only read the workspace still gets the page.
        refresh_report(workspace, made, Invocation.of(config, target.overrides, workspace.job.workspace))
    if out:
        copy_file(page, out := target.own_file(out))
    click.echo(out or page)
