"""The routes of tmserver and amaGama, by which Weblate and Virtaal ask for the memory's matches."""

from typing import Any

from aiohttp import web

from serving.server import pairs
from serving.server.bodies import Fields, text_in
from serving.server.errors import ApiError
from serving.server.pairs import Pair
from serving.server.routes import Protocol, Routes
from serving.server.service import Service

PROTOCOL = Protocol(missing_key="This server needs an API key. Give it as the password in the URL.")
LEAST_SIMILARITY = 70  # In percent, unless the request says otherwise.


class TmserverApi:
    """It only reads. What a tool uploads on saving is not known to be approved."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def add_to(self, routes: Routes) -> None:
        routes.add_form("GET", "/tmserver/languages/", self._languages, PROTOCOL)
        routes.add_form("GET", r"/tmserver/{source}/{target}/unit/{text:[\s\S]*}", self._matches, PROTOCOL)

    async def _languages(self, request: web.Request, fields: Fields) -> dict[str, list[str]]:
        served = [pair.languages for pair in pairs.served_pairs(self._service.models)]
        return {
            "sourceLanguages": sorted({_code(languages.source) for languages in served}),
            "targetLanguages": sorted({_code(languages.target) for languages in served}),
        }

    async def _matches(self, request: web.Request, fields: Fields) -> list[dict[str, Any]]:
        least, most = _number(fields, "min_similarity", LEAST_SIMILARITY), _number(fields, "max_candidates", 1)
        given = request.match_info
        # Clients take each source to go with each target, so a pair that is not served is no error.
        if not (pair := pairs.closest_pair(pairs.served_pairs(self._service.models), given["source"], given["target"])):
            return []
        source, target, quality = await self._closest(pair, given["text"].strip())
        match = {"source": source, "target": target, "quality": quality, "rank": quality}
        return [match] if most and quality >= max(least, 1) else []

    async def _closest(self, pair: Pair, text: str) -> tuple[str, str, int]:
        for correction in reversed(pair.model.lacking.corrections):
            if correction.source == text and not correction.context and not correction.plural_form:
                return text, correction.target, 100
        if "in_memory" not in pair.model.signatures:
            return "", "", 0
        found = await self._service.ask(pair.name, pair.model, "in_memory", {"text": [text]})
        source, target, score = (found[f"match_{name}"][0] for name in ("source", "target", "score"))
        # The memory also answers a text with other placeholders or numbers, but here its entry is given as it is.
        return source, target, min(round(100 * score), 100 if source == text else 99)


def _number(fields: Fields, name: str, default: int) -> int:
    if not (given := text_in(fields, name)):
        return default
    if not given.isdecimal() or len(given) > 9:
        raise ApiError(f"{name} must be a whole number, such as {default}.")
    return int(given)


def _code(tag: str) -> str:
    return pairs.locale_code(tag).lower()
