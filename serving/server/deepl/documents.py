"""DeepL's routes for documents: one is uploaded, translated in the background, and fetched."""

import asyncio
import hmac
import math
import secrets
import time
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from serving.server.admission import MAX_BODY_BYTES
from serving.server.bodies import Fields, Upload, text_in
from serving.server.deepl.glossaries import GlossaryRoutes
from serving.server.deepl.languages import chosen_pairs
from serving.server.deepl.protocol import HINTS, PROTOCOL, options_in
from serving.server.errors import ApiError
from serving.server.kept_files import KEPT_SECONDS, MAX_KEPT_FILES
from serving.server.keys import current_access
from serving.server.pairs import Pair
from serving.server.request_terms import NO_GLOSSARIES, RequestTerms
from serving.server.routes import Routes
from serving.server.service import Service
from serving.server.translated_files import FileTranslator, file_name
from serving.server.usage import current_usage, report_fault

MAX_UNFINISHED, MAX_UNFINISHED_OF_A_KEY = 32, 8  # Each holds its upload in memory.
_PATIENCE_SECONDS = 1  # A client that is told to wait sleeps for five.


@dataclass
class _Job:
    holder: bytes
    key: str = field(default_factory=lambda: secrets.token_hex(32).upper())
    status: str = "queued"
    token: str = ""  # Of the kept result.
    details: dict[str, Any] = field(default_factory=dict)
    expires: float = math.inf


class DocumentRoutes:
    def __init__(self, service: Service, files: FileTranslator, glossaries: GlossaryRoutes) -> None:
        self._service, self._files, self._glossaries = service, files, glossaries
        self._jobs, self._unfinished = dict[str, _Job](), dict[str, asyncio.Task]()
        self._turn = asyncio.Lock()  # One at a time, which leaves a thread for the requests that someone waits for.

    def add_to(self, routes: Routes) -> None:
        routes.add_form("POST", "/v2/document", self._upload, PROTOCOL, MAX_BODY_BYTES)
        routes.add_form("POST", "/v2/document/{id}", self._status, PROTOCOL)
        routes.add_form("POST", "/v2/document/{id}/result", self._result, PROTOCOL)

    def expire(self) -> None:
        self._jobs = {name: job for name, job in self._jobs.items() if job.expires > time.monotonic()}

    def close(self) -> None:
        for task in self._unfinished.values():
            task.cancel()

    async def _upload(self, request: web.Request, fields: Fields) -> dict[str, str]:
        if not isinstance(upload := fields.get("file"), Upload):
            raise ApiError("Parameter 'file' not specified.")
        upload = upload._replace(name=text_in(fields, "filename") or upload.name)
        await self._files.check(upload)
        its_format = file_name(upload).suffix.lower().removeprefix(".")
        options_in(fields, {**HINTS, "output_format": (its_format,)}, free=("file", "filename"))
        texts = [] if fields.get("source_lang") else await self._files.texts_of(upload)
        ((pair, _),) = chosen_pairs(self._service.models, fields, [texts])
        terms = await self._glossaries.terms_for(fields, pair) if pair else NO_GLOSSARIES

        job, name = _Job(current_access.get().holder), secrets.token_hex(16).upper()
        self._require_a_place(job.holder)
        self._jobs[name] = job
        self._unfinished[name] = task = asyncio.create_task(self._translate(job, upload, pair, terms))
        task.add_done_callback(lambda _: self._unfinished.pop(name))
        current_usage().model = pair.name if pair else None
        return {"document_id": name, "document_key": job.key}

    def _require_a_place(self, holder: bytes) -> None:
        if sum(self._jobs[name].holder == holder for name in self._unfinished) >= MAX_UNFINISHED_OF_A_KEY:
            raise ApiError(f"A key may have {MAX_UNFINISHED_OF_A_KEY} unfinished documents. Wait for one.", 429)
        if len(self._unfinished) >= MAX_UNFINISHED or len(self._jobs) >= MAX_KEPT_FILES:
            raise ApiError("The server has too many documents. Try again later.", 503)

    async def _translate(self, job: _Job, upload: Upload, pair: Pair | None, terms: RequestTerms) -> None:
        try:
            async with self._turn:
                job.status = "translating"
                job.token = await self._files.translate_and_keep(upload, pair, terms)
            job.status, job.details = "done", {"billed_characters": current_usage().characters}
        except Exception as error:
            cause = str(error) if isinstance(error, ApiError) else report_fault(error)
            job.status, job.details = "error", {"error_message": cause}
        job.expires = time.monotonic() + KEPT_SECONDS

    async def _status(self, request: web.Request, fields: Fields) -> dict[str, Any]:
        job = self._job(name := request.match_info["id"], fields)
        if task := self._unfinished.get(name):
            await asyncio.wait([task], timeout=_PATIENCE_SECONDS)
        return {"document_id": name, "status": job.status, **job.details}

    async def _result(self, request: web.Request, fields: Fields) -> web.StreamResponse:
        if (job := self._job(request.match_info["id"], fields)).status == "error":
            raise ApiError(job.details["error_message"])
        if job.status != "done":
            raise ApiError("The document is not translated yet.", 503)
        if not (file := self._files.kept.get(job.token)):
            raise _not_found()
        return file.as_download()

    def _job(self, name: str, fields: Fields) -> _Job:
        if not (key := text_in(fields, "document_key")):
            raise ApiError("Parameter 'document_key' not specified.")
        job = self._jobs.get(name)
        if (
            not job
            or job.holder != current_access.get().holder
            or not hmac.compare_digest(key.encode(), job.key.encode())
        ):
            raise _not_found()
        return job


def _not_found() -> ApiError:
    return ApiError(
        f"Document not found. A result is kept for {KEPT_SECONDS // 60} minutes, and not over a restart.", 404
    )
