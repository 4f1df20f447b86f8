"""Lets a training save its state before SIGTERM ends the process."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def deferring_termination(on_request: Callable[[], None]) -> Iterator[None]:
    """A SIGTERM calls `on_request`, and takes its usual effect when the block ends."""
    if threading.current_thread() is not threading.main_thread():  # Only that one may handle signals.
        yield
        return
    requests = []

    def defer(number: int, frame: object) -> None:
        requests.append(number)
        on_request()

    usual = signal.signal(signal.SIGTERM, defer)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual or signal.SIG_DFL)
        if requests:
            signal.raise_signal(signal.SIGTERM)
