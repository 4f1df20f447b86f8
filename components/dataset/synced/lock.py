"""The lock's format: a sorted line of JSON for each entry and locale. The history's files have the same lines."""

import bisect
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import orjson

from model.errors import InputError
from serving.files import printable
from serving.segments import Sense

NAME, HISTORY, FORMAT = "transloom.lock", ".transloom-history", 1
HEADER = b"# transloom lock, format %d: file, locale, key, state, source, translation, notes." % FORMAT

# Where two lines fit one text, the earlier state counts.
STATES = ("edited", "approved", "adapted", "unconfirmed", "working", "memory", "draft", "copied", "guess", "open")
EDITED, APPROVED, ADAPTED, UNCONFIRMED, WORKING, MEMORY, DRAFT, COPIED, GUESS, OPEN = STATES
LEARNT = frozenset({EDITED, APPROVED})
WAITING = frozenset({UNCONFIRMED, WORKING, DRAFT})  # For a person's approval.
PEOPLES = frozenset({*LEARNT, ADAPTED, UNCONFIRMED, WORKING})

_KNOWN = frozenset(STATES)
_NOTES = {"sense": list, "was": list, "raw": str, "origin": str, "draft": str, "reviewed": str, "match": int}
_FORMAT = re.compile(rb"# transloom lock, format (\d{1,9})")
_CONFLICT = re.compile(rb"[<=>|]{7}")


class Line(NamedTuple):
    """An entry of a target file. `source` is the text that `target` translates, which may have changed since.

    notes: `sense` and `raw` as in the file. `was`: the person's pair that a draft has replaced. `origin` and `match`:
    how a draft was made. `draft` and `reviewed`: what a person was given, and the day on which they had dealt with it.
    """

    file: str
    locale: str
    key: str
    state: str
    source: str
    target: str
    notes: Mapping[str, Any] = MappingProxyType({})

    @property
    def sense(self) -> Sense:
        return Sense(*self.notes["sense"]) if "sense" in self.notes else usual_sense(self.key, self.source)

    def noting(self, **notes: Any) -> "Line":
        """An empty value removes its note."""
        return self._replace(notes={name: value for name, value in {**self.notes, **notes}.items() if value})

    def encoded(self) -> bytes:
        try:
            return orjson.dumps((*self[:6], self.notes) if self.notes else self[:6], option=orjson.OPT_SORT_KEYS)
        except TypeError:
            where = printable(f"{self.file}: {self.key}")
            raise InputError(f"{where} has half a character, or a name that is not UTF-8. Mend it.") from None


def usual_sense(key: str, source: str) -> Sense:
    """Most lines need no note of their sense."""
    return Sense() if key == source or key.startswith("#") else Sense(key)


def _parsed(text: bytes) -> Line | None:
    try:
        fields = orjson.loads(text)
        line = Line(*fields)
        "".join(fields[:6])  # Raises unless all are text.
        notes = line.notes.items()
        if notes and not all(type(value) is _NOTES.get(name, type(value)) for name, value in notes):
            return None
        if notes and any(list(map(type, line.notes.get(name, "ab"))) != [str, str] for name in ("sense", "was")):
            return None
    except (ValueError, TypeError, AttributeError, KeyError):
        return None
    return line if line.state in _KNOWN else None


class Lock:
    """The lines of a lock, by target file and locale. After a merge or a kill, a key may have several."""

    def __init__(self, name: str = NAME, content: bytes = b"") -> None:
        self.sections, self.unreadable, self.has_conflicts = dict[tuple[str, str], list[bytes]](), 0, False
        lines, start = sorted(content.removeprefix(b"\xef\xbb\xbf").splitlines()), 0
        while start < len(lines):
            if line := _parsed(text := lines[start]):
                prefix = orjson.dumps(line[:2])[:-1] + b","
                end = bisect.bisect(lines, prefix + b"\xff", start) if text.startswith(prefix) else start + 1
                self.sections.setdefault(line[:2], []).extend(lines[start:end])
                start = end
                continue
            if (stated := _FORMAT.match(text)) and int(stated[1]) > FORMAT:
                raise InputError(f"{name} has format {int(stated[1])}, and this transloom reads {FORMAT}. Upgrade it.")
            self.has_conflicts |= bool(_CONFLICT.match(text))
            self.unreadable += bool(text.strip() and not stated and not _CONFLICT.match(text))
            start += 1

    @classmethod
    def read(cls, *paths: Path) -> "Lock":
        found = [path for path in paths if path.is_file()]
        return cls(printable(found[0]), b"\n".join(map(Path.read_bytes, found))) if found else cls()

    def files_of(self, locale: str) -> list[str]:
        return [file for file, own in self.sections if own == locale]

    def lines_of(self, file: str, locale: str) -> list[Line]:
        lines = list(filter(None, map(_parsed, section := self.sections.get((file, locale), []))))
        self.unreadable += len(section) - len(lines)
        return lines

    def lines_in(self, locale: str) -> list[Line]:
        return [line for file in self.files_of(locale) for line in self.lines_of(file, locale)]

    def put(self, file: str, locale: str, lines: Iterable[Line]) -> None:
        self.sections[file, locale] = sorted(dict.fromkeys(map(Line.encoded, lines)))

    def content(self) -> bytes:
        return content_of(line for section in self.sections.values() for line in section)


def content_of(lines: Iterable[bytes]) -> bytes:
    return b"\n".join([HEADER, *sorted(lines), b""])


def by_key(lines: Iterable[Line]) -> dict[str, list[Line]]:
    found = defaultdict[str, list[Line]](list)
    for line in lines:
        found[line.key].append(line)
    return dict(found)
