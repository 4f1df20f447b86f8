"""Writes a locale's files, its history and the lock, in such an order that a kill leaves them in agreement.

While the files are replaced, the lock has both the old and the new line of each entry, and the one that fits counts.
"""

import datetime
import glob
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import filelock

from components.dataset.synced import lock
from components.dataset.synced.lock import Line, Lock, content_of
from components.dataset.synced.repository import COPY, Repository, is_blank
from components.dataset.synced.standing import Survey
from components.settings import Job
from components.workspace.own_places import cache_folder, sync_folders
from model.errors import InputError
from serving.files import make_private_folder, printable, replacing


class Update(NamedTuple):
    survey: Survey
    lines: dict[str, Line]
    content: bytes | None = None  # None if the file stays as it is.


@contextmanager
def alone_in(job: Job) -> Iterator[None]:
    make_private_folder(folder := cache_folder(os.path.realpath(job.sync.folder)))
    try:
        held = filelock.FileLock(folder / "lock").acquire(0)
    except filelock.Timeout:
        raise InputError(f"Another sync is at work in {printable(job.sync.folder)}. Wait for it.") from None
    with held:
        yield


def write(path: Path, content: bytes) -> bool:
    """Returns whether the file differed. It keeps its mode, and a link stays a link."""
    path = Path(os.path.realpath(path))
    for partial in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):  # What a kill has left.
        partial.unlink()
    if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
        return False
    with replacing(path) as file:
        file.write(content)
        with suppress(FileNotFoundError):
            shutil.copymode(path, file.name)
    return True


def write_lock(job: Job, known: Lock) -> bool:
    """A checkout may have given it Windows's line ends, and they stay."""
    path, content = Path(job.sync.folder, lock.NAME), known.content()
    with suppress(FileNotFoundError), path.open("rb") as file:
        content = content.replace(b"\n", b"\r\n") if file.readline(200).endswith(b"\r\n") else content
    return write(path, content)


def commit(repository: Repository, updates: list[Update], retired: list[Line]) -> tuple[list[str], list[str]]:
    """Returns the files that it wrote, and why it left others. The caller writes the lock's last state."""
    job, known, locale = repository.job, repository.lock, repository.locale
    written, faults, changed = list[str](), list[str](), [update for update in updates if update.content is not None]
    kept = {line[:6] for line in repository.history} if retired else ()  # A merge may bring a line back.
    if retired := [line for line in retired if line[:6] not in kept or "draft" in line.notes]:
        history = content_of(dict.fromkeys(map(Line.encoded, retired)))
        digest = hashlib.sha256(history).hexdigest()[:8]
        if not any((repository.folder / lock.HISTORY).glob(f"*.{locale}.{digest}.jsonl")):
            name = f"{lock.HISTORY}/{datetime.datetime.now(datetime.UTC):%Y-%m-%dT%H%M%S%f}.{locale}.{digest}.jsonl"
            written += [name] * write(repository.folder / name, history)
    for survey, lines, content in updates:
        both = () if content is None else survey.all_lines().values()
        if both or lines != survey.recorded_by_key or len(lines) != len(known.sections.get((survey.name, locale), ())):
            known.put(survey.name, locale, [*lines.values(), *both])
    if changed:
        _remember(repository)
        write_lock(job, known)
    for survey, lines, content in changed:
        assert content is not None
        path, before = repository.folder / survey.name, survey.target.document.content if survey.target else None
        now = path.read_bytes() if path.exists() else None
        try:
            if now != before and (before or not is_blank(now or b"")):
                raise InputError(f"{printable(survey.name)} has changed during the sync, so it is left. Sync again.")
            written += [survey.name] * write(path, content)
        except (InputError, OSError) as error:
            faults.append(str(error))
            lines = survey.all_lines()
        known.put(survey.name, locale, lines.values())
    _remember(repository)
    return written, faults


def _remember(repository: Repository) -> None:
    """Copies the locale's lines for the day that the lock is lost. Old drafts stay, since a branch may have them."""
    known, locale, folder = repository.lock, repository.locale, sync_folders(repository.job)[0]
    lines = [line for file in known.files_of(locale) for line in known.sections[file, locale]]
    path, content = folder / COPY, content_of(lines)
    if path.is_file() and path.read_bytes().startswith(content):
        return
    current = set(lines)
    earlier = [line for section in repository.copy.sections.values() for line in section if b'","draft","' in line]
    if earlier := [line for line in earlier if line not in current]:
        texts = {(line.file, line.key, line.target) for line in known.lines_in(locale)}
        drafts = Lock(content=b"\n".join(earlier)).lines_in(locale)
        content += b"".join(
            line.encoded() + b"\n" for line in drafts if (line.file, line.key, line.target) not in texts
        )
    make_private_folder(folder)
    write(path, content)
