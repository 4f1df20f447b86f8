"""The two files that `transloom correct` and the server write into a project: its corrections, and its removals."""

import json
import os
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from components.corpus.cleaning.placeholders import breaks_placeholders
from components.corpus.formats.markers import without_marker
from components.corpus.formats.reading import Row
from components.corpus.hashing import pair_hash
from components.corpus.readers import Pair, tidied
from components.workspace.folders import Workspace
from components.workspace.own_places import stored_files
from model.errors import InputError
from serving.corrections import Correction
from serving.files import printable, write_bytes
from serving.segments import MOST_CONTEXT_BYTES, PLURAL_FORMS
from serving.settings import MAX_TEXT_BYTES

MAX_FILE_BYTES = 50_000_000
HELD = "Its placeholders differ from its source's, so it is neither served nor trained on."
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")


class Lines(NamedTuple):
    """What one of the files holds."""

    content: bytes = b""  # Up to its last line break.
    by_number: dict[int, Correction] = {}  # noqa: RUF012
    faulty: tuple[int, ...] = ()  # The numbers of the lines that are neither blank nor a pair.
    hashes: np.ndarray = np.empty(0, "uint64")  # Of the pairs of `by_number`.


class LinesFile:
    """A JSON Lines file of pairs. When it has only grown, only the new lines are parsed."""

    def __init__(self, path: Path) -> None:
        self.path, self._known, self._reading = path, Lines(), threading.Lock()

    def read(self) -> Lines:
        """A last line without a line break counts if it is whole. Otherwise it was cut off, or is being written."""
        with self._reading:
            content = self.path.read_bytes() if self.path.exists() else b""
            known = self._known if content.startswith(self._known.content) else Lines()
            self._known = _extended(known, content[: content.rfind(b"\n") + 1])
            if content == self._known.content:
                return self._known
            return _extended(self._known, content + b"\n")._replace(faulty=self._known.faulty)

    def stamp(self) -> tuple[int, ...]:
        with suppress(FileNotFoundError):
            return (found := self.path.stat()).st_ino, found.st_size, found.st_mtime_ns
        return ()

    def append(self, lines: bytes) -> None:
        """Returns once the lines are on the disk. They start on a line of their own, however the file ends."""
        with self.path.open("a+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            self._require_room(size + len(lines))
            file.seek(max(size - 1, 0))
            lines = lines if file.read(1) in (b"", b"\n") else b"\n" + lines
            try:
                while lines:
                    lines = lines[file.write(lines) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
        if not size:
            self._sync_folder()

    def replace(self, lines: list[bytes]) -> None:
        self._require_room(len(content := b"".join(line + b"\n" for line in lines)))
        write_bytes(self.path, content)
        self._sync_folder()

    def _require_room(self, size: int) -> None:
        if size > MAX_FILE_BYTES:
            raise InputError(
                f"{printable(self.path)} is full, at {MAX_FILE_BYTES:,} bytes. Give it a name of your own, and list it "
                "under data.corrections or, if it holds removals, move it to data.exclude."
            )

    def _sync_folder(self) -> None:
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


class CorrectionFiles:
    """The files of one pair of languages, in the first folder of `data.corrections`."""

    def __init__(self, workspace: Workspace, corrections: Path, removals: Path) -> None:
        self.workspace, self.corrections, self.removals = workspace, LinesFile(corrections), LinesFile(removals)

    @classmethod
    def of(cls, workspace: Workspace) -> Self | None:
        """Returns None if the project has no such folder on this machine."""
        return cls(workspace, *paths) if (paths := stored_files(workspace.job)) else None

    @classmethod
    def required(cls, workspace: Workspace) -> Self:
        if not (files := cls.of(workspace)):
            raise InputError(
                f"The corrections of {workspace.name} need a folder on this machine, and data.corrections lists none. "
                "Make a folder `corrections` beside the configuration, and add `corrections: corrections` under `data`."
            )
        return files

    def store(self, corrections: Sequence[Correction] = (), removals: Sequence[tuple[str, str]] = ()) -> list[str]:
        """Stores the removals and then the corrections, and returns why each correction is held, or else "".

        A removal holds in every sense, until its pair is given as a correction again.
        """
        corrections = list(map(_checked, corrections))
        removed = [tidy(Correction(*pair)) for pair in removals]
        try:
            with self.workspace.storing():
                if corrections:
                    self.corrections.append(b"".join(as_line(correction) + b"\n" for correction in corrections))
                self._change_removals(removed, {correction[:2] for correction in corrections})
        except OSError as error:
            folder = printable(self.corrections.path.parent)
            raise InputError(f"{folder}: cannot be written ({error.strerror}), so nothing is changed.") from error
        return [HELD if is_held(correction) else "" for correction in corrections]

    def _change_removals(self, added: list[Correction], withdrawn: set[tuple[str, str]]) -> None:
        """The file is replaced whole, so that a kill never cuts a removal off."""
        lines = self.removals.read()
        gone = {number for number, pair in lines.by_number.items() if pair[:2] in withdrawn}
        known = {pair[:2] for pair in lines.by_number.values()} | withdrawn
        new = [as_line(pair, 2) for pair in dict.fromkeys(added) if pair[:2] not in known]
        if gone or new:
            kept = [line for number, line in enumerate(lines.content.split(b"\n")[:-1], 1) if number not in gone]
            self.removals.replace(kept + new)


def is_held(correction: Correction) -> bool:
    return breaks_placeholders(correction.source, correction.target, correction.plural_form)


def as_line(correction: Correction, fields: int = len(Correction._fields)) -> bytes:
    return json.dumps(dict(zip(Correction._fields[:fields], correction, strict=False)), ensure_ascii=False).encode()


def tidy(given: Correction) -> Correction:
    """Returns it as the corpus readers would. Raises `InputError` if they could not read it."""
    for name, text in given._asdict().items():
        most = MOST_CONTEXT_BYTES if name == "context" else MAX_TEXT_BYTES
        if not isinstance(text, str) or _NOT_TEXT.search(text):
            raise InputError(f"The {name} must be text in UTF-8.")
        if len(text.encode()) > most:
            raise InputError(f"The {name} has more than {most:,} bytes. Shorten or split it.")
    source, target = map(tidied, given[:2])
    if not source or not target:
        raise InputError(f"The {'target' if source else 'source'} is empty. Give both a source and a target.")
    if given.plural_form not in ("", *PLURAL_FORMS):
        raise InputError(f"The plural form must be one of {', '.join(PLURAL_FORMS)}.")
    return given._replace(source=source, target=target)


def _checked(given: Correction) -> Correction:
    if without_marker(Row(0, *(correction := tidy(given))[:2])).left_out:
        raise InputError("The target is marked as missing or as a draft. Give the translation without that marker.")
    return correction


def _extended(known: Lines, content: bytes) -> Lines:
    """content: begins with the known one, and ends in a line break."""
    if len(content) == len(known.content):
        return known
    found, faulty = dict[int, Correction](), list[int]()
    for number, line in enumerate(content[len(known.content) :].split(b"\n"), known.content.count(b"\n") + 1):
        try:
            if line.strip():
                fields = json.loads(line.decode("utf-8-sig"))
                found[number] = tidy(Correction(*(fields.get(name) or "" for name in Correction._fields)))
        except (ValueError, AttributeError, RecursionError, InputError):
            faulty.append(number)
    hashes = np.fromiter((pair_hash(Pair(*pair[:2])) for pair in found.values()), "uint64")
    return Lines(content, known.by_number | found, (*known.faulty, *faulty), np.append(known.hashes, hashes))
