"""The routes of Apertium's server, APy, which OmegaT and Weblate speak."""

from typing import Any

from aiohttp import web

from serving.server import pairs
from serving.server.bodies import Fields, text_in
from serving.server.errors import ApiError
from serving.server.routes import Protocol, Routes
from serving.server.service import Service


def _reply(data: Any, details: str | None = None, status: int = 200) -> web.Response:
    """OmegaT shows what is wrong with a request only if the HTTP status is 200."""
    body = {"responseData": data, "responseDetails": details, "responseStatus": status}
    return web.json_response(body, status=200 if status == 400 else status)


PROTOCOL = Protocol(
    lambda error: _reply(None, str(error), error.status),
    "key",
    missing_key="This server needs an API key. Send it as `key`, or as the password in the URL.",
)


class ApertiumApi:
    def __init__(self, service: Service) -> None:
        self._service = service

    def add_to(self, routes: Routes) -> None:
        routes.add_form("GET", "/listPairs", self._pairs, PROTOCOL)
        routes.add_form("GET", "/translate", self._translate, PROTOCOL)  # POST is LibreTranslate's.

    async def _pairs(self, request: web.Request, fields: Fields) -> web.Response:
        served = pairs.served_pairs(self._service.models)
        codes = dict.fromkeys(
            (pairs.locale_code(pair.languages.source), pairs.locale_code(pair.languages.target)) for pair in served
        )
        return _reply([{"sourceLanguage": source, "targetLanguage": target} for source, target in codes])

    async def _translate(self, request: web.Request, fields: Fields) -> web.Response:
        source, bar, target = text_in(fields, "langpair").partition("|")
        if not bar or "q" not in fields:
            raise ApiError("Give `q`, and a `langpair` such as en|de. LibreTranslate's requests use POST.")
        pair = pairs.required_pair(pairs.served_pairs(self._service.models), source, target)
        (translation,) = await self._service.translate(pair, [text_in(fields, "q")])
        return _reply({"translatedText": translation})
