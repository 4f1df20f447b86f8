"""DeepL's routes for glossaries. Both versions show the same ones, and v2 only those with a single dictionary."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from aiohttp import web

from serving.server.bodies import Fields, text_in, texts_in
from serving.server.deepl.dictionaries import Dictionaries, Direction, as_tsv, dictionaries_in, direction_in
from serving.server.deepl.glossary_store import MAX_GLOSSARY_BYTES, GlossaryStore, Heading
from serving.server.deepl.protocol import PROTOCOL
from serving.server.errors import ApiError
from serving.server.pairs import Pair
from serving.server.request_terms import NO_GLOSSARIES, RequestTerms
from serving.server.routes import Routes
from serving.server.service import in_a_thread

MAX_NAME_BYTES = 1_024
MAX_IN_A_REQUEST = 5
_WITH_ENTRIES = replace(PROTOCOL, max_body_bytes=MAX_GLOSSARY_BYTES)

type _Handler = Callable[[str, Fields], Any]  # Is given the glossary's id, and runs in a thread.


class GlossaryRoutes:
    def __init__(self, store: GlossaryStore) -> None:
        self._store = store
        self._managing, self._looking_up = ThreadPoolExecutor(2), ThreadPoolExecutor(4)  # Uploads hold up no text.

    def add_to(self, routes: Routes) -> None:
        table: list[tuple[str, str, _Handler]] = [
            ("GET", "/v2/glossaries", self._list_v2),
            ("POST", "/v2/glossaries", self._create_v2),
            ("GET", "/v2/glossaries/{id}", lambda glossary_id, _: _as_v2(self._store.heading(glossary_id))),
            ("DELETE", "/v2/glossaries/{id}", self._delete),
            ("GET", "/v2/glossaries/{id}/entries", self._entries_v2),
            ("GET", "/v3/glossaries", lambda *_: {"glossaries": list(map(_as_v3, self._store.headings()))}),
            ("POST", "/v3/glossaries", self._create_v3),
            ("GET", "/v3/glossaries/{id}", lambda glossary_id, _: _as_v3(self._store.heading(glossary_id))),
            ("PATCH", "/v3/glossaries/{id}", self._amend),
            ("DELETE", "/v3/glossaries/{id}", self._delete),
            ("GET", "/v3/glossaries/{id}/entries", self._entries_v3),
            ("PUT", "/v3/glossaries/{id}/dictionaries", self._replace_dictionary),
            ("DELETE", "/v3/glossaries/{id}/dictionaries", self._delete_dictionary),
        ]
        for method, path, handler in table:
            protocol = PROTOCOL if method in ("GET", "DELETE") else _WITH_ENTRIES
            routes.add_form(method, path, partial(self._answer, handler), protocol)

    async def terms_for(self, fields: Fields, pair: Pair) -> RequestTerms:
        """Returns the terms of the glossaries that a request for a translation names."""
        one, several = text_in(fields, "glossary_id"), texts_in(fields.get("glossary_ids") or [], "glossary_ids")
        if not (ids := [one] if one else re.findall(r"[^,\s]+", ",".join(several))):
            return NO_GLOSSARIES
        if (one and several) or len(ids) > MAX_IN_A_REQUEST:
            raise ApiError(f"Give either 'glossary_id', or up to {MAX_IN_A_REQUEST} 'glossary_ids'.")
        if not fields.get("source_lang"):
            raise ApiError("Use of a glossary requires the 'source_lang' parameter to be specified.")
        glossaries = (self._store.terms(glossary_id, pair.languages) for glossary_id in ids)
        return RequestTerms(await in_a_thread(self._looking_up, tuple, glossaries))

    async def _answer(self, handler: _Handler, request: web.Request, fields: Fields) -> Any:
        return await in_a_thread(self._managing, handler, request.match_info.get("id", ""), fields)

    def _list_v2(self, _: str, fields: Fields) -> dict[str, Any]:
        return {"glossaries": [_as_v2(heading) for heading in self._store.headings() if len(heading.counts) == 1]}

    def _create_v2(self, _: str, fields: Fields) -> web.Response:
        return web.json_response(_as_v2(self._store.create(_name(fields), dictionaries_in([fields]))), status=201)

    def _create_v3(self, _: str, fields: Fields) -> web.Response:
        heading = self._store.create(_name(fields), dictionaries_in(fields.get("dictionaries")))
        return web.json_response(_as_v3(heading), status=201)

    def _entries_v2(self, glossary_id: str, fields: Fields) -> web.Response:
        heading, dictionaries = self._store.read(glossary_id)
        text, headers = as_tsv(dictionaries[_only_dictionary(heading)[0]]), {"X-Content-Type-Options": "nosniff"}
        return web.Response(text=text, content_type="text/tab-separated-values", headers=headers)

    def _entries_v3(self, glossary_id: str, fields: Fields) -> dict[str, Any]:
        dictionaries = self._store.read(glossary_id)[1]
        direction = _direction_among(dictionaries, fields)
        entries = as_tsv(dictionaries[direction])
        return {"dictionaries": [{**direction._asdict(), "entries": entries, "entries_format": "tsv"}]}

    def _amend(self, glossary_id: str, fields: Fields) -> dict[str, Any]:
        """New entries are laid over those that a dictionary has."""
        name = "" if fields.get("name") is None else _name(fields)
        given = dictionaries_in(fields["dictionaries"]) if fields.get("dictionaries") else {}

        def merge(dictionaries: Dictionaries) -> None:
            for direction, entries in given.items():
                dictionaries.setdefault(direction, {}).update(entries)

        return _as_v3(self._store.change(glossary_id, merge, name))

    def _replace_dictionary(self, glossary_id: str, fields: Fields) -> dict[str, Any]:
        ((direction, entries),) = (given := dictionaries_in([fields])).items()
        self._store.change(glossary_id, lambda dictionaries: dictionaries.update(given))
        return _summary(direction, len(entries))

    def _delete_dictionary(self, glossary_id: str, fields: Fields) -> web.Response:
        self._store.change(glossary_id, lambda dictionaries: dictionaries.pop(_direction_among(dictionaries, fields)))
        return web.Response(status=204)

    def _delete(self, glossary_id: str, fields: Fields) -> web.Response:
        self._store.delete(glossary_id)
        return web.Response(status=204)


def _name(fields: Fields) -> str:
    if not (name := text_in(fields, "name")).strip() or len(name.encode()) > MAX_NAME_BYTES:
        raise ApiError(f"Parameter 'name' must be a text of 1 to {MAX_NAME_BYTES:,} bytes.")
    return name


def _direction_among(dictionaries: Dictionaries, fields: Fields) -> Direction:
    if (direction := direction_in(fields)) not in dictionaries:
        raise ApiError(f"The glossary has no dictionary for {direction}.", 404)
    return direction


def _only_dictionary(heading: Heading) -> tuple[Direction, int]:
    if len(heading.counts) != 1:
        raise ApiError(f"The glossary has {len(heading.counts)} dictionaries, so ask for it under /v3.")
    return heading.counts[0]


def _summary(direction: Direction, count: int) -> dict[str, Any]:
    return {**direction._asdict(), "entry_count": count}


def _named(heading: Heading) -> dict[str, Any]:
    return {"glossary_id": heading.glossary_id, "name": heading.name, "creation_time": heading.creation_time}


def _as_v2(heading: Heading) -> dict[str, Any]:
    return {**_named(heading), "ready": True, **_summary(*_only_dictionary(heading))}


def _as_v3(heading: Heading) -> dict[str, Any]:
    return {**_named(heading), "dictionaries": [_summary(*counted) for counted in heading.counts]}
