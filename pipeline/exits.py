"""Which failures are reported without a traceback, and with which exit status."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from model.errors import ExpectedError, InputError
from serving.files import printable_lines
from serving.object_stores import store_problem


class StepFailedError(ExpectedError):
    """A failure that is not the user's, whose traceback is in a log file."""


TOLD_PLAINLY = (InputError, ExpectedError)
_ONLY_IN_THE_FULL_INSTALL = ("numpy", "pyarrow", "tensorflow", "tfx", "apache_beam", "keras", "sentencepiece", "ftfy")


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
    if isinstance(error, ModuleNotFoundError) and error.name in _ONLY_IN_THE_FULL_INSTALL:
        return f"This needs {error.name}, which the small install lacks. Give `sync` --server, or install all.", 2
    if isinstance(error, (*TOLD_PLAINLY, OSError)):
        return str(error), 2 if isinstance(error, InputError) else 1
    return None
