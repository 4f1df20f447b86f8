"""The two routes by which a client learns that this is a LibreTranslate server, and what it can do."""

from typing import Any

from aiohttp import web

from serving.documents.formats import BY_SUFFIX
from serving.server import pairs
from serving.server.libretranslate import PROTOCOL
from serving.server.registry import Models
from serving.server.routes import Routes
from serving.settings import MAX_TEXT_BYTES

_TYPING_PAUSE_MS = 500
_TYPES = {"file": "file", "alternatives": "integer"}


def _operation(summary: str, required: str = "", optional: str = "") -> dict[str, Any]:
    place, names = "formData" if required else "query", [*required.split(), *optional.split(), PROTOCOL.key_field]
    parameters = [
        {"name": name, "in": place, "type": _TYPES.get(name, "string"), "required": name in required.split()}
        for name in names
    ]
    responses = {"200": "The answer", "400": "The request is wrong", "403": "The key is missing or wrong"}
    described = {status: {"description": meaning} for status, meaning in responses.items()}
    return {"summary": summary, "parameters": parameters, "responses": described}


_SPEC = {
    "swagger": "2.0",
    # Clients accept a server only under this title.
    "info": {"title": "LibreTranslate", "version": "1.0", "description": "LibreTranslate's API, served by transloom."},
    "consumes": ["multipart/form-data"],
    "produces": ["application/json"],
    "paths": {
        "/languages": {"get": _operation("List the languages")},
        "/translate": {"post": _operation("Translate text", "q source target", "format alternatives")},
        "/translate_file": {"post": _operation("Translate a file", "file source target")},
        "/detect": {"post": _operation("Detect a text's language", "q")},
        "/suggest": {"post": _operation("Suggest a better translation", "q s source target")},
    },
}


class LibreTranslateProbes:
    """A client asks before it knows that it needs a key, so on a server with keys they tell nothing of the models."""

    def __init__(self, models: Models, needs_key: bool, takes_suggestions: bool) -> None:
        self._models, self._needs_key, self._takes_suggestions = models, needs_key, takes_suggestions

    def add_to(self, routes: Routes) -> None:
        routes.add_open("/spec", self._spec, PROTOCOL)
        routes.add_open("/frontend/settings", self._settings, PROTOCOL)

    async def _spec(self, request: web.Request) -> web.Response:
        return web.json_response(_SPEC)

    async def _settings(self, request: web.Request) -> web.Response:
        served = [] if self._needs_key else pairs.served_pairs(self._models)
        target = pairs.short_code(served[0].languages.target) if served else "en"
        settings = {
            "apiKeys": self._needs_key,
            "keyRequired": self._needs_key,
            "charLimit": MAX_TEXT_BYTES,
            "frontendTimeout": _TYPING_PAUSE_MS,
            "suggestions": self._takes_suggestions,
            "filesTranslation": True,
            "supportedFilesFormat": sorted(BY_SUFFIX),
            "language": {
                "source": {"code": "auto", "name": "Auto Detect"},
                "target": {"code": target, "name": pairs.name_of(target)},
            },
        }
        return web.json_response(settings)
