"""What the current request has used, and the access log, which holds that and nothing that a client wrote."""

import asyncio
import json
import logging
import time
import traceback
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

log = logging.getLogger("transloom")

CLIENT_LEFT = 499  # As nginx has it.


@dataclass
class Usage:
    model: str | None = None
    characters: int = 0


_usage: ContextVar[Usage] = ContextVar("usage")


def current_usage() -> Usage:
    return _usage.get(Usage())


def accounting(writes_log: bool) -> Middleware:
    """Returns the middleware that starts each request's usage, and reports a fault of the server's own."""

    @web.middleware
    async def account(request: web.Request, handler: Handler) -> web.StreamResponse:
        started, status = time.monotonic(), 500
        _usage.set(Usage())
        try:
            status = (response := await handler(request)).status
            return response
        except (web.HTTPException, asyncio.CancelledError, ConnectionResetError) as error:
            status = error.status if isinstance(error, web.HTTPException) else CLIENT_LEFT
            raise
        except Exception as error:
            return web.json_response({"error": report_fault(error)}, status=500)
        finally:
            if writes_log:
                _write_line(request, status, time.monotonic() - started)

    return account


def report_fault(error: Exception) -> str:
    """Logs a fault of the server's own, and returns what the client is told."""
    where = "".join(traceback.format_tb(error.__traceback__))  # Its message may quote the request.
    log.error("Error: a request failed with %s, at:\n%s", type(error).__name__, where)
    return "The server failed. Its log says where."


def _write_line(request: web.Request, status: int, seconds: float) -> None:
    """The route's pattern stands for the URL, which may hold text, a key or a file's name."""
    resource = request.match_info.route.resource
    line = {
        "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "client": request.remote,
        "method": request.method if request.method in hdrs.METH_ALL else None,
        "route": resource.canonical if resource else None,
        "status": status,
        "milliseconds": round(1_000 * seconds, 1),
        **vars(current_usage()),
    }
    with suppress(OSError):  # A full disk or a closed pipe must not fail the request.
        print(json.dumps(line), flush=True)
