"""The playground's page, and the two routes that it needs beside TF Serving's."""

from typing import Any

from aiohttp import web

from serving.engines.session import plain
from serving.pages.render import render
from serving.server.bodies import Fields, texts_in
from serving.server.errors import ApiError
from serving.server.pairs import name_of
from serving.server.routes import PLAIN, Routes
from serving.server.service import Service
from serving.settings import MAX_TEXT_BYTES


class Playground:
    """The page and its settings need no key, so they name no model."""

    def __init__(self, service: Service, needs_key: bool, takes_suggestions: bool, takes_corrections: bool) -> None:
        self._service, self._page = service, render("serving.pages", "playground", connects=True)
        self._settings = {
            "needsKey": needs_key,
            "takesSuggestions": takes_suggestions,
            "takesCorrections": takes_corrections,
            "maxBytes": MAX_TEXT_BYTES,
        }

    def add_to(self, routes: Routes) -> None:
        routes.add_open("/", self._show)
        routes.add_form("GET", "/playground/models", self._models, PLAIN)
        routes.add_form("POST", "/playground/alignment", self._alignment, PLAIN)

    async def _show(self, request: web.Request) -> web.Response:
        if "settings" in request.query:  # An open page asks again and again, since it may outlast a restart.
            return web.json_response(self._settings)
        return web.Response(text=self._page, content_type="text/html", headers={"X-Frame-Options": "SAMEORIGIN"})

    async def _models(self, request: web.Request, fields: Fields) -> list[dict[str, Any]]:
        described = []
        for name, source in self._service.models.allowed().items():
            loaded = sorted(source.loaded.items(), reverse=True)
            if not loaded or not (manifest := loaded[0][1].manifest):
                continue
            versions = [
                {
                    "number": str(number),
                    "hasDetails": "detailed" in model.signatures,
                    "hasMemory": bool(model.manifest and model.manifest.memory_entries),
                    "isCalibrated": bool(model.manifest and model.manifest.calibration),
                }
                for number, model in loaded
            ]
            sides = {side: {"tag": tag, "name": name_of(tag)} for side, tag in vars(manifest.languages).items()}
            described.append({"name": name, "versions": versions, **sides})
        return described

    async def _alignment(self, request: web.Request, fields: Fields) -> dict[str, Any]:
        """Returns the little that the page needs of `attention`, whose whole reply can be a hundred megabytes."""
        name, version = str(fields.get("model")), str(fields.get("version"))
        texts = [text.encode() for text in texts_in(fields.get("text"), "text")]
        if not (version.isdecimal() and len(version) < 19 and len(texts) == 1 and len(texts[0]) <= MAX_TEXT_BYTES):
            raise ApiError(f"Give a model, a version, and one text of up to {MAX_TEXT_BYTES} bytes.")
        if "attention" not in (model := self._service.models.servable(name, int(version)).model).signatures:
            raise ApiError("This model has no `attention` signature.")
        found = await self._service.predict(name, model, "attention", {"text": texts})
        layers = found["cross_attention"][0]
        weights = layers[max(len(layers) - 2, 0)].mean(axis=0)  # The last layer but one aligns best.
        names = ("translation", "spans", "source_tokens", "target_tokens", "sentences_left_out")
        return {"weights": plain(weights.round(4)), **{name: plain(found[name])[0] for name in names}}
