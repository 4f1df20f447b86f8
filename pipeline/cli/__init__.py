"""The `transloom` command."""

import sys

import click

from model.errors import InputError
from pipeline.cli import demo, evaluate, history, init, run, serve, translate
from pipeline.cli.screen import StepFailedError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="transloom")
def transloom() -> None:
    """Train, evaluate and serve your own machine translation model."""


for command in (
    init.init,
    demo.demo,
    run.run,
    translate.translate,
    serve.serve,
    evaluate.evaluate,
    history.history,
    history.rollback,
    history.promote,
):
    transloom.add_command(command)


def main() -> None:
    try:
        transloom()
    except (InputError, StepFailedError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
