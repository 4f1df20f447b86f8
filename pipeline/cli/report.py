"""`transloom report`."""

from pathlib import Path

import click

from components.steps.report.stored import ensure_report, reported_run
from components.store.reachability import open_workspace
from components.store.records import read_records
from model.errors import InputError
from pipeline.cli import options
from pipeline.config import load_job
from serving.files import copy_file


@click.command()
@options.config
@click.option("--run", type=int, metavar="ID", help="As `history` lists it. Default: the latest that made a model.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Copy the page to this file.")
@options.overrides
def report(config: Path, run: int | None, out: Path | None, overrides: tuple[str, ...]) -> None:
    """Print the path of a run's page, which any browser opens."""
    workspace = open_workspace(load_job(config, overrides))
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
    if out:
        copy_file(page, out)
    click.echo(out or page)
