"""Which failures are told in a line or two, and with which exit status."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from components.publish.delivery import NotServedError
from components.records import WaitingForJobError
from model.errors import InputError


class StepFailedError(Exception):
    """A failure that is not the user's, whose traceback is in a log file."""


TOLD_PLAINLY = (InputError, NotServedError, StepFailedError, WaitingForJobError)


@contextmanager
def exiting_plainly() -> Iterator[None]:
    """Around the whole work of a process."""
    atexit.register(gc.freeze)  # Or Python spends seconds on TensorFlow's objects, which end with the process anyway.
    try:
        yield
    except (*TOLD_PLAINLY, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
