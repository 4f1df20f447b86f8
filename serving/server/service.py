"""What the routes of all protocols share: the queue, the batcher and the metrics."""

import asyncio
import contextvars
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import tensorflow as tf

from model.errors import InputError
from serving.client import MissingSignatureError, Predictor
from serving.engines.session import plain
from serving.server.admission import Admission
from serving.server.batcher import Batcher
from serving.server.errors import ApiError
from serving.server.keys import current_access
from serving.server.metrics import Metrics
from serving.server.overlay import TRANSLATING
from serving.server.pairs import Pair
from serving.server.registry import Models
from serving.server.served_model import ServedModel
from serving.server.usage import current_usage
from serving.settings import MAX_TEXT_BYTES, ServerSettings

SMALL_BYTES = 10_000
_SMALL_JOBS_AT_ONCE, _LARGE_JOBS_AT_ONCE = 64, 2


async def in_a_thread[T](threads: Executor, function: Callable[..., T], *arguments: Any) -> T:
    """Calls the function as a part of the current request, so that it sees what the request's key may use."""
    return await asyncio.get_running_loop().run_in_executor(
        threads, contextvars.copy_context().run, function, *arguments
    )


class Service:
    """Runs the served models for any route."""

    def __init__(self, models: Models, settings: ServerSettings, metrics: Metrics) -> None:
        self.models, self.metrics, self.admission = models, metrics, Admission(settings)
        self.characters = Counter[bytes]()  # By the holder of a key, since the server started.
        self._timeout_ms = settings.timeout_ms
        self._batcher = Batcher(settings.batch_rows, settings.timeout_ms)
        self._aside = ThreadPoolExecutor(1)  # One at a time, since a parsed body is several times its own size.
        self._small_jobs, self._large_jobs = map(ThreadPoolExecutor, (_SMALL_JOBS_AT_ONCE, _LARGE_JOBS_AT_ONCE))
        metrics.queue.set_function(lambda: self.admission.queued)

    async def aside[T](self, size: int, function: Callable[..., T], *arguments: Any) -> T:
        """Calls the function off the event loop, unless its input is so small that a thread would cost more."""
        return function(*arguments) if size < SMALL_BYTES else await in_a_thread(self._aside, function, *arguments)

    async def predict(
        self, name: str, model: ServedModel, signature: str, inputs: dict[str, list], counts: bool = True
    ) -> dict[str, np.ndarray]:
        """Runs a signature on checked inputs. counts: whether the text is new to the metrics."""
        current_usage().model = name
        try:
            outputs = await self._batcher.run(model, model.with_origin(signature), inputs)
        except tf.errors.DeadlineExceededError as error:
            raise ApiError(error.message, 504) from None
        except tf.errors.OpError as error:
            raise ApiError(error.message, 400 if isinstance(error, tf.errors.InvalidArgumentError) else 500) from None
        if counts and signature in TRANSLATING and "text" in inputs:
            characters = sum(len(text.decode(errors="replace")) for text in inputs["text"])
            current_usage().characters += characters
            self.characters[current_access.get().holder] += characters
            self.metrics.count(name, len(inputs["text"]), characters, list(outputs.get("origin", ())).count(b"memory"))
        return {output: outputs[output] for output in model.signatures[signature].outputs}

    async def ask(
        self, name: str, model: ServedModel, signature: str, inputs: Mapping[str, list], counts: bool = True
    ) -> dict[str, list]:
        """Does `predict` with plain lists, and with text as `str`."""
        if signature not in model.signatures:
            raise MissingSignatureError(signature)
        encoded = {key: [one.encode() if isinstance(one, str) else one for one in inputs[key]] for key in inputs}
        if (size := max(map(len, encoded["text"]))) > MAX_TEXT_BYTES:
            raise ApiError(f"Invalid request: request ({size}) exceeds text limit ({MAX_TEXT_BYTES})")
        outputs = await self.predict(name, model, signature, encoded, counts)
        return {output: plain(array) for output, array in outputs.items()}

    async def translate(self, pair: Pair, texts: list[str]) -> list[str]:
        return (await self.ask(pair.name, pair.model, "serving_default", {"text": texts}))["translation"]

    async def with_predictor[T](self, name: str, model: ServedModel, size: int, job: Callable[[Predictor], T]) -> T:
        """Runs blocking code that asks the model, as the document formats do. size: of its input, in bytes."""
        loop = asyncio.get_running_loop()
        predictor = _BlockingPredictor(loop, lambda signature, inputs: self.ask(name, model, signature, inputs))
        threads = self._small_jobs if size < SMALL_BYTES else self._large_jobs
        try:
            async with asyncio.timeout(self._timeout_ms / 1_000 or None):  # For all its calls together.
                return await in_a_thread(threads, job, predictor)
        except TimeoutError:
            limit = f"{self._timeout_ms / 1_000:g} s"
            raise ApiError(
                f"The request took over {limit}. Send less, or use `transloom translate --file`.", 504
            ) from None
        except InputError as error:
            raise ApiError(str(error)) from None
        finally:
            predictor.abandon()


class _BlockingPredictor:
    """Lets another thread wait for the event loop's answers, until its request is abandoned."""

    def __init__(self, loop: asyncio.AbstractEventLoop, ask: Callable) -> None:
        self._loop, self._ask, self._is_abandoned = loop, ask, False
        self._waiting: Future = Future()

    def predict(self, signature: str, inputs: Mapping[str, list]) -> dict[str, list]:
        self._waiting = asyncio.run_coroutine_threadsafe(self._ask(signature, inputs), self._loop)
        if self._is_abandoned:
            self._waiting.cancel()
        return self._waiting.result()

    def abandon(self) -> None:
        self._is_abandoned = True
        self._waiting.cancel()
