"""Keeps drafts and stale translations out of a corpus, which cannot tell them from people's texts."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from components.corpus.readers import Corpus, tidied
from components.dataset.synced import lock
from components.dataset.synced.lock import Line, Lock
from components.dataset.synced.repository import Repository
from components.settings import Job
from model.errors import InputError
from serving.language_tags import distance


@dataclass
class _File:
    """The texts that a lock has for one target file."""

    approved: set[tuple[str, str]] = field(default_factory=set)
    others: set[tuple[str, str]] = field(default_factory=set)


class Drafts:
    """Goes by the project's own locale files, and by any lock in a folder above a corpus."""

    def __init__(self, job: Job, own: Repository | None = None) -> None:
        self._languages, self._files, self._folders = job.languages, dict[Path, _File](), set[Path]()
        self._unread = own  # Many projects have no corpus.

    def _add(self, folder: Path, lines: list[Line]) -> None:
        self._folders.add(folder)
        files = {
            name: self._files.setdefault(Path(os.path.realpath(folder / name)), _File())
            for name in {line.file for line in lines}
        }
        for line in lines:
            pairs = files[line.file].approved if line.state in lock.LEARNT else files[line.file].others
            pairs.add((_plain(line.source), _plain(line.target)))

    def left_out_of(self, corpus: Corpus) -> Corpus:
        if own := self._unread:
            self._unread = None
            self._add(Path(os.path.realpath(own.folder)), own.lines())
        paths = [Path(os.path.realpath(path)) for path in corpus.paths if "://" not in path]
        for folder in {folder for path in paths for folder in path.parents} - self._folders:
            found = Lock.read(folder / lock.NAME) if os.access(folder / lock.NAME, os.R_OK) else Lock()
            locales = {
                own
                for _, own in found.sections
                if any(distance(own, tag) is not None for tag in vars(self._languages).values())
            }
            self._add(folder, [line for locale in locales for line in found.lines_in(locale)])
        locked = [self._files[path] for path in paths if path in self._files]
        is_a_copy = not locked and self._files and len(corpus.streams) == 2 and corpus.is_a_programs
        if not locked and not is_a_copy:
            return corpus
        files = locked or list(self._files.values())
        approved = {pair for file in files for pair in file.approved}
        others = {pair for file in files for pair in file.others} - approved
        sources, targets = ({pair[side] for pair in approved | others} for side in (0, 1))

        def is_withheld(source: str, target: str) -> bool:
            """In the file itself, a source that the lock lacks may have changed since its translation."""
            if source in targets and target in sources and source not in sources:  # It is read the other way round.
                source, target = target, source
            is_new = target in targets or source not in sources
            return (source, target) in others or bool(locked and (source, target) not in approved and is_new)

        try:
            pairs = ((n, _plain(row.source), _plain(row.target)) for n, row in enumerate(corpus.rows()) if row.target)
            return replace(corpus, withheld=tuple(n for n, source, target in pairs if is_withheld(source, target)))
        except InputError:  # Its reading reports the fault, unless the file is for another target.
            return corpus


def _plain(text: str) -> str:
    return " ".join(tidied(text).split())
