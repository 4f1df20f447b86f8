"""Runs the embedded server: it listens, polls for new versions, and finishes its requests before it stops."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable

from aiohttp import web

from model.errors import InputError
from serving.pages.render import render
from serving.server.metrics import Metrics
from serving.server.registry import Models
from serving.server.rest_api import MAX_BODY_BYTES, RestApi
from serving.settings import ServerSettings

log = logging.getLogger("transloom")


async def serve(models: Models, listener: socket.socket, settings: ServerSettings) -> None:
    """Answers until SIGINT or SIGTERM, then finishes the requests that it has."""
    metrics = Metrics()

    async def show_metrics(_: web.Request) -> web.Response:
        return web.Response(text=metrics.text())

    async def show_playground(_: web.Request) -> web.Response:
        page = render("serving.pages", "playground", connects=True, names=list(models.sources))
        return web.Response(text=page, content_type="text/html")

    application = web.Application(client_max_size=MAX_BODY_BYTES + 1)
    application.router.add_route("*", "/v1/{rest:.*}", RestApi(models, settings, metrics).handle)
    application.router.add_get(settings.metrics_path, show_metrics)
    if settings.playground:
        application.router.add_get("/", show_playground)
    runner = web.AppRunner(
        application,
        access_log=None,
        auto_decompress=False,
        handler_cancellation=True,
        shutdown_timeout=settings.timeout_ms / 1000,
    )
    await runner.setup()
    await web.SockSite(runner, listener, backlog=1_024).start()

    stopping, changing = asyncio.Event(), asyncio.Lock()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop_signal, stopping.set)
    host, port = listener.getsockname()[:2]
    address = f"[{host}]" if ":" in host else host
    for name, source in models.sources.items():
        log.info("Serving version %d at http://%s:%d/v1/models/%s", max(source.loaded), address, port, name)
    if settings.playground:
        log.info("The playground is at http://%s:%d/", address, port)

    async def repeat(work: Callable[[], None], seconds: float) -> None:
        while seconds:
            await asyncio.sleep(seconds)
            try:
                async with changing:
                    await asyncio.to_thread(work)
            except InputError as error:
                log.warning("Warning: %s", error)

    try:
        async with asyncio.TaskGroup() as group:
            polls = ((models.poll, settings.poll_seconds), (models.read_config, settings.config_poll_seconds))
            tasks = [group.create_task(repeat(*poll)) for poll in polls]
            await stopping.wait()
            for task in tasks:
                task.cancel()
    finally:
        await runner.cleanup()
