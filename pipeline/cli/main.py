"""The `transloom` command."""

import click

from pipeline.cli import (
    attention,
    correct,
    demo,
    doctor,
    evaluate,
    export,
    history,
    init,
    inspect,
    prune,
    report,
    run,
    schedule,
    serve,
    translate,
)
from pipeline.exits import exiting_plainly


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="transloom")
def transloom() -> None:
    """Train, evaluate and serve your own machine translation model."""


for command in (
    init.init,
    demo.demo,
    doctor.doctor,
    inspect.inspect,
    run.run,
    translate.translate,
    serve.serve,
    correct.correct,
    evaluate.evaluate,
    report.report,
    attention.attention,
    history.history,
    history.rollback,
    history.promote,
    prune.prune,
    schedule.schedule,
    export.export,
):
    transloom.add_command(command)


def main() -> None:
    with exiting_plainly():
        transloom()
