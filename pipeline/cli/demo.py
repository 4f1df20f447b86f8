"""`transloom demo`."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from components.workspace.folders import Workspace
from components.workspace.invocation import Invocation
from components.workspace.records import public_fields
from pipeline.cli import options
from pipeline.cli.outcome import PLAYGROUND, command_line, print_outcome
from pipeline.cli.run import run_with_progress
from pipeline.config import load_job
from pipeline.demo.project import UNSEEN, write_project
from pipeline.exits import StepFailedError
from pipeline.screen import plain_console
from serving.client import RemoteModel, translate


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@options.verbose
def demo(folder: Path, verbose: bool) -> None:
    """Train Chinese to English on a generated corpus in DIR, serve the model, and ask it over HTTP."""
    config = write_project(folder)
    click.echo(f"The corpus in {folder} is generated from a small grammar. It is not real text.", err=True)
    job = load_job(config)
    record = run_with_progress(job, verbose, invocation=Invocation.of(config, (), job.workspace))
    print_outcome(plain_console(), record)
    with running_server(config) as url:
        click.echo(f"\nSentences that it never saw, sent to {url}:predict")
        for source, translation in zip(UNSEEN, translate(RemoteModel(url), UNSEEN), strict=True):
            click.echo(f"  {source} → {translation}")
    click.echo(f"\nThe report:      {public_fields(Workspace(job), record)['report']}")
    click.echo(f"The playground:  {command_line('serve', config)}   and open {PLAYGROUND}")


@contextmanager
def running_server(model: Path | str, *flags: str) -> Iterator[str]:
    """Runs `transloom serve` in a process of its own, on a free port, and yields the model's URL."""
    command = [sys.executable, "-P", "-m", "pipeline.cli", "serve", str(model), "--port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            assert server.stderr is not None
            if not (line := server.stderr.readline().strip()).startswith("Serving"):
                raise StepFailedError(f"The server did not start: {line}")
            yield line.split()[-1]
        finally:
            server.terminate()
