"""Tells a tool's guess, such as msgmerge leaves, from a marked text that a person is working on."""

from collections import defaultdict
from collections.abc import Iterable

from components.corpus.locale_files.base import LocaleFile
from components.dataset.synced import lock
from components.dataset.synced.lock import Line


class Guesses:
    def __init__(self, file: LocaleFile, recorded: Iterable[Line]) -> None:
        self._file, self._sources = file, defaultdict[str, list[str]](list)
        self._translations = defaultdict[str, set[str]](set)
        live = [(key, file.sources[key], text) for key, text in file.texts.items() if text and key in file.sources]
        settled = [pair for key, *pair in live if file.marks.get(key) == "confirmed"]
        for source, text in (*settled, *file.obsolete.values()):
            self._sources[text].append(source)
        # A draft may have been edited before the tool took it, so its line does not tell what the tool found.
        earlier = (line[4:6] for line in recorded if line.state in (*lock.LEARNT, lock.MEMORY))
        for source, text in (*(pair for _, *pair in live), *file.obsolete.values(), *earlier):
            self._translations[source].add(text)

    def made_for(self, key: str, source: str, others: Iterable[Line]) -> str | None:
        """Returns the source that a marked text was made for, or None if it may be a person's.

        others: the lock's lines that have this text.
        """
        text = self._file.texts[key]
        if previous := self._file.previous.get(key):
            known = {found for one in previous if one != source for found in self._translations[one]}
            return previous[0] if text in known or not known else None
        origins = (*(line.source for line in others), *self._sources[text])
        return next((one for one in origins if one != source), "" if self._file.marks[key] == "guess" else None)
