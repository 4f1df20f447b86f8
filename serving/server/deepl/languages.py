"""The served languages under DeepL's codes, and the model that a request's codes choose."""

from typing import Any

import langcodes
from aiohttp import web

from serving.server import pairs
from serving.server.bodies import Fields
from serving.server.deepl.protocol import PROTOCOL
from serving.server.errors import ApiError
from serving.server.pairs import Pair
from serving.server.registry import Models
from serving.server.routes import Routes
from serving.settings import primary_language

# DeepL's own client refuses these targets without a region.
_REGIONS = {"en": ("en-GB", "en-US"), "pt": ("pt-BR", "pt-PT")}
_OFFERED = ("translate_text", "translate_document", "glossary")


class LanguageRoutes:
    def __init__(self, models: Models) -> None:
        self._models = models

    def add_to(self, routes: Routes) -> None:
        routes.add_form("GET POST", "/v2/languages", self._of_a_side, PROTOCOL)
        routes.add_form("GET", "/v3/languages", self._of_a_resource, PROTOCOL)
        routes.add_form("GET", "/v2/glossary-language-pairs", self._of_glossaries, PROTOCOL)

    async def _of_a_side(self, request: web.Request, fields: Fields) -> list[dict[str, Any]]:
        if (side := fields.get("type") or "source") not in ("source", "target"):
            raise ApiError("Value for 'type' not supported.")
        sources, targets = self._tags()
        tags, more = (sources, {}) if side == "source" else (targets, {"supports_formality": False})
        return [{"language": tag.upper(), "name": pairs.name_of(tag), **more} for tag in sorted(tags)]

    async def _of_a_resource(self, request: web.Request, fields: Fields) -> list[dict[str, Any]]:
        """What is not offered, such as `write`, has no languages, which turns it off in a client."""
        if not (resource := fields.get("resource")):
            raise ApiError(f"Parameter 'resource' not specified. This server has {', '.join(_OFFERED)}.")
        sources, targets = self._tags() if resource in _OFFERED else (set(), set())
        if resource == "glossary":  # Those have no regions.
            targets = set(map(primary_language, targets))
        return [
            {
                "lang": tag,
                "name": pairs.name_of(tag),
                "usable_as_source": tag in sources,
                "usable_as_target": tag in targets,
                "status": "stable",
                "features": {},
            }
            for tag in sorted(sources | targets)
        ]

    async def _of_glossaries(self, request: web.Request, fields: Fields) -> dict[str, Any]:
        served = (pair.languages for pair in pairs.served_pairs(self._models))
        codes = sorted({(primary_language(one.source), primary_language(one.target)) for one in served})
        return {"supported_languages": [{"source_lang": source, "target_lang": target} for source, target in codes]}

    def _tags(self) -> tuple[set[str], set[str]]:
        served = [pair.languages for pair in pairs.served_pairs(self._models)]
        targets = {tag for languages in served for tag in _target_tags(languages.target)}
        return {primary_language(languages.source) for languages in served}, targets


def chosen_pairs(models: Models, fields: Fields, groups: list[list[str]]) -> list[tuple[Pair | None, str]]:
    """Returns the model and the language of each group of texts. One in the target language already has no model."""
    if not (target := str(fields.get("target_lang") or "")):
        raise ApiError("Parameter 'target_lang' not specified.")
    if not (served := pairs.with_target(pairs.served_pairs(models), target)):
        raise ApiError("Value for 'target_lang' not supported.")
    candidates, chosen = [*(pair.languages.source for pair in served), served[0].languages.target], []
    for texts in groups:
        source = str(fields.get("source_lang") or pairs.detect(texts, candidates).language)
        pair = pairs.closest_pair(served, source, target)
        if not pair and pairs.gap(source, candidates[-1]) is None:
            detected = "" if fields.get("source_lang") else f" The text seems to be in {pairs.name_of(source)}."
            raise ApiError(f"Value for 'source_lang' not supported.{detected}")
        chosen.append((pair, pair.languages.source if pair else candidates[-1]))
    return chosen


def _target_tags(tag: str) -> tuple[str, ...]:
    language, primary = langcodes.Language.get(tag), primary_language(tag)
    if primary in _REGIONS:
        return (str(language),) if str(language) in _REGIONS[primary] else _REGIONS[primary]
    if primary == "zh":
        return ("zh", "zh-Hans") if language.maximize().script == "Hans" else ("zh-Hant",)
    return (primary,)
