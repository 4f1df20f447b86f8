"""Keeps web pages away from a server that has no keys.

Any page that a user opens can send requests to that user's machine. Its `Origin` gives it away or, once it has pointed
its own name at 127.0.0.1, its `Host` does.
"""

import ipaddress
import re

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from serving.settings import ServerSettings

_AUTHORITY = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::\d*)?")
# No site can register a name without a dot, or one of these. The last two are how a container reaches its machine.
_LOCAL_NAME = re.compile(r"[^.]+|.+\.localhost|localhost\.localdomain|host\.(?:docker|containers)\.internal")
_OF_A_PAGE = re.compile(r"(?:https?|file):|null$")  # A browser's extension or a desktop program has another scheme.


def is_local(authority: str) -> bool:
    """Whether a host, with or without a port, can only be a name for this machine."""
    if not (parsed := _AUTHORITY.fullmatch(authority.lower())):
        return False
    host = parsed["address"] or parsed["name"].removesuffix(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return bool(parsed["name"] and _LOCAL_NAME.fullmatch(host))
    return address.is_loopback or address.is_unspecified


def is_from_another_page(request: web.Request) -> bool:
    """Whether a browser sent it for a page that is not this server's own."""
    if not (origin := request.headers.get("Origin", "").lower()):  # A link has none, and shows its page nothing.
        return request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and request.method != "GET"
    return bool(_OF_A_PAGE.match(origin)) and origin.partition("://")[2] != request.headers.get("Host", "").lower()


def refusing_web_pages(settings: ServerSettings) -> Middleware:
    """Returns the middleware of a server without keys."""

    def refusal(request: web.Request) -> str | None:
        if not settings.no_keys and not is_local(request.headers.get("Host", "localhost")):
            return (
                "This server has no API keys, so it answers only as localhost or 127.0.0.1. To reach it by another "
                "name, start it with --api-key-file or, behind a proxy that checks its clients, with --no-keys."
            )
        is_local_page = is_local(request.headers.get("Origin", "").partition("://")[2])
        if settings.cors or request.method == "OPTIONS" or is_local_page or not is_from_another_page(request):
            return None
        return "This server has no API keys, so it does not answer another site's page. Start it with --api-key-file."

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if cause := refusal(request):
            return web.json_response({"error": cause, "message": cause}, status=403)  # DeepL's clients read the second.
        return await handler(request)

    return guard
