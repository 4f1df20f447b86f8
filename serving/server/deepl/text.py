"""DeepL's route for text."""

import re
from dataclasses import replace
from typing import Any

from aiohttp import web

from serving import client
from serving.documents.html_tokens import HTML, Dialect
from serving.segments import Segment
from serving.server.bodies import Fields, texts_in
from serving.server.deepl.glossaries import GlossaryRoutes
from serving.server.deepl.languages import chosen_pairs
from serving.server.deepl.protocol import HINTS, PROTOCOL, SWITCH, is_on, options_in
from serving.server.errors import ApiError
from serving.server.pairs import Pair
from serving.server.request_terms import RequestTerms
from serving.server.rest_json import MAX_ROWS
from serving.server.routes import Routes
from serving.server.service import Service
from serving.server.translated_files import translated_markup
from serving.settings import primary_language

_TAG_LISTS = ("ignore_tags", "splitting_tags", "non_splitting_tags")
_CHOICES = {
    **HINTS,
    "tag_handling": ("html", "xml"),
    "tag_handling_version": ("v1", "v2"),
    "outline_detection": SWITCH,
    "split_sentences": ("1", "nonewlines"),
    "preserve_formatting": SWITCH,
    "show_billed_characters": SWITCH,
    "model_type": ("latency_optimized", "prefer_quality_optimized"),
}
_STOPS = tuple(".!?。！？")
_WORK_OF_A_CHOICE = 100  # In bytes of text, since each text's language is detected alone.


class TextRoutes:
    def __init__(self, service: Service, glossaries: GlossaryRoutes) -> None:
        self._service, self._glossaries = service, glossaries

    def add_to(self, routes: Routes) -> None:
        routes.add_form("POST", "/v2/translate", self._translate, PROTOCOL)

    async def _translate(self, request: web.Request, fields: Fields) -> dict[str, Any]:
        options = options_in(fields, _CHOICES, free=("text", *_TAG_LISTS))
        if fields.get("text") in (None, []):
            raise ApiError("Parameter 'text' not specified.")
        if len(texts := texts_in(fields["text"], "text")) > MAX_ROWS:
            raise ApiError(f"Parameter 'text' may be given up to {MAX_ROWS} times.")
        dialect, groups = _dialect(fields, options), [[text] for text in texts]
        work = _WORK_OF_A_CHOICE * len(texts)
        chosen = await self._service.aside(work, chosen_pairs, self._service.models, fields, groups)

        translations = list(texts)
        for pair in filter(None, dict.fromkeys(pair for pair, _ in chosen)):
            rows = [row for row, (its_pair, _) in enumerate(chosen) if its_pair == pair]
            terms = await self._glossaries.terms_for(fields, pair)
            found = await self._translated(pair, [texts[row] for row in rows], terms, dialect, options)
            for row, translation in zip(rows, found, strict=True):
                translations[row] = translation
        results = []
        for text, translation, (_, source) in zip(texts, translations, chosen, strict=True):
            result: dict[str, Any] = {"detected_source_language": primary_language(source).upper(), "text": translation}
            if is_on(options, "show_billed_characters"):
                result["billed_characters"] = len(text)
            if "model_type" in options:
                result["model_type_used"] = "latency_optimized"
            results.append(result)
        return {"translations": results}

    async def _translated(
        self, pair: Pair, texts: list[str], terms: RequestTerms, dialect: Dialect | None, options: dict[str, str]
    ) -> list[str]:
        if options.get("split_sentences") == "nonewlines" and not (dialect and dialect.is_html):
            texts = [" ".join(filter(None, map(str.strip, text.splitlines()))) for text in texts]

        def ask(model: client.Predictor) -> list[str]:
            if dialect:
                return translated_markup("text", texts, dialect, terms.given_to(model))
            return [row.translation for row in client.segments(terms.given_to(model), map(Segment, texts))]

        if dialect or terms.glossaries:
            found = await self._service.with_predictor(pair.name, pair.model, sum(map(len, texts)), ask)
        else:
            found = await self._service.translate(pair, texts)
        return list(map(_formatted_like, texts, found)) if is_on(options, "preserve_formatting") else found


def _dialect(fields: Fields, options: dict[str, str]) -> Dialect | None:
    ignored, splitting, inline = (
        frozenset(re.findall(r"[^,\s]+", ",".join(texts_in(fields.get(name) or [], name)).lower()))
        for name in _TAG_LISTS
    )
    match options.get("tag_handling"):
        case "xml":
            return Dialect(ignored, splitting, detects_outline=is_on(options, "outline_detection", "1"), inline=inline)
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
