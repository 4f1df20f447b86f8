"""Which failures are reported without a traceback, and with which exit status."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from components.store.delivery import NotServedError
from components.store.records import WaitingForJobError
from model.errors import InputError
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
        if problem := store_problem(error):  # One that no check has put down to a setting.
            click.echo(f"Error: A request to an object store failed: {problem}", err=True)
            sys.exit(2)
        if not isinstance(error, (*TOLD_PLAINLY, OSError)):
            raise
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
