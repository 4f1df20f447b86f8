"""TF Serving's status, metadata and predict routes."""

import asyncio
import json
import re
import time
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import unquote

import tensorflow as tf
from aiohttp import web
from google.protobuf.json_format import MessageToDict
from tensorflow_serving.apis import get_model_metadata_pb2

from serving.server.batcher import Batcher
from serving.server.metrics import Metrics
from serving.server.model_source import Servable
from serving.server.registry import Models
from serving.server.rest_json import ApiError, PredictRequest
from serving.settings import ServerSettings

MAX_BODY_BYTES = 16 * 2**20
MAX_QUEUED_BYTES = 8 * MAX_BODY_BYTES
_QUICK_BYTES = 10_000  # Less than this is handled on the event loop, since a thread would cost more than it saves.
_ROUTE = re.compile(
    r"/v1/models(?:/(?P<name>[^/:]+))?(?:/versions/(?P<version>[0-9]{1,18})|/labels/(?P<label>[^/:]+))?"
    r"(?P<action>/metadata|:predict)?"
)
_CORS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": "POST, GET",
    "Access-Control-Allow-Headers": "Content-Type",
}


class RestApi:
    """Answers the requests under /v1/models, as TF Serving does."""

    def __init__(self, models: Models, settings: ServerSettings, metrics: Metrics) -> None:
        self._models, self._settings, self._metrics = models, settings, metrics
        self._batcher = Batcher(settings.batch_rows, settings.timeout_ms)
        self._queued = self._queued_bytes = 0
        metrics.queue.set_function(lambda: self._queued)

    async def handle(self, request: web.Request) -> web.Response:
        headers, started, route = (
            _CORS if self._settings.cors else {},
            time.monotonic(),
            _ROUTE.fullmatch(request.raw_path),
        )
        if request.method == "OPTIONS":
            is_browser = request.headers.get("Origin", "").startswith(("http://", "https://"))
            return web.Response(status=200 if is_browser else 400, headers=headers)
        try:
            body, status = await self._answer(request, route), 200
        except ApiError as error:
            body, status = {"error": str(error)}, error.status
        except tf.errors.DeadlineExceededError as error:
            body, status = {"error": error.message}, 504
        except tf.errors.OpError as error:
            body, status = {"error": error.message}, 400 if isinstance(error, tf.errors.InvalidArgumentError) else 500
        if route and route["action"] == ":predict" and (name := unquote(route["name"] or "")) in self._models.sources:
            self._metrics.record(name, status, time.monotonic() - started)
        # An error may quote the request, lone surrogates included, so only answers keep their characters unescaped.
        dumps = partial(json.dumps, ensure_ascii=status != 200)
        return web.json_response(body, status=status, headers=headers, dumps=dumps)

    async def _answer(self, request: web.Request, route: re.Match | None) -> dict[str, Any]:
        if not route or request.method != ("POST" if route["action"] == ":predict" else "GET"):
            raise ApiError(f"Malformed request: {request.method} {request.raw_path}")
        if not route["name"]:
            raise ApiError("Missing model name in request.")
        name, version = unquote(route["name"]), int(route["version"]) if route["version"] else None
        find = partial(self._servable, name, version, unquote(route["label"] or ""))
        if route["action"] == ":predict":
            return await self._queued_prediction(request, find)
        return _metadata(name, find()) if route["action"] else self._status(name, version)

    async def _queued_prediction(self, request: web.Request, find: Callable[[], Servable]) -> dict[str, Any]:
        if (request.content_length or 0) > MAX_BODY_BYTES:
            raise _too_large()
        is_gzip = request.headers.get("Content-Encoding", "").lower() == "gzip"
        size = request.content_length or 0  # Corrected once the body is read and inflated.
        if self._queued >= self._settings.max_queue or self._queued_bytes + size > MAX_QUEUED_BYTES:
            raise _queue_full()
        self._queued, self._queued_bytes = self._queued + 1, self._queued_bytes + size
        try:
            body = await _body(request, is_gzip)
            self._queued_bytes, size = self._queued_bytes - size + len(body), len(body)
            if self._queued_bytes > MAX_QUEUED_BYTES:
                raise _queue_full()
            parse = partial(_parsed, body, find)
            parsed, servable, inputs = parse() if size < _QUICK_BYTES else await asyncio.to_thread(parse)
            outputs = await self._batcher.run(servable.model, parsed.signature, inputs)
            is_small = sum(array.size for array in outputs.values()) < _QUICK_BYTES
            return parsed.reply(outputs) if is_small else await asyncio.to_thread(parsed.reply, outputs)
        finally:
            self._queued, self._queued_bytes = self._queued - 1, self._queued_bytes - size

    def _servable(self, name: str, version: int | None, label: str) -> Servable:
        source = self._models.sources.get(name)
        if label:
            if not source or label not in source.policy.labels:
                raise ApiError(f"Unrecognized servable version label: {label}")
            version = source.policy.labels[label]
        loaded = source.loaded if source else {}
        if (chosen := max(loaded, default=0) if version is None else version) not in loaded:
            wanted = f"Latest({name})" if version is None else f"Specific({name}, {version})"
            raise ApiError(f"Servable not found for request: {wanted}", 404)
        return Servable(chosen, loaded[chosen])

    def _status(self, name: str, wanted: int | None) -> dict[str, Any]:
        source = self._models.sources.get(name)
        loaded, ended = (source.loaded, source.ended) if source else ({}, {})
        statuses = [
            {
                "version": str(version),
                "state": "AVAILABLE" if version in loaded else "END",
                "status": {"error_code": "UNKNOWN" if error else "OK", "error_message": error},
            }
            for version, error in sorted({**ended, **dict.fromkeys(loaded, "")}.items(), reverse=True)
            if wanted in (None, version)
        ]
        if not statuses:
            missing = "any versions" if wanted is None else f"version {wanted}"
            raise ApiError(f"Could not find {missing} of model {name}", 404)
        return {"model_version_status": statuses}


def _queue_full() -> ApiError:
    return ApiError("The queue of requests is full. Try again shortly.", 503)


def _too_large() -> ApiError:
    return ApiError(f"The request is over the limit of {MAX_BODY_BYTES} bytes. Send several.", 413)


async def _body(request: web.Request, is_gzip: bool) -> bytes:
    try:
        body = await request.read()
        if is_gzip:
            body = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(body, MAX_BODY_BYTES + 1)
    except web.HTTPRequestEntityTooLarge:
        raise _too_large() from None
    except zlib.error:
        return b""  # As in TF Serving.
    if len(body) > MAX_BODY_BYTES:
        raise _too_large()
    return body


def _parsed(body: bytes, find: Callable[[], Servable]) -> tuple[PredictRequest, Servable, dict[str, list]]:
    request, servable = PredictRequest(body), find()
    signatures = servable.model.signatures
    if request.signature not in signatures or not signatures[request.signature].inputs:
        raise ApiError(f'Serving signature name: "{request.signature}" not found in signature def')
    is_text = {name: tensor.dtype == tf.string for name, tensor in signatures[request.signature].inputs.items()}
    return request, servable, request.inputs(is_text)


def _metadata(name: str, servable: Servable) -> dict[str, Any]:
    signatures = get_model_metadata_pb2.SignatureDefMap(signature_def=servable.model.signatures)
    described = MessageToDict(signatures, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
    return {
        "model_spec": {"name": name, "signature_name": "", "version": str(servable.version)},
        "metadata": {"signature_def": described},
    }
