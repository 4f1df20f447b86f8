"""Merges the small requests that are waiting into batches, and works through large ones in slices behind them."""

import asyncio
import math
import time
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import tensorflow as tf

from serving.server import slices
from serving.server.errors import ApiError
from serving.server.served_model import ServedModel

RUNNERS = 2  # Batches that may run at once. As many slices may run beside them.
BATCH_BYTES = 16_384  # A sentence should not wait for a book that it was merged with.


@dataclass(eq=False)
class _Task:
    """One waiting request. Only tasks of the same `kind` may share a batch."""

    model: ServedModel
    signature: str
    inputs: dict[str, list]
    answer: asyncio.Future

    def __post_init__(self) -> None:
        self.rows = len(next(iter(self.inputs.values())))
        self.size = sum(len(value) for column in self.inputs.values() for value in column if isinstance(value, bytes))
        # Outputs are padded to their batch's width, and a reply must not show who else was asking.
        outputs = self.model.signatures[self.signature].outputs.values()
        is_flat = all(len(output.tensor_shape.dim) == 1 for output in outputs)
        if is_flat:
            width = 0
        elif n_best := self.inputs.get("n_best"):
            width = max(n_best)
        else:
            width = id(self)  # The width is not known in advance, so a unique value makes this task run alone.
        self.kind: Hashable = (self.model, self.signature, width)


class Batcher:
    """Runs predict requests. No request is delayed to fill a batch, and a cancelled one stops after its slice."""

    def __init__(self, batch_rows: int, timeout_ms: int) -> None:
        self._batch_rows, self._timeout_ms = batch_rows, timeout_ms
        self._waiting: list[_Task] = []
        self._running: set[asyncio.Task] = set()
        self._threads, self._background = ThreadPoolExecutor(RUNNERS), ThreadPoolExecutor(RUNNERS)

    async def run(self, model: ServedModel, signature: str, inputs: dict[str, list]) -> dict[str, np.ndarray]:
        if not slices.is_quick(signature, inputs):
            return await self._in_slices(model, signature, inputs)
        task = _Task(model, signature, inputs, asyncio.get_running_loop().create_future())
        self._waiting.append(task)
        self._start_next()
        return await task.answer

    async def _in_slices(self, model: ServedModel, signature: str, inputs: dict[str, list]) -> dict[str, np.ndarray]:
        """Each request queues one slice at a time, so large requests take turns."""
        answers, spent = slices.Answers(), 0.0

        def run(rows: dict[str, list]) -> None:
            nonlocal spent
            if self._timeout_ms and spent >= self._timeout_ms:
                raise ApiError("Timed out waiting for notification", 504)
            started = time.monotonic()
            answers.add(model.run(signature, rows, self._timeout_ms and math.ceil(self._timeout_ms - spent), True))
            spent += 1_000 * (time.monotonic() - started)

        loop = asyncio.get_running_loop()
        # Nothing is known of another SavedModel's outputs, so its slices could not be joined.
        for rows in slices.sliced(signature, inputs) if model.manifest else [inputs]:
            await loop.run_in_executor(self._background, run, rows)
        return answers.joined()

    def _start_next(self, finished: asyncio.Task | None = None) -> None:
        self._running -= {finished}
        self._waiting = [task for task in self._waiting if not task.answer.cancelled()]  # Its client has gone.
        if not self._waiting or len(self._running) >= RUNNERS:
            return
        first, *others = self._waiting
        batch, self._waiting, rows, size = [first], [], first.rows, first.size
        for task in others:
            if task.kind == first.kind and rows + task.rows <= self._batch_rows and size + task.size <= BATCH_BYTES:
                batch.append(task)
                rows, size = rows + task.rows, size + task.size
            else:
                self._waiting.append(task)
        runner = asyncio.create_task(self._answer(batch))
        self._running.add(runner)
        runner.add_done_callback(self._start_next)

    async def _answer(self, batch: list[_Task]) -> None:
        first = batch[0]
        inputs = {name: [value for task in batch for value in task.inputs[name]] for name in first.inputs}
        try:
            run = partial(first.model.run, first.signature, inputs, self._timeout_ms)
            outputs = await asyncio.get_running_loop().run_in_executor(self._threads, run)
        except Exception as error:
            for task in batch:
                if batch[1:] and isinstance(error, tf.errors.InvalidArgumentError):  # One request's fault is its own.
                    await self._answer([task])
                elif not task.answer.cancelled():
                    task.answer.set_exception(error)
            return
        for task, end in zip(batch, np.cumsum([task.rows for task in batch]), strict=True):
            if not task.answer.cancelled():
                task.answer.set_result({name: array[end - task.rows : end] for name, array in outputs.items()})
