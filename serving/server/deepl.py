"""DeepL's routes for text."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import langcodes
from aiohttp import web

from serving.documents.html_tokens import HTML, Dialect
from serving.server import pairs
from serving.server.bodies import Fields, texts_in
from serving.server.errors import ApiError
from serving.server.pairs import Pair
from serving.server.routes import Protocol, Routes
from serving.server.service import Service
from serving.server.translated_files import translated_markup
from serving.settings import primary_language

_FORBIDDEN = "Forbidden. Send the header `Authorization: DeepL-Auth-Key KEY` with one of this server's keys."
PROTOCOL = Protocol("message", "auth_key", 403, _FORBIDDEN, _FORBIDDEN, 128 * 1_024)
MAX_TEXTS = 50
_SWITCH = ("0", "1", "false", "true")
_TAG_LISTS = ("ignore_tags", "splitting_tags", "non_splitting_tags")
_FREE = ("text", "source_lang", "target_lang", "auth_key", *_TAG_LISTS)
# The values that can be honoured. Any other, and any other option, is an error.
_CHOICES = {
    "tag_handling": ("html", "xml"),
    "tag_handling_version": ("v1", "v2"),
    "outline_detection": _SWITCH,
    "split_sentences": ("1", "nonewlines"),
    "preserve_formatting": _SWITCH,
    "show_billed_characters": _SWITCH,
    "formality": ("default", "prefer_more", "prefer_less"),  # These two ask for nothing where a model has no choice.
    "model_type": ("latency_optimized", "prefer_quality_optimized"),
}
# DeepL's own client refuses these targets without a region.
_REGIONS = {"en": ("en-GB", "en-US"), "pt": ("pt-BR", "pt-PT")}
_STOPS = tuple(".!?。！？")


class DeepLApi:
    def __init__(self, service: Service) -> None:
        self._service = service

    def add_to(self, routes: Routes) -> None:
        routes.add_form("GET POST", "/v2/languages", self._languages, PROTOCOL)
        routes.add_form("POST", "/v2/translate", self._translate, PROTOCOL)

    async def _languages(self, request: web.Request, fields: Fields) -> list[dict[str, Any]]:
        if (side := fields.get("type") or "source") not in ("source", "target"):
            raise ApiError("Value for 'type' not supported.")
        served = pairs.served_pairs(self._service.models)
        if side == "source":
            tags = {primary_language(pair.languages.source) for pair in served}
            return [{"language": tag.upper(), "name": pairs.name_of(tag)} for tag in sorted(tags)]
        tags = {tag for pair in served for tag in _target_tags(pair.languages.target)}
        return [
            {"language": tag.upper(), "name": pairs.name_of(tag), "supports_formality": False} for tag in sorted(tags)
        ]

    async def _translate(self, request: web.Request, fields: Fields) -> dict[str, Any]:
        options = _options(fields)
        if fields.get("text") in (None, []):
            raise ApiError("Parameter 'text' not specified.")
        if len(texts := texts_in(fields["text"], "text")) > MAX_TEXTS:
            raise ApiError(f"Parameter 'text' may be given up to {MAX_TEXTS} times.")
        chosen, dialect = self._choose(fields, texts), _dialect(fields, options)

        translations = list(texts)
        for pair in filter(None, dict.fromkeys(pair for pair, _ in chosen)):
            rows = [row for row, (its_pair, _) in enumerate(chosen) if its_pair == pair]
            found = await self._translated(pair, [texts[row] for row in rows], dialect, options)
            for row, translation in zip(rows, found, strict=True):
                translations[row] = translation
        results = []
        for text, translation, (_, source) in zip(texts, translations, chosen, strict=True):
            result: dict[str, Any] = {"detected_source_language": primary_language(source).upper(), "text": translation}
            if _is_on(options, "show_billed_characters"):
                result["billed_characters"] = len(text)
            if "model_type" in options:
                result["model_type_used"] = "latency_optimized"
            results.append(result)
        return {"translations": results}

    async def _translated(
        self, pair: Pair, texts: list[str], dialect: Dialect | None, options: dict[str, str]
    ) -> list[str]:
        if options.get("split_sentences") == "nonewlines" and not (dialect and dialect.is_html):
            texts = [" ".join(filter(None, map(str.strip, text.splitlines()))) for text in texts]
        if dialect:
            found = await self._service.with_predictor(
                pair.name,
                pair.model,
                sum(map(len, texts)),
                partial(translated_markup, "text", texts, dialect),
            )
        else:
            found = (await self._service.ask(pair.name, pair.model, "serving_default", {"text": texts}))["translation"]
        return list(map(_formatted_like, texts, found)) if _is_on(options, "preserve_formatting") else found

    def _choose(self, fields: Fields, texts: list[str]) -> list[tuple[Pair | None, str]]:
        """Returns each text's model and language. A text that is in the target language already has no model."""
        if not (target := str(fields.get("target_lang") or "")):
            raise ApiError("Parameter 'target_lang' not specified.")
        if not (served := pairs.with_target(pairs.served_pairs(self._service.models), target)):
            raise ApiError("Value for 'target_lang' not supported.")
        candidates, chosen = [*(pair.languages.source for pair in served), served[0].languages.target], []
        for text in texts:
            source = str(fields.get("source_lang") or pairs.detect([text], candidates).language)
            pair = pairs.closest_pair(served, source, target)
            if not pair and pairs.gap(source, candidates[-1]) is None:
                detected = "" if fields.get("source_lang") else f" The text seems to be in {pairs.name_of(source)}."
                raise ApiError(f"Value for 'source_lang' not supported.{detected}")
            chosen.append((pair, pair.languages.source if pair else candidates[-1]))
        return chosen


