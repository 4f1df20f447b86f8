"""Adds routes to the application, each behind the key check of its protocol."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from serving.server.bodies import Fields, parsed_fields
from serving.server.errors import ApiError
from serving.server.keys import ApiKeys, current_access, key_in
from serving.server.service import Service
from serving.server.usage import current_usage

CORS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": "POST, GET",
    "Access-Control-Allow-Headers": "Content-Type",
}

type FormHandler = Callable[[web.Request, Fields], Awaitable[Any]]  # Returns a response, or what is sent as JSON.


def error_under(field: str) -> Callable[[ApiError], web.Response]:
    return lambda error: web.json_response({field: str(error)}, status=error.status)


_PLAIN_ERROR = error_under("error")


@dataclass(frozen=True)
class Protocol:
    """How the clients of one API send their key, and how they expect to be refused."""

    error_reply: Callable[[ApiError], web.Response] = _PLAIN_ERROR
    key_field: str = "api_key"  # Of the query or the body. Every protocol also takes the Authorization header.
    refusal: int = 401
    missing_key: str = "This server needs an API key. Send it as `Authorization: Bearer KEY`."
    wrong_key: str = "The API key is wrong."
    max_body_bytes: int = 2**20
    cors_methods: str = CORS["Access-Control-Allow-Methods"]


PLAIN = Protocol()


class Routes:
    """An application's router. Only `add_open` makes a route that needs no key."""

    def __init__(self, application: web.Application, service: Service, keys: ApiKeys | None, cors: bool) -> None:
        self._router, self._service, self._keys, self._cors = application.router, service, keys, cors
        self._with_preflight = set[str]()

    def add_open(self, path: str, handler: Handler, protocol: Protocol | None = None) -> None:
        """Adds a route for GET. Only with a protocol does CORS apply to it."""
        if protocol:
            self._add("GET", path, handler, protocol)
        else:
            self._router.add_get(path, handler)

    def add(
        self,
        method: str,
        path: str,
        handler: Handler,
        protocol: Protocol = PLAIN,
        is_its_own_key: Callable[[web.Request], bool] = lambda request: False,
    ) -> None:
        """Adds a handler that reads the body itself, and so takes a key only from the header or the query."""

        async def guarded(request: web.Request) -> web.StreamResponse:
            if not is_its_own_key(request):
                self._check(protocol, _header_key(request) or request.query.get(protocol.key_field))
            return await handler(request)

        self._add(method, path, guarded, protocol)

    def add_form(
        self, methods: str, path: str, handler: FormHandler, protocol: Protocol, max_upload_bytes: int = 0
    ) -> None:
        """Adds a handler that is given the fields of the query and of a form or a JSON object."""
        service = self._service

        async def answer(request: web.Request) -> web.StreamResponse:
            if key := _header_key(request):
                self._check(protocol, key)
            is_upload = request.content_type == "multipart/form-data"
            limit = max(protocol.max_body_bytes, max_upload_bytes * is_upload)
            async with service.admission.admitted(request, limit) as body:
                kind = request.headers.get("Content-Type", "")
                try:
                    fields = await service.aside(len(body), parsed_fields, body, kind, request.query)
                except ApiError:
                    self._check(protocol, key)
                    raise
                self._check(protocol, key or fields.get(protocol.key_field))
                reply = await handler(request, fields)
                return reply if isinstance(reply, web.StreamResponse) else web.json_response(reply)

        async def recorded(request: web.Request) -> web.StreamResponse:
            started, status = time.monotonic(), 200
            try:
                return await answer(request)
            except BaseException as error:
                status = error.status if isinstance(error, ApiError) else 0
                raise
            finally:
                if status and (name := current_usage().model):
                    service.metrics.record(name, status, time.monotonic() - started)

        for method in [*methods.split(), *["OPTIONS"] * (self._cors and path not in self._with_preflight)]:
            self._add(method, path, recorded, protocol)
        self._with_preflight.add(path)

    def _add(self, method: str, path: str, handler: Handler, protocol: Protocol) -> None:
        async def handle(request: web.Request) -> web.StreamResponse:
            try:
                # A browser sends no key with its question whether it may send one.
                asks = all(name in request.headers for name in ("Origin", "Access-Control-Request-Method"))
                is_preflight = request.method == "OPTIONS" and asks
                response = web.Response() if is_preflight and self._cors else await handler(request)
            except ApiError as error:
                response = protocol.error_reply(error)
            if response.status == 401:
                response.headers["WWW-Authenticate"] = "Bearer"
            if self._cors:
                response.headers.update(CORS | {"Access-Control-Allow-Methods": protocol.cors_methods})
                if self._keys or protocol is not PLAIN:
                    response.headers["Access-Control-Allow-Headers"] += ", Authorization"
            return response

        self._router.add_route(method, path, handle)

    def _check(self, protocol: Protocol, key: Any) -> None:
        if not self._keys:
            return
        if not (access := self._keys.accepts(key) if isinstance(key, str) else None):
            raise ApiError(protocol.wrong_key if key else protocol.missing_key, protocol.refusal)
        current_access.set(access)


def _header_key(request: web.Request) -> str | None:
    return key_in(request.headers.get("Authorization", ""))
