"""Which failures are reported without a traceback, and with which exit status."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from components.release.delivery import NotServedError
from components.workspace.records import WaitingForJobError
from model.errors import InputError
from serving.files import printable_lines
from serving.object_stores import store_problem


class StepFailedError(Exception):
    """A failure that is not the user's, whose traceback is in a log file."""


TOLD_PLAINLY = (InputError, NotServedError, StepFailedError, WaitingForJobError)


@contextmanager
def exiting_plainly() -> Iterator[None]:
    """Wraps the whole work of a process, and turns an expected failure into a message and an exit status."""
    atexit.register(gc.freeze)  # Or Python spends seconds on TensorFlow's objects, which end with the process anyway.
    try:
        yield
    except Exception as error:
        if not (found := explained(error)):
            raise
        click.echo(printable_lines(f"Error: {found[0]}"), err=True)
        sys.exit(found[1])


def explained(error: Exception) -> tuple[str, int] | None:
    """Returns the message and the exit status of an expected failure."""
    if problem := store_problem(error):  # One that no check has put down to a setting.
        return f"A request to an object store failed: {problem}", 2
    if isinstance(error, (*TOLD_PLAINLY, OSError)):
        return str(error), 2 if isinstance(error, InputError) else 1
    return None
