"""`POST /corrections`, and the worker that publishes what has arrived as a version."""

import asyncio
import logging
import os
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

from aiohttp import web

from model.errors import InputError
from serving.corrections import Correction
from serving.files import printable_lines
from serving.server.bodies import Fields
from serving.server.errors import ApiError
from serving.server.registry import Models
from serving.server.routes import PLAIN, Routes

log = logging.getLogger("transloom")

LOOK_SECONDS = 1
# TF Serving loads each version anew, so a stream of corrections must not become one of versions.
REST_SECONDS, REST_AFTER_A_FAILURE = 10, 60
NICENESS = 3  # With much more it would starve beside a training, while it holds the lock for publishing.


class Corrections:
    """Stores corrections and removals in the served models' projects, and serves them at once."""

    def __init__(self, models: Models) -> None:
        self._models, self._published = models, dict[str, Hashable]()

    def add_to(self, routes: Routes) -> None:
        routes.add_form("POST", "/corrections", self._post, PLAIN)

    async def store(
        self, name: str, corrections: Sequence[Correction] = (), removals: Sequence[tuple[str, str]] = ()
    ) -> list[str]:
        """Returns why each correction is held, or "". By then the next request gets the others."""
        if not (source := self._models.source(name)) or not (project := source.project):
            raise ApiError(f"No model called {name} is served.", 404)

        def store_and_serve() -> list[str]:
            held = project.store(corrections, removals)
            source.follow_project()
            return held

        try:
            return await asyncio.to_thread(store_and_serve)
        except InputError as error:
            raise ApiError(str(error), 507 if isinstance(error.__cause__, OSError) else 400) from None

    async def _post(self, request: web.Request, fields: Fields) -> dict[str, Any]:
        # A browser sends another site's form without asking, but not its JSON.
        if request.content_type != "application/json":
            raise ApiError("Send the correction as JSON, with `Content-Type: application/json`.", 415)
        if unknown := fields.keys() - {*Correction._fields, "model", PLAIN.key_field}:
            raise ApiError(f"{min(unknown)[:50]} is no field. Give {', '.join(Correction._fields)} and model.")
        names = list(self._models.allowed())
        if not isinstance(name := fields.get("model") or (names[0] if len(names) == 1 else None), str):
            raise ApiError(f"Say which model it is for: model is one of {', '.join(names)}.")
        given = Correction(*("" if fields.get(key) is None else fields[key] for key in Correction._fields))
        (held,) = await self.store(name, [given])
        return {"model": name, "status": "held" if held else "served", "reason": held}

    async def publish_for_ever(self) -> None:
        """One version is made at a time, by a process of its own that gives way to the requests."""
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            outcomes = []
            for name, source in self._models.sources.items():
                if not (project := source.project) or not source.lacks_corrections():
                    continue
                # A version that is published may take a while to load.
                if (stamp := (project.stamp(), max(source.loaded))) != self._published.get(name):
                    outcomes.append(await _publish(name, project.publishing_command()))
                    self._published[name] = stamp if outcomes[-1] else None
            if outcomes:
                await asyncio.sleep(REST_SECONDS if any(outcomes) else REST_AFTER_A_FAILURE)


async def _publish(name: str, command: list[str]) -> bool:
    pipes: dict[str, Any] = {"stdin": asyncio.subprocess.DEVNULL, "stdout": asyncio.subprocess.DEVNULL}
    try:
        child = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.PIPE, **pipes)
        try:
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, child.pid, os.getpriority(os.PRIO_PROCESS, 0) + NICENESS)
            said = (await child.communicate())[1].decode(errors="replace")
        except asyncio.CancelledError:  # The server stops. The next one, or the next run, publishes them.
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()
            raise
        if not child.returncode:
            return True
        cause = said.strip().rpartition("\n")[2] or f"It ended with status {child.returncode}."
    except OSError as error:
        cause = str(error)
    log.warning("Warning: %s has its corrections, but publishing them failed. %s", name, printable_lines(cause))
    return False
