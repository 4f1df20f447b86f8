"""The routes of OPUS-CAT's engine, which its plugins for Trados, memoQ and OmegaT speak, and Wordfast."""

from aiohttp import web

from serving.server import pairs
from serving.server.bodies import Fields, text_in
from serving.server.errors import ApiError
from serving.server.pairs import Pair
from serving.server.routes import Protocol, Routes
from serving.server.service import Service
from serving.settings import primary_language

_NEEDS_KEY = "This server needs an API key as `tokenCode`. A plugin cannot send one, so it needs a proxy that does."
PROTOCOL = Protocol(key_field="tokenCode", missing_key=_NEEDS_KEY, wrong_key=_NEEDS_KEY)
_ROOTS = ("/MtRestService", "/MTRestService")


class OpusCatApi:
    def __init__(self, service: Service, is_on: bool) -> None:
        self._service, self._is_on = service, is_on

    def add_to(self, routes: Routes) -> None:
        for root in _ROOTS:
            if not self._is_on:
                routes.add("*", root + "/{rest}", _say_that_it_is_off, PROTOCOL)
                continue
            routes.add_form("GET POST", f"{root}/TranslateJson", self._translate, PROTOCOL)
            routes.add_form("POST", f"{root}/TranslatePost", self._translate, PROTOCOL)
            routes.add_form("GET", f"{root}/ListSupportedLanguagePairs", self._pairs, PROTOCOL)
            routes.add_form("GET", f"{root}/GetLanguagePairModelTags", self._tags, PROTOCOL)
            routes.add_form("GET", f"{root}/CheckModelStatus", self._status, PROTOCOL)
            routes.add("POST", f"{root}/PreOrderBatch", _take_no_order, PROTOCOL)
            routes.add("POST", f"{root}/Customize", _refuse_to_train, PROTOCOL)

    async def _translate(self, request: web.Request, fields: Fields) -> dict[str, str]:
        (translation,) = await self._service.translate(self._chosen(fields), [text_in(fields, "input")])
        return {"translation": translation}

    async def _pairs(self, request: web.Request, fields: Fields) -> list[str]:
        served = (pair.languages for pair in pairs.served_pairs(self._service.models))
        return sorted({f"{primary_language(one.source)}-{primary_language(one.target)}" for one in served})

    async def _tags(self, request: web.Request, fields: Fields) -> list[str]:
        source, target = _languages(fields)
        served = pairs.served_pairs(self._service.models)
        return [pair.name for pair in pairs.with_source(pairs.with_target(served, target), source)]

    async def _status(self, request: web.Request, fields: Fields) -> str:
        """Returns a sentence that the plugin shows."""
        try:
            return f"The model {self._chosen(fields).name} is ready."
        except ApiError as error:
            return str(error)

    def _chosen(self, fields: Fields) -> Pair:
        served = pairs.served_pairs(self._service.models)
        tag = text_in(fields, "modelTag").strip('"')  # For none, memoQ's plugin sends two quotation marks.
        if tag and not (served := [pair for pair in served if pair.name == tag]):
            raise ApiError(f"No model is called {tag[:100]!r}. Choose another tag, or none.")
        return pairs.required_pair(served, *_languages(fields))


def _languages(fields: Fields) -> tuple[str, str]:
    return text_in(fields, "srcLangCode"), text_in(fields, "trgLangCode")


async def _take_no_order(request: web.Request) -> web.Response:
    """The order is only a hint. The plugin asks for each of its texts again, and fails unless this succeeds."""
    return web.Response()


async def _refuse_to_train(request: web.Request) -> web.Response:
    raise ApiError("This server does not train. Add the pairs to the project's corpus, and use `transloom run`.", 501)


async def _say_that_it_is_off(request: web.Request) -> web.Response:
    raise ApiError("OPUS-CAT's routes are off. Start the server with --opus-cat.", 404)
