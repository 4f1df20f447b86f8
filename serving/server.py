"""The embedded server: TF Serving's status, metadata and predict routes."""

import asyncio
import json
import logging
import re
import signal
import socket
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import unquote

import tensorflow as tf
from aiohttp import web
from google.protobuf.json_format import MessageToDict
from tensorflow_serving.apis import get_model_metadata_pb2

from serving.model_source import ModelSource, Servable
from serving.rest_json import ApiError, PredictRequest

log = logging.getLogger("transloom")

MAX_BODY_BYTES = 16 * 2**20
TIMEOUT_MS = 300_000
POLL_SECONDS = 1
_ROUTE = re.compile(
    r"/v1/models(?:/(?P<name>[^/:]+))?(?:/versions/(?P<version>[0-9]{1,18})|/labels/(?P<label>[^/:]+))?"
    r"(?P<action>/metadata|:predict)?"
)


class RestApi:
    def __init__(self, source: ModelSource) -> None:
        self._source = source

    async def handle(self, request: web.Request) -> web.Response:
        try:
            body, status = await self._answer(request), 200
        except ApiError as error:
            body, status = {"error": str(error)}, error.status
        except web.HTTPRequestEntityTooLarge:
            body, status = {"error": f"The request is over the limit of {MAX_BODY_BYTES} bytes."}, 413
        except tf.errors.DeadlineExceededError as error:
            body, status = {"error": error.message}, 504
        except tf.errors.OpError as error:
            body, status = {"error": error.message}, 400 if isinstance(error, tf.errors.InvalidArgumentError) else 500
        # An error may quote the request, lone surrogates included, so only answers keep their characters unescaped.
        return web.json_response(body, status=status, dumps=partial(json.dumps, ensure_ascii=status != 200))

    async def _answer(self, request: web.Request) -> dict[str, Any]:
        route = _ROUTE.fullmatch(request.raw_path)
        if not route or request.method != ("POST" if route["action"] == ":predict" else "GET"):
            raise ApiError(f"Malformed request: {request.method} {request.raw_path}")
        if not route["name"]:
            raise ApiError("Missing model name in request.")
        name, version = unquote(route["name"]), int(route["version"]) if route["version"] else None
        find = partial(self._servable, name, version, route["label"])
        if route["action"] == ":predict":
            return await asyncio.to_thread(_predict, await request.read(), find)
        return _metadata(name, find()) if route["action"] else self._status(name, version)

    def _servable(self, name: str, version: int | None, label: str | None) -> Servable:
        current = self._source.current
        if label:
            raise ApiError(f"Unrecognized servable version label: {unquote(label)}")
        if name != self._source.name or version not in (None, current.version):
            wanted = f"Latest({name})" if version is None else f"Specific({name}, {version})"
            raise ApiError(f"Servable not found for request: {wanted}", 404)
        return current

    def _status(self, name: str, wanted: int | None) -> dict[str, Any]:
        current = self._source.current.version
        errors = {**self._source.ended, current: ""} if name == self._source.name else {}
        statuses = [
            {
                "version": str(version),
                "state": "AVAILABLE" if version == current else "END",
                "status": {"error_code": "UNKNOWN" if error else "OK", "error_message": error},
            }
            for version, error in sorted(errors.items(), reverse=True)
            if wanted in (None, version)
        ]
        if not statuses:
            missing = "any versions" if wanted is None else f"version {wanted}"
            raise ApiError(f"Could not find {missing} of model {name}", 404)
        return {"model_version_status": statuses}


def _predict(body: bytes, find: Callable[[], Servable]) -> dict[str, Any]:
    request = PredictRequest(body)
    model = find().model
    if request.signature not in model.signatures or not model.signatures[request.signature].inputs:
        raise ApiError(f'Serving signature name: "{request.signature}" not found in signature def')
    is_text = {name: tensor.dtype == tf.string for name, tensor in model.signatures[request.signature].inputs.items()}
    return request.reply(model.run(request.signature, request.inputs(is_text), TIMEOUT_MS))


def _metadata(name: str, servable: Servable) -> dict[str, Any]:
    signatures = get_model_metadata_pb2.SignatureDefMap(signature_def=servable.model.signatures)
    described = MessageToDict(signatures, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
    return {
        "model_spec": {"name": name, "signature_name": "", "version": str(servable.version)},
        "metadata": {"signature_def": described},
    }


async def serve(source: ModelSource, listener: socket.socket) -> None:
    """Answers until SIGINT or SIGTERM, then finishes the requests that it has."""
    application = web.Application(client_max_size=MAX_BODY_BYTES)
    application.router.add_route("*", "/v1/{rest:.*}", RestApi(source).handle)
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    await web.SockSite(runner, listener).start()

    stopping = asyncio.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop_signal, stopping.set)
    host, port = listener.getsockname()[:2]
    address = f"[{host}]" if ":" in host else host
    log.info("Serving version %d at http://%s:%d/v1/models/%s", source.current.version, address, port, source.name)
    try:
        while not stopping.is_set():
            await asyncio.sleep(POLL_SECONDS)
            await asyncio.to_thread(source.poll)
    finally:
        await runner.cleanup()
