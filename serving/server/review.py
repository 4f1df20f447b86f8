"""The reviewer's page, and the routes through which it lists pairs and decides on them."""

import asyncio
import itertools
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol

from aiohttp import web

from model.errors import InputError
from serving.corrections import Correction
from serving.files import Place
from serving.pages.render import render
from serving.segments import PLURAL_FORMS
from serving.server.bodies import Fields, texts_in
from serving.server.corrections import Corrections
from serving.server.errors import ApiError
from serving.server.origins import is_from_another_page
from serving.server.pairs import name_of
from serving.server.routes import PLAIN, Routes
from serving.server.service import Service
from serving.server.suggestions import Fault, Suggestions
from serving.settings import MAX_TEXT_BYTES, Languages

LISTS = ("suggestions", "held", "drafts", "conflicts", "terms", "memory")
PAGE_SIZE, MAX_QUERY_CHARACTERS = 20, 500
MOST_TRANSLATIONS = 20  # That are shown of one source.
_DECIDED = "Someone has already decided on this pair, so nothing was changed."


class Entry(NamedTuple):
    """A pair of the memory."""

    pair: Correction
    times: int  # How often the corpus has it.
    is_correction: bool = False


class Held(NamedTuple):
    """Where a pair that waits for a decision stands, and what there is to know of it."""

    place: str
    reason: str


class Breaching(NamedTuple):
    """The entries of the memory that break the glossary, as far as they have been checked."""

    pairs: Mapping[Correction, Held]
    unchecked: int


class Memory(Protocol):
    """A model's entries with every decision so far, whether or not a version has it yet."""

    def search(self, query: str, page: slice) -> tuple[int, list[Entry]]:
        """Returns how many entries have the query in their source, target or context, and one page of them."""

    def conflicts(self, page: slice) -> tuple[int, list[Correction]]:
        """Returns how many senses have several translations, and a pair of each on the page."""

    def translations(self, pairs: Sequence[Correction]) -> list[list[Entry]]:
        """Returns the entries for the source and sense of each pair, the most frequent first."""


class Reviewed(Protocol):
    """One model's project, which only the layers above can read."""

    languages: Languages
    suggestions: Place

    def memory(self) -> Memory: ...

    def held(self) -> Mapping[Correction, Held]: ...

    def drafts(self) -> Mapping[Correction, Held]:
        """Returns the untouched drafts of the synced files."""

    def breaching(self) -> Breaching:
        """Checks some more entries, if any are left, and returns those that no one has kept."""

    def keep(self, pair: Correction) -> None:
        """Notes that this pair may break the glossary as it does."""


