"""A Beam transform for parts whose work is partly in Python and partly in libraries that release the GIL."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import apache_beam as beam

AT_A_TIME = 2


class Overlapping(beam.DoFn):
    """Calls `function(element, *arguments)` for two elements at a time. It has no output."""

    def __init__(self, function: Callable[..., None], *arguments: Any) -> None:
        self._function, self._arguments = function, arguments

    def start_bundle(self) -> None:
        self._threads, self._calls = ThreadPoolExecutor(AT_A_TIME), deque[Future]()

    def process(self, element: Any) -> None:
        self._calls.append(self._threads.submit(self._function, element, *self._arguments))
        if len(self._calls) > AT_A_TIME:
            self._calls.popleft().result()

    def finish_bundle(self) -> None:
        with self._threads:
            for call in self._calls:
                call.result()
