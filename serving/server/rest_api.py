"""TF Serving's status, metadata and predict routes."""

import json
import re
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import unquote

import orjson
import tensorflow as tf
from aiohttp import web
from google.protobuf.json_format import MessageToDict
from tensorflow_serving.apis import get_model_metadata_pb2

from serving.server.admission import MAX_BODY_BYTES
from serving.server.errors import ApiError
from serving.server.model_source import Servable
from serving.server.rest_json import PredictRequest
from serving.server.service import Service

_ROUTE = re.compile(
    r"/v1/models(?:/(?P<name>[^/:]+))?(?:/versions/(?P<version>[0-9]{1,18})|/labels/(?P<label>[^/:]+))?"
    r"(?P<action>/metadata|:predict)?"
)


class RestApi:
    """Answers the requests under /v1/models, as TF Serving does."""

    def __init__(self, service: Service) -> None:
        self._service, self._models = service, service.models

    async def handle(self, request: web.Request) -> web.Response:
        started, route = time.monotonic(), _ROUTE.fullmatch(request.raw_path)
        if request.method == "OPTIONS":
            is_browser = request.headers.get("Origin", "").startswith(("http://", "https://"))
            return web.Response(status=200 if is_browser else 400)
        try:
            body, status = await self._answer(request, route), 200
        except ApiError as error:
            # An error may quote the request, lone surrogates included, so its characters are escaped.
            body, status = json.dumps({"error": str(error)}).encode(), error.status
        if route and route["action"] == ":predict" and (name := unquote(route["name"] or "")) in self._models.sources:
            self._service.metrics.record(name, status, time.monotonic() - started)
        return web.Response(body=body, status=status, content_type="application/json", charset="utf-8")

    async def _answer(self, request: web.Request, route: re.Match | None) -> bytes:
        if not route or request.method != ("POST" if route["action"] == ":predict" else "GET"):
            raise ApiError(f"Malformed request: {request.method} {request.raw_path}")
        if not route["name"]:
            raise ApiError("Missing model name in request.")
        name, version = unquote(route["name"]), int(route["version"]) if route["version"] else None
        find = partial(self._models.servable, name, version, unquote(route["label"] or ""))
        if route["action"] == ":predict":
            return await self._prediction(request, name, find)
        return orjson.dumps(_metadata(name, find()) if route["action"] else self._status(name, version))

    async def _prediction(self, request: web.Request, name: str, find: Callable[[], Servable]) -> bytes:
        service = self._service
        async with service.admission.admitted(request, MAX_BODY_BYTES) as body:
            parsed, servable, inputs = await service.aside(len(body), _parsed, body, find)
            outputs = await service.predict(name, servable.model, parsed.signature, inputs)
            size = len(body) + sum(array.size for array in outputs.values())
            return await service.aside(size, parsed.encoded_reply, outputs)

    def _status(self, name: str, wanted: int | None) -> dict[str, Any]:
        source = self._models.source(name)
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


def _parsed(body: bytes, find: Callable[[], Servable]) -> tuple[PredictRequest, Servable, dict[str, list]]:
    request, servable = PredictRequest(body), find()
    signatures = servable.model.signatures
    if request.signature not in signatures or not signatures[request.signature].inputs:
        raise ApiError(f'Serving signature name: "{request.signature}" not found in signature def')
    is_text = {name: tensor.dtype == tf.string for name, tensor in signatures[request.signature].inputs.items()}
    inputs = request.inputs(is_text)
    request.forget_inputs()
    return request, servable, inputs


def _metadata(name: str, servable: Servable) -> dict[str, Any]:
    signatures = get_model_metadata_pb2.SignatureDefMap(signature_def=servable.model.signatures)
    described = MessageToDict(signatures, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
    return {
        "model_spec": {"name": name, "signature_name": "", "version": str(servable.version)},
        "metadata": {"signature_def": described},
    }
