"""Shows transloom's own progress on standard error, and keeps its libraries' chatter off it."""

import io
import logging
import os
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from pipeline.exits import TOLD_PLAINLY, StepFailedError
from serving.files import printable_lines

log = logging.getLogger("transloom")

SECONDS_BETWEEN_LINES = 30  # Where there is no terminal to draw a bar on.


def plain_console(file: TextIO | None = None) -> Console:
    """Prints text as it is: brackets in a sentence are not markup. In a file, no table is squeezed to a width."""
    width = None if (file or sys.stdout).isatty() else 1_000
    return Console(file=file, width=width, markup=False, highlight=False, emoji=False, soft_wrap=True)


class _Screen(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console
        self._indent = ""
        self._bar: Progress | None = None
        self._last_line = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        if progress := getattr(record, "progress", None):
            self._advance(record.getMessage(), *progress)
        elif getattr(record, "starts_step", False):
            self.close()
            self._indent = "  "
            self._console.print(record.getMessage(), style="bold")
        elif record.levelno >= logging.INFO:
            self._last_line = time.monotonic()
            self._console.print(self._indent + printable_lines(record.getMessage()))

    def _advance(self, text: str, done: int, total: int | None, unit: str = "Step") -> None:
        if self._bar is None:
            columns = (
                TextColumn(" "),
                BarColumn(24),
                MofNCompleteColumn(),
                TextColumn("{task.description}", markup=False),
            )
            self._bar = Progress(
                *columns, TimeRemainingColumn(), console=self._console, transient=True, refresh_per_second=2
            )
            self._bar.add_task(text, total=total)
            if self._console.is_terminal:
                self._bar.start()
        (task,) = self._bar.tasks
        self._bar.update(task.id, completed=done, total=total, description=text)
        if done == total:
            self.close()
        elif not self._console.is_terminal and time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            left = f", {timedelta(seconds=task.time_remaining)} left" if task.time_remaining else ""
            count = f"{done}%" if unit == "Percent" else f"{unit} {done} of {total or '?'}"
            self._console.print(f"{self._indent}{count}: {printable_lines(text)}{left}")

    def close(self) -> None:
        if self._bar and self._console.is_terminal:
            self._bar.stop()
        self._bar = None


@contextmanager
def showing_progress() -> Iterator[None]:
    """Shows transloom's own log lines and progress bars on standard error while the block runs."""
    # A copy of the descriptor, which `chatter_to` leaves alone.
    with open(os.dup(2), "w", encoding="utf-8", errors="replace") as stderr:
        screen = _Screen(plain_console(stderr))
        log.addHandler(screen)
        log.setLevel(logging.DEBUG)
        log.propagate = False
        try:
            yield
        finally:
            screen.close()
            log.removeHandler(screen)


@contextmanager
def _redirected(descriptor: int, to: int) -> Iterator[None]:
    """Redirects a file descriptor rather than `sys.stderr`, since much of the libraries' output comes from C++."""
    saved = os.dup(descriptor)
    os.dup2(to, descriptor)
    try:
        yield
    finally:
        with suppress(OSError):  # The log's disk may be full.
            (sys.stdout if descriptor == 1 else sys.stderr).flush()
        os.dup2(saved, descriptor)
        os.close(saved)


@contextmanager
def quiet(verbose: bool) -> Iterator[None]:
    """Discards standard error unless `verbose`, for commands that have no log file. Standard output is left alone."""
    with open(os.devnull, "wb") as nowhere, _redirected(2, 2 if verbose else nowhere.fileno()):
        yield


@contextmanager
def chatter_to(path: Path, verbose: bool) -> Iterator[None]:
    """Sends the libraries' output to a log file, or to standard error if `verbose`.

    An unexpected error leaves its traceback in that file, and is raised again as `StepFailedError`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    sys.stdout.flush()
    with io.TextIOWrapper(path.open("ab", buffering=0), "utf-8", write_through=True) as file:
        own_lines = logging.StreamHandler(file)
        own_lines.setLevel(logging.INFO)
        own_lines.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        log.addHandler(own_lines)
        destination = 2 if verbose else file.fileno()
        try:
            with _redirected(1, destination), _redirected(2, destination):
                yield
        except TOLD_PLAINLY:
            raise
        except Exception as error:
            with suppress(OSError):
                traceback.print_exc(file=file)
            summary = traceback.format_exception_only(error)[0].splitlines()[0]
            raise StepFailedError(f"{summary}\nThe later steps were skipped. The full log is in {path}") from error
        finally:
            log.removeHandler(own_lines)