class Review:
    """The page itself needs no key, so it holds no data."""

    def __init__(
        self, service: Service, corrections: Corrections, projects: Mapping[str, Reviewed], fault_of: Fault
    ) -> None:
        self._service, self._corrections, self._projects, self._fault_of = service, corrections, projects, fault_of
        self._suggestions = Suggestions({name: project.suggestions for name, project in projects.items()})
        self._page = render("serving.pages", "review", connects=True, forms=PLURAL_FORMS, most=MAX_QUERY_CHARACTERS)
        self._thread = ThreadPoolExecutor(1)  # However many search, the other cores are left to translating.
        self._deciding = asyncio.Lock()  # Or two reviewers could both decide on one pair.

    def add_to(self, routes: Routes) -> None:
        routes.add_open("/review", self._show)
        routes.add_form("GET", "/review/models", self._models, PLAIN)
        routes.add_form("POST", "/review/list", self._list, PLAIN)
        routes.add_form("POST", "/review/decisions", self._decide, PLAIN)

    async def _show(self, request: web.Request) -> web.Response:
        return web.Response(text=self._page, content_type="text/html", headers={"X-Frame-Options": "DENY"})

    async def _models(self, request: web.Request, fields: Fields) -> list[dict[str, Any]]:
        def sides(languages: Languages) -> dict[str, Any]:
            return {side: {"tag": tag, "name": name_of(tag)} for side, tag in vars(languages).items()}

        names = [name for name in self._service.models.allowed() if name in self._projects]
        return [{"name": name, **sides(self._projects[name].languages)} for name in names]

    async def _list(self, request: web.Request, fields: Fields) -> dict[str, Any]:
        name, listed = self._addressed(request, fields)
        query, start = _text(fields, "query").strip(), fields.get("start", 0)
        if type(start) is not int or not 0 <= start < 2**31 or len(query) > MAX_QUERY_CHARACTERS:
            raise ApiError(f"Give `start` as a number from 0, and a `query` of up to {MAX_QUERY_CHARACTERS} letters.")
        return await self._aside(self._page_of, name, listed, query, start)

    async def _decide(self, request: web.Request, fields: Fields) -> dict[str, Any]:
        """Approves the text `approved` for a listed pair's source and sense or, if that is null, refuses the pair."""
        name, listed = self._addressed(request, fields)
        pair = Correction(*(_text(fields, field) for field in Correction._fields))
        if "approved" not in fields:
            raise ApiError("Give `approved` as the right translation, or as null to refuse the pair.")
        approved = [] if fields["approved"] is None else [pair._replace(target=_text(fields, "approved"))]
        if listed == "drafts" and not approved:
            raise ApiError("A draft stays in its file until it has a better text. Approve it, or edit it.")
        if listed == "terms" and not approved:
            raise ApiError("Keep this translation, or correct it. The list `memory` can remove it.")
        if listed == "terms" and approved == [pair]:  # It is approved already, and a correction would overrule others.
            return await self._keep(name, pair)
        if any(len(text.encode()) > MAX_TEXT_BYTES for correction in approved for text in correction):
            raise ApiError(f"A correction's texts may have up to {MAX_TEXT_BYTES:,} bytes each.")
        if approved and (fault := await self._aside(self._fault_of, *approved)):
            raise ApiError(fault)
        # A refused suggestion is no removal, or to suggest an entry could cost the memory that entry.
        removes = approved != [pair] if listed == "held" else listed != "suggestions" and not approved
        async with self._deciding:
            if (removes or listed in ("suggestions", "held", "drafts", "terms")) and not await self._aside(
                self._has, name, listed, pair
            ):
                raise ApiError(_DECIDED, 409)
            if approved or removes:
                reasons = await self._corrections.store(name, approved, [(pair.source, pair.target)] * removes)
                if any(reasons):
                    raise ApiError(reasons[0])
            if listed == "suggestions":
                await self._aside(self._suggestions.discard, name, pair)
        return {"success": True}

    async def _keep(self, name: str, pair: Correction) -> dict[str, Any]:
        async with self._deciding:
            if not await self._aside(self._has, name, "terms", pair):
                raise ApiError(_DECIDED, 409)
            await self._aside(self._projects[name].keep, pair)
        return {"success": True}

    def _addressed(self, request: web.Request, fields: Fields) -> tuple[str, str]:
        """Returns the model and the list that a request is about, if it may be answered."""
        # A server may let any site translate. That is no leave to read or change its whole memory.
        # Behind a proxy even its own page may look foreign, so that counts only if nothing vouches for it.
        is_vouched_for = "Authorization" in request.headers or request.headers.get("Sec-Fetch-Site") == "same-origin"
        is_foreign = is_from_another_page(request) and not is_vouched_for
        if is_foreign or request.content_type != "application/json":
            raise ApiError("Only this server's own page, or a program that sends JSON, can review.", 403)
        name, listed = _text(fields, "model"), _text(fields, "list")
        if not self._service.models.source(name) or name not in self._projects:
            raise ApiError("This server has no such model to review. Load the page again.", 404)
        if listed not in LISTS:
            raise ApiError(f"Give `list` as one of {', '.join(LISTS)}.")
        return name, listed

    async def _aside[T](self, work: Callable[..., T], *arguments: Any) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
        except InputError as error:  # A file of the project is damaged.
            raise ApiError(str(error), 500) from None

    def _has(self, name: str, listed: str, pair: Correction) -> bool:
        if listed == "suggestions":
            return pair in self._suggestions.waiting(name)[0]
        if listed in ("held", "drafts"):
            return pair in (self._projects[name].held() if listed == "held" else self._projects[name].drafts())
        if listed == "terms" and pair not in (found := self._projects[name].breaching()).pairs and not found.unchecked:
            return False
        return any(entry.pair.target == pair.target for entry in self._projects[name].memory().translations([pair])[0])

    def _page_of(self, name: str, listed: str, query: str, start: int) -> dict[str, Any]:
        """Returns one page of a list, and the lengths of all. Past a list's end, that is its last page."""
        memory, held = self._projects[name].memory(), self._projects[name].held()
        drafts, breaching = self._projects[name].drafts(), self._projects[name].breaching()
        suggested, unreadable = self._suggestions.waiting(name)

        def items(page: slice) -> tuple[int, list[dict[str, Any]]]:
            if listed == "memory":
                total, entries = memory.search(query, page)
                return total, [entry.pair._asdict() | {"isCorrection": entry.is_correction} for entry in entries]
            if listed == "conflicts":
                total, pairs = memory.conflicts(page)
                return total, _with_translations(pairs, memory, lambda pair: {})
            if listed == "terms":
                shown = itertools.islice(breaching.pairs.items(), page.start, page.stop)
                return len(breaching.pairs), [pair._asdict() | about._asdict() for pair, about in shown]
            placed = held if listed == "held" else drafts
            waiting: Mapping[Correction, object] = suggested if listed == "suggestions" else placed
            pairs = list(itertools.islice(waiting, page.start, page.stop))
            about = (
                (lambda pair: placed[pair]._asdict()) if waiting is placed else lambda pair: {"times": suggested[pair]}
            )
            return len(waiting), _with_translations(pairs, memory, about)

        total, found = items(slice(start, start + PAGE_SIZE))
        if start and not found:
            start = max(total - 1, 0) // PAGE_SIZE * PAGE_SIZE
            total, found = items(slice(start, start + PAGE_SIZE))
        conflicts, entries = memory.conflicts(slice(0))[0], memory.search("", slice(0))[0]
        counts = len(suggested), len(held), len(drafts), conflicts, len(breaching.pairs), entries
        return {
            "items": found,
            "start": start,
            "total": total,
            "pageSize": PAGE_SIZE,
            "counts": dict(zip(LISTS, counts, strict=True)),
            "unchecked": breaching.unchecked,
            "unreadable": {"count": len(unreadable), "lines": unreadable[:5]},
        }


def _with_translations(
    pairs: list[Correction], memory: Memory, about: Callable[[Correction], dict]
) -> list[dict[str, Any]]:
    """Describes each pair with what the memory has for its sense, which approving it would overrule."""
    described = []
    for pair, entries in zip(pairs, memory.translations(pairs), strict=True):
        shown = [{"target": entry.pair.target, "times": entry.times} for entry in entries[:MOST_TRANSLATIONS]]
        described.append(pair._asdict() | about(pair) | {"translations": shown, "more": len(entries) - len(shown)})
    return described


def _text(fields: Fields, name: str) -> str:
    return texts_in([fields.get(name, "")], name)[0]
