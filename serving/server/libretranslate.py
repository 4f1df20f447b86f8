"""LibreTranslate's routes. Its clients show the messages to people, so the errors keep its wording."""

import asyncio
from functools import partial
from typing import Any

from aiohttp import web

from serving.documents.html_tokens import HTML
from serving.server import pairs, translated_files
from serving.server.admission import MAX_BODY_BYTES
from serving.server.bodies import Fields, Upload, texts_in
from serving.server.errors import ApiError
from serving.server.kept_files import KeptFile
from serving.server.origins import is_from_another_page
from serving.server.pairs import Detected, Pair, short_code
from serving.server.rest_json import MAX_ALTERNATIVES_BYTES, MAX_ROWS
from serving.server.routes import Protocol, Routes
from serving.server.service import Service
from serving.server.suggestions import Suggestions
from serving.server.translated_files import FileTranslator
from serving.settings import MAX_BEAM_SIZE

PROTOCOL = Protocol(
    refusal=403, missing_key="Please contact the server operator to get an API key", wrong_key="Invalid API key"
)
_OLD_CODES = {"zt": "zh-Hant", "pb": "pt-BR"}


class LibreTranslateApi:
    def __init__(self, service: Service, suggestions: Suggestions | None, files: FileTranslator) -> None:
        self._service, self._suggestions, self._files = service, suggestions, files

    def add_to(self, routes: Routes) -> None:
        routes.add_form("GET", "/languages", self._languages, PROTOCOL)
        routes.add_form("POST", "/translate", self._translate, PROTOCOL)
        routes.add_form("POST", "/detect", self._detect, PROTOCOL)
        routes.add_form("POST", "/suggest", self._suggest, PROTOCOL)
        routes.add_form("POST", "/translate_file", self._translate_file, PROTOCOL, MAX_BODY_BYTES)
        # Clients follow this URL without their key. Only one that had a key was told it.
        routes.add("GET", "/download_file/{token}", self._download, PROTOCOL, lambda request: bool(self._file(request)))

    async def _languages(self, request: web.Request, fields: Fields) -> list[dict[str, Any]]:
        targets: dict[str, set[str]] = {}
        for pair in pairs.served_pairs(self._service.models):
            targets.setdefault(short_code(pair.languages.source), set()).add(short_code(pair.languages.target))
            targets.setdefault(short_code(pair.languages.target), set())
        return [{"code": code, "name": pairs.name_of(code), "targets": sorted(to)} for code, to in targets.items()]

    async def _translate(self, request: web.Request, fields: Fields) -> dict[str, Any]:
        texts, source, target = texts_in(_required(fields, "q"), "q"), _tag(fields, "source"), _tag(fields, "target")
        if len(texts) > MAX_ROWS:
            raise ApiError(f"Invalid request: request ({len(texts)}) exceeds text limit ({MAX_ROWS})")
        if request.content_type != "application/json":  # A browser's form has CRLF for every line break.
            texts = [text.replace("\r\n", "\n") for text in texts]
        count, size = _alternatives_wanted(fields), sum(len(text.encode()) for text in texts)
        if size * (count + 1) > MAX_ALTERNATIVES_BYTES:
            raise ApiError(f"Invalid request: text times alternatives exceeds the limit ({MAX_ALTERNATIVES_BYTES})")
        if (kind := fields.get("format") or "text") not in ("text", "html"):
            raise ApiError(f"{str(kind)[:40]} format is not supported")
        if kind == "html" and size > (most := translated_files.MAX_TEXT_FILE_BYTES):
            raise ApiError(f"Invalid request: request ({size}) exceeds text limit ({most})")
        pair, detected = self._choose(source, target, texts)

        translations, others = texts, [list[str]() for _ in texts]
        if pair and kind == "html":
            translations = await self._service.with_predictor(
                pair.name, pair.model, size, partial(translated_files.translated_markup, "q", texts, HTML)
            )
        elif pair:
            translations = await self._service.translate(pair, texts)
            others = await self._alternatives(pair, texts, translations, count) if count else others

        columns: dict[str, list] = {"translatedText": translations}
        if detected:
            columns["detectedLanguage"] = [_described(detected)] * len(texts)
        if count:
            columns["alternatives"] = others
        return columns if isinstance(fields["q"], list) else {name: column[0] for name, column in columns.items()}

    async def _alternatives(self, pair: Pair, texts: list[str], best: list[str], count: int) -> list[list[str]]:
        """A wider beam may find another best translation, so that one is not taken from here."""
        inputs: dict[str, list] = {"text": texts, "beam_size": [0] * len(texts), "n_best": [count + 1] * len(texts)}
        rows = (await self._service.ask(pair.name, pair.model, "n_best", inputs, counts=False))["translations"]
        return [
            [text for text in dict.fromkeys(row) if text not in ("", chosen)][:count]
            for row, chosen in zip(rows, best, strict=True)
        ]

    async def _detect(self, request: web.Request, fields: Fields) -> list[dict[str, Any]]:
        texts, served = texts_in(_required(fields, "q"), "q"), pairs.served_pairs(self._service.models)
        return [_described(pairs.detect(texts, _languages_of(served) or ["en"]))]

    async def _suggest(self, request: web.Request, fields: Fields) -> dict[str, Any]:
        if not self._suggestions:
            raise ApiError("Suggestions are disabled on this server.", 403)
        # Any site that a user visits could otherwise post a form to a server on that user's machine.
        if is_from_another_page(request) and request.content_type != "application/json":
            raise ApiError("Another site's form cannot make suggestions.", 403)
        (source, *more), (target, *further) = (texts_in(_required(fields, name), name) for name in ("q", "s"))
        if more or further or not source.strip() or not target.strip():
            raise ApiError("Invalid request: q and s parameters must each be one text")
        served = pairs.served_pairs(self._service.models)
        named = [pair for pair in served if pair.name == fields.get("model")]  # The playground knows which it showed.
        pair, _ = self._choose(_tag(fields, "source"), _tag(fields, "target"), [source], named or served)
        if not pair:
            raise ApiError("Invalid request: source and target are the same language")
        await asyncio.to_thread(self._suggestions.add, pair.name, source, target)
        return {"success": True}

    async def _translate_file(self, request: web.Request, fields: Fields) -> dict[str, Any]:
        if not isinstance(upload := fields.get("file"), Upload):
            raise ApiError("Invalid request: missing file parameter")
        source, target = _tag(fields, "source"), _tag(fields, "target")
        if not upload.name:
            raise ApiError("Invalid request: empty file")
        await self._files.check(upload)
        pair, _ = self._choose(source, target, await self._files.texts_of(upload) if source == "auto" else [])
        token = await self._files.translate_and_keep(upload, pair)
        is_secure = request.secure or request.headers.get("X-Forwarded-Proto") == "https"
        return {"translatedFileUrl": f"{'https' if is_secure else 'http'}://{request.host}/download_file/{token}"}

    def _file(self, request: web.Request) -> KeptFile | None:
        return self._files.kept.get(request.match_info["token"])

    async def _download(self, request: web.Request) -> web.StreamResponse:
        if not (file := self._file(request)):
            raise ApiError("Invalid filename", 404)
        return file.as_download()

    def _choose(
        self, source: str, target: str, texts: list[str], served: list[Pair] | None = None
    ) -> tuple[Pair | None, Detected | None]:
        """Returns the model, or None for text that is in the target language already, and what `auto` found."""
        served, detected = served or pairs.served_pairs(self._service.models), None
        known = _languages_of(served)
        if source == "auto" and known:
            detected = pairs.detect(texts, [*_languages_of(pairs.with_target(served, target)), *known])
            source = detected.language
        for tag in (source, target):
            if all(pairs.gap(tag, language) is None for language in known):
                raise ApiError(f"{tag[:40]} is not supported")
        if (pair := pairs.closest_pair(served, source, target)) or pairs.gap(source, short_code(target)) is not None:
            return pair, detected
        wanted, given = (f"{pairs.name_of(short_code(tag))} ({tag})" for tag in (target, source))
        raise ApiError(f"{wanted} is not available as a target language from {given}")


def _languages_of(served: list[Pair]) -> list[str]:
    """Returns the sources first, since the first stands in where a text's language cannot be told."""
    return [*(pair.languages.source for pair in served), *(pair.languages.target for pair in served)]


def _required(fields: Fields, name: str) -> Any:
    if not fields.get(name):
        raise ApiError(f"Invalid request: missing {name} parameter")
    return fields[name]


def _tag(fields: Fields, name: str) -> str:
    tag = str(_required(fields, name))
    return "auto" if tag.lower() == "auto" else _OLD_CODES.get(tag.lower(), tag)


def _alternatives_wanted(fields: Fields) -> int:
    try:
        count = max(0, int(fields.get("alternatives") or 0))
    except (TypeError, ValueError, OverflowError):
        raise ApiError("Invalid request: alternatives parameter is not a number") from None
    if count >= MAX_BEAM_SIZE:
        raise ApiError(f"Invalid request: alternatives parameter must be <= {MAX_BEAM_SIZE - 1}")
    return count


def _described(detected: Detected) -> dict[str, Any]:
    return {"confidence": detected.confidence, "language": short_code(detected.language)}
