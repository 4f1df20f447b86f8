"""A configuration's locales, one after the other."""

import gc
from collections.abc import Iterable, Iterator

from components.corpus.locale_files.base import LocaleFile
from components.dataset.synced.lock import Lock
from components.dataset.synced.repository import Repository
from components.settings import Job


def repositories(jobs: Iterable[Job], known: Lock) -> Iterator[Repository]:
    """Reads each locale only when its turn comes, since several may share a file."""
    sources = dict[str, LocaleFile]()
    for job in jobs:
        gc.disable()  # Half a million entries make no garbage, and searching them for some takes a third of the time.
        try:
            repository = Repository(job, known, sources)
        finally:
            gc.enable()
        yield repository