def _options(fields: Fields) -> dict[str, str]:
    """Returns the options that are set, in lower case. Raises `ApiError` for one that cannot be honoured."""
    given = {name: value for name, value in fields.items() if name not in _FREE and value not in (None, "", [])}
    for name, value in given.items():
        if name not in _CHOICES:
            raise ApiError(f"Parameter '{name[:40]}' is not supported by this server.")
        if str(value).lower() not in _CHOICES[name]:
            raise ApiError(f"Value for '{name}' not supported. This server takes {', '.join(_CHOICES[name])}.")
    return {name: str(value).lower() for name, value in given.items()}


def _is_on(options: dict[str, str], name: str, default: str = "0") -> bool:
    return options.get(name, default) in ("1", "true")


def _dialect(fields: Fields, options: dict[str, str]) -> Dialect | None:
    ignored, splitting, inline = (
        frozenset(re.findall(r"[^,\s]+", ",".join(texts_in(fields.get(name) or [], name)).lower()))
        for name in _TAG_LISTS
    )
    match options.get("tag_handling"):
        case "xml":
            return Dialect(ignored, splitting, detects_outline=_is_on(options, "outline_detection", "1"), inline=inline)
        case "html" if options.get("split_sentences") == "1":
            raise ApiError("Value for 'split_sentences' not supported. In HTML, a line break never ends a sentence.")
        case "html":
            return replace(HTML, copied=HTML.copied | ignored, blocks=(HTML.blocks | splitting) - inline)
    if ignored or splitting or inline:
        raise ApiError("The lists of tags need 'tag_handling'.")
    return None


def _formatted_like(source: str, translation: str) -> str:
    """Gives the translation the case of the source's first letter, and no final stop that the source lacks."""
    if source[:1].islower() or source[:1].isupper():
        translation = (str.lower if source[0].islower() else str.upper)(translation[:1]) + translation[1:]
    is_added = translation.endswith(_STOPS) and not source.endswith((*_STOPS, "…"))
    return translation[:-1] if is_added else translation


def _target_tags(tag: str) -> tuple[str, ...]:
    language, primary = langcodes.Language.get(tag), primary_language(tag)
    if primary in _REGIONS:
        return (str(language),) if str(language) in _REGIONS[primary] else _REGIONS[primary]
    if primary == "zh":
        return ("zh", "zh-Hans") if language.maximize().script == "Hans" else ("zh-Hant",)
    return (primary,)
