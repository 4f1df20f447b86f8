"""This machine's note that a locale was up to date with these very bytes, so that they need not be parsed again.

It is no part of the lock, where two branches' digests would always conflict.
"""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from components.dataset.synced import lock
from components.dataset.synced.lock import Lock
from components.dataset.synced.patterns import file_pairs
from components.settings import Job
from components.workspace.own_places import stored_files, sync_folders
from pipeline.sync.committing import write
from serving.files import read_json_if_whole, to_json


@dataclass(frozen=True)
class Seal:
    digest: str
    waiting: int
    version: str | None  # What its drafts have been compared with.
    has_drafts: bool


def _path(job: Job) -> Path:
    return sync_folders(job)[0] / "seal.json"


def digest_of(job: Job, known: Lock, contents: Mapping[str, bytes] = {}) -> str:
    """contents: the files as a sync has read or written them. A person may have saved one since."""
    folder, locale, pairs = Path(job.sync.folder), job.languages.target, file_pairs(job)
    history = sorted(path.name for path in (folder / lock.HISTORY).glob("*"))
    digest = hashlib.sha256(ascii((lock.FORMAT, job.languages, job.sync, pairs, history)).encode())
    for name in (*(name for pair in pairs for name in pair[:2]), *map(str, stored_files(job) or ())):
        content = b""
        with suppress(OSError):
            content = contents[name] if name in contents else (folder / name).read_bytes()
        digest.update(b"%d " % len(content))
        digest.update(content)
    for file in sorted(known.files_of(locale)):
        digest.update(b"\n".join([*known.sections[file, locale], b""]))
    return digest.hexdigest()


def unbroken_seal(job: Job, known: Lock) -> Seal | None:
    seal = read_json_if_whole(_path(job), Seal)
    return seal if seal and seal.digest == digest_of(job, known) else None


def store_seal(job: Job, seal: Seal) -> None:
    write(_path(job), to_json(seal))
