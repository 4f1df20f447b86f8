"""Keeps each key's glossaries in a folder of its own. Nothing here may be called on the event loop."""

import functools
import hashlib
import json
import logging
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import IO, NamedTuple

from serving.files import Place, children, make_private_folder, write_bytes
from serving.server import pairs
from serving.server.deepl.dictionaries import Dictionaries, Direction, check_count, check_size
from serving.server.deepl.protocol import QUOTA_EXCEEDED
from serving.server.errors import ApiError
from serving.server.keys import current_access
from serving.server.request_terms import SentGlossary
from serving.server.storing import changing
from serving.settings import Languages, primary_language

log = logging.getLogger("transloom")

MAX_GLOSSARIES = 1_000  # Of a key. Weblate counts on DeepL's number.
MAX_GLOSSARY_BYTES = 10 * 2**20
MAX_BYTES_OF_A_KEY = 100 * 2**20
_READY_AT_ONCE = 32
_ID = re.compile(r"[0-9a-f-]{36}")


class Heading(NamedTuple):
    """The first line of a glossary's file, which is all that a list needs. The second line has the terms."""

    glossary_id: str
    name: str
    creation_time: str
    counts: list[tuple[Direction, int]]
    size: int
    digest: str


class GlossaryStore:
    """The files are read for each request, so several servers can share a folder."""

    def __init__(self, folder: Place | None) -> None:
        self._folder, self._ready = folder, functools.lru_cache(_READY_AT_ONCE)(self._loaded)

    def headings(self) -> list[Heading]:
        """Returns those of the current key, the oldest first. A damaged file does not hide the others."""
        found = []
        with _reading_the_store():
            paths = children(self._own_folder()) if self._folder else []
        for path in paths:
            with suppress(_UnreadableError):
                found.append(self.heading(path.stem))
        return sorted(found, key=lambda heading: heading.creation_time)

    def heading(self, glossary_id: str) -> Heading:
        with self._opened(glossary_id) as file:
            return _heading_in(file)

    def read(self, glossary_id: str) -> tuple[Heading, Dictionaries]:
        with self._opened(glossary_id) as file:
            heading = _heading_in(file)
            return heading, dict(zip(dict(heading.counts), json.loads(file.read()), strict=True))

    def terms(self, glossary_id: str, languages: Languages) -> SentGlossary:
        """Returns the glossary's dictionary for a model's languages."""
        heading, wanted = self.heading(glossary_id), (languages.source, languages.target)
        for direction, _ in heading.counts:
            if None not in map(pairs.gap, direction, map(primary_language, wanted)):
                return self._ready(glossary_id, heading.digest, direction, languages)
        raise ApiError(f"The glossary {glossary_id} has no dictionary for {' to '.join(wanted)}.")

    def create(self, name: str, dictionaries: Dictionaries) -> Heading:
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        with self._changing(glossary_id := str(uuid.uuid4())):
            return self._write(glossary_id, name, now, dictionaries)

    def change(self, glossary_id: str, edit: Callable[[Dictionaries], object], name: str = "") -> Heading:
        """edit: changes the dictionaries in place."""
        with self._changing(glossary_id):
            heading, dictionaries = self.read(glossary_id)
            edit(dictionaries)
            return self._write(glossary_id, name or heading.name, heading.creation_time, dictionaries)

    def delete(self, glossary_id: str) -> None:
        with self._changing(glossary_id):
            if not (path := self._path(glossary_id)).exists():
                raise _not_found()
            path.unlink()

    def _loaded(self, glossary_id: str, digest: str, direction: Direction, languages: Languages) -> SentGlossary:
        """The digest is only for the cache."""
        return SentGlossary(self.read(glossary_id)[1].get(direction, {}), languages)

    def _write(self, glossary_id: str, name: str, creation_time: str, dictionaries: Dictionaries) -> Heading:
        check_count(len(dictionaries))
        for direction, entries in dictionaries.items():
            check_size(direction, entries)
        if len(terms := json.dumps(list(dictionaries.values()), ensure_ascii=False).encode()) > MAX_GLOSSARY_BYTES:
            raise ApiError(f"The glossary is over the limit of {MAX_GLOSSARY_BYTES // 2**20} MiB.", 413)
        others = [heading.size for heading in self.headings() if heading.glossary_id != glossary_id]
        if len(others) >= MAX_GLOSSARIES or sum(others) + len(terms) > MAX_BYTES_OF_A_KEY:
            limits = f"{MAX_GLOSSARIES:,} glossaries, with {MAX_BYTES_OF_A_KEY // 2**20} MiB in all"
            raise ApiError(f"Too many glossaries. A key may have {limits}. Delete some.", QUOTA_EXCEEDED)
        counts = [(direction, len(entries)) for direction, entries in dictionaries.items()]
        heading = Heading(glossary_id, name, creation_time, counts, len(terms), hashlib.sha256(terms).hexdigest())
        write_bytes(self._path(glossary_id), json.dumps(heading._asdict()).encode() + b"\n" + terms + b"\n")
        return heading

    @contextmanager
    def _changing(self, glossary_id: str) -> Iterator[None]:
        if not self._folder:
            raise ApiError("This server has no folder for glossaries.", 501)
        with suppress(OSError):  # `changing` meets the same fault, and reports it.
            make_private_folder(self._folder)
        with changing(self._path(glossary_id), "The glossary"):
            yield

    @contextmanager
    def _opened(self, glossary_id: str) -> Iterator[IO[bytes]]:
        path = self._path(glossary_id)
        with _reading_the_store():
            try:
                with path.open("rb") as file:
                    yield file
            except FileNotFoundError:
                raise _not_found() from None
            except (ValueError, TypeError):
                log.warning("Warning: %s is damaged. Restore it from a backup, or delete it.", path)
                raise _UnreadableError("The glossary's file is damaged. Delete it, and create it again.", 500) from None

    def _path(self, glossary_id: str) -> Place:
        if not self._folder or not _ID.fullmatch(glossary_id):
            raise _not_found()
        return self._own_folder() / f"{glossary_id}.jsonl"

    def _own_folder(self) -> Place:
        assert self._folder
        return self._folder / _folder_name(current_access.get().holder)


class _UnreadableError(ApiError):
    """One glossary is missing or damaged."""


def _not_found() -> ApiError:
    return _UnreadableError("Glossary not found.", 404)


@contextmanager
def _reading_the_store() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or type(error).__name__
        raise ApiError(f"The glossaries cannot be read: {cause}. Start the server with --glossaries.", 500) from None


def _heading_in(file: IO[bytes]) -> Heading:
    heading = Heading(**json.loads(file.readline()))
    return heading._replace(counts=[(Direction(*direction), count) for direction, count in heading.counts])


@functools.cache
def _folder_name(holder: bytes) -> str:
    """The hash is slow, so that a folder's name does not help to guess a weak key."""
    return hashlib.scrypt(holder, salt=b"transloom", n=2**14, r=8, p=1, dklen=16).hex() if holder else "no-key"
