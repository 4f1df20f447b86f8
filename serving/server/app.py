"""Runs the embedded server: it listens, polls for new versions, and finishes its requests before it stops."""

import asyncio
import logging
import signal
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from aiohttp import web

from model.errors import InputError
from serving.documents.document import ColumnFinder, first_two_columns
from serving.files import Place
from serving.server.apertium import ApertiumApi
from serving.server.corrections import Corrections
from serving.server.deepl.api import DeepLApi
from serving.server.deepl.documents import DocumentRoutes
from serving.server.errors import ApiError
from serving.server.kept_files import KeptFiles
from serving.server.keys import ApiKeys, current_access
from serving.server.libretranslate import LibreTranslateApi
from serving.server.libretranslate_probes import LibreTranslateProbes
from serving.server.metrics import Metrics
from serving.server.opus_cat import OpusCatApi
from serving.server.origins import refusing_web_pages
from serving.server.playground import Playground
from serving.server.registry import Models
from serving.server.rest_api import RestApi
from serving.server.review import Review, Reviewed
from serving.server.routes import Routes
from serving.server.service import Service
from serving.server.suggestions import Fault, Suggestions
from serving.server.tmserver import TmserverApi
from serving.server.translated_files import FileTranslator
from serving.server.usage import accounting
from serving.settings import Languages, ServerSettings

log = logging.getLogger("transloom")

KEY_POLL_SECONDS, EXPIRY_POLL_SECONDS, CORRECTION_POLL_SECONDS = 1, 60, 0.25
MAX_URL_BYTES = 2**16  # The desktop tools send their text in it.


@dataclass(frozen=True)
class Surroundings:
    """What the server is given by the layers above it."""

    suggestion_files: Mapping[str, Place] | None = None  # By model. Without them, suggestions are refused.
    columns: Callable[[Languages | None], ColumnFinder] = lambda languages: first_two_columns
    unused_files: Callable[[], Mapping[str, int]] = dict  # By model: how many files its latest run could not use.
    reviewed: Mapping[str, Reviewed] = field(default_factory=dict)  # By model.
    fault_of: Fault = lambda pair: ""
    glossaries: Place | None = None  # The folder for those that DeepL's clients send. Without it, they are refused.


def make_application(models: Models, settings: ServerSettings, surroundings: Surroundings) -> web.Application:
    """Returns the application with all its routes. While it runs, it polls for versions and keys."""
    metrics, keys = Metrics(), ApiKeys(settings.api_key_file) if settings.api_key_file else None
    service = Service(models, settings, metrics)
    files = surroundings.suggestion_files
    suggestions = Suggestions(files, surroundings.fault_of) if files else None
    corrections = Corrections(models) if settings.corrections else None
    guards = [] if keys else [refusing_web_pages(settings)]
    application = web.Application(
        middlewares=[accounting(settings.access_log), *guards], handler_args={"max_line_size": MAX_URL_BYTES}
    )
    routes = Routes(application, service, keys, settings.cors)

    async def show_metrics(_: web.Request) -> web.Response:
        if current_access.get().models is not None:
            raise ApiError("The metrics are about every model, so they need a key that is not limited.", 403)
        metrics.set_versions(models.newest_versions())
        metrics.set_unused_files(await asyncio.to_thread(surroundings.unused_files))
        return web.Response(text=metrics.text())

    async def show_health(_: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def show_readiness(_: web.Request) -> web.Response:
        is_ready = bool(models.newest_versions())
        return web.json_response({"status": "ok" if is_ready else "no model"}, status=200 if is_ready else 503)

    routes.add_open("/healthz", show_health)
    routes.add_open("/readyz", show_readiness)
    routes.add("*", "/v1/{rest:.*}", RestApi(service).handle)
    routes.add("GET", settings.metrics_path, show_metrics)
    translator = FileTranslator(service, surroundings.columns)
    LibreTranslateApi(service, suggestions, translator).add_to(routes)
    LibreTranslateProbes(models, bool(keys), bool(suggestions)).add_to(routes)
    (deepl := DeepLApi(service, translator, surroundings.glossaries)).add_to(routes)
    ApertiumApi(service).add_to(routes)
    TmserverApi(service).add_to(routes)
    OpusCatApi(service, settings.opus_cat).add_to(routes)
    if corrections:
        corrections.add_to(routes)
        Review(service, corrections, surroundings.reviewed, surroundings.fault_of).add_to(routes)
    if settings.playground:
        Playground(service, bool(keys), bool(suggestions), bool(corrections)).add_to(routes)
    application.cleanup_ctx.append(
        lambda _: _polling(models, settings, keys, [deepl.documents, translator.kept], corrections)
    )
    return application


async def _polling(
    models: Models,
    settings: ServerSettings,
    keys: ApiKeys | None,
    temporary: list[DocumentRoutes | KeptFiles],
    corrections: Corrections | None,
) -> AsyncIterator[None]:
    changing = asyncio.Lock()

    async def change(work: Callable[[], None]) -> None:
        async with changing:
            await asyncio.to_thread(work)

    async def expire() -> None:
        for kept in temporary:
            kept.expire()

    polls: list[tuple[Callable[[], Awaitable], float]] = [
        (partial(change, models.poll), settings.poll_seconds),
        (partial(change, models.read_config), settings.config_poll_seconds),
        (partial(asyncio.to_thread, models.follow_projects), min(settings.poll_seconds, CORRECTION_POLL_SECONDS)),
        (expire, EXPIRY_POLL_SECONDS),
    ]
    if keys:
        polls.append((partial(asyncio.to_thread, keys.reload), KEY_POLL_SECONDS))
    tasks = [asyncio.create_task(_repeat(*poll)) for poll in polls]
    if corrections:
        tasks.append(asyncio.create_task(corrections.publish_for_ever()))
    yield
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    for kept in temporary:
        kept.close()


async def _repeat(work: Callable[[], Awaitable], seconds: float) -> None:
    while seconds:
        await asyncio.sleep(seconds)
        try:
            await work()
        except InputError as error:
            log.warning("Warning: %s", error)
        except Exception as error:  # Each kind of storage has errors of its own, and none may stop the server.
            log.warning("Warning: a poll failed, so nothing changes (%s: %s)", type(error).__name__, error)


async def serve(models: Models, listener: socket.socket, settings: ServerSettings, surroundings: Surroundings) -> None:
    """Answers until SIGINT or SIGTERM, then finishes the requests that it has."""
    silent = logging.getLogger("transloom.http")
    silent.disabled = True  # aiohttp would quote a malformed request, with its key.
    runner = web.AppRunner(
        make_application(models, settings, surroundings),
        access_log=None,
        logger=silent,
        auto_decompress=False,
        handler_cancellation=True,
        lingering_time=2,
        shutdown_timeout=settings.timeout_ms / 1000,
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=1_024).start()
        stopping = asyncio.Event()
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop_signal, stopping.set)
        _announce(models, listener, settings)
        await stopping.wait()
    finally:
        await runner.cleanup()


def _announce(models: Models, listener: socket.socket, settings: ServerSettings) -> None:
    host, port = listener.getsockname()[:2]
    root, versions = f"http://{f'[{host}]' if ':' in host else host}:{port}", models.newest_versions()
    for name, version in versions.items():
        log.info("Serving version %d at %s/v1/models/%s", version, root, name)
    for name in (name for name in models.sources if name not in versions):
        log.warning("Warning: %s has no version that loads. It is served once a run publishes one.", name)
    if settings.playground:
        log.info("The playground is at %s/", root)
    if settings.corrections:
        log.info("The reviewer's page is at %s/review", root)
