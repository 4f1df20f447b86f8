"""Keeps the corrections that people suggest, until a reviewer has decided on them."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

from serving.corrections import Correction
from serving.files import Place, write_bytes
from serving.server.bodies import texts_in
from serving.server.errors import ApiError
from serving.server.storing import changing
from serving.settings import MAX_TEXT_BYTES

MAX_FILE_BYTES = 50_000_000

type Fault = Callable[[Correction], str]  # Says why a pair cannot be approved, or returns "" if it can.


class Suggestions:
    """A JSON Lines file for each model, in which a suggestion is a pair as in any corpus."""

    def __init__(self, files: Mapping[str, Place], fault_of: Fault = lambda pair: "") -> None:
        self.files, self._fault_of = files, fault_of
        self._parsed: dict[
            str, dict[bytes, Correction | None]
        ] = {}  # By model and line, since few lines change at a time.

    def add(self, model: str, source: str, target: str) -> None:
        if max(len(source.encode()), len(target.encode())) > MAX_TEXT_BYTES:
            raise ApiError(f"Invalid request: a suggestion's texts may have up to {MAX_TEXT_BYTES} bytes each")
        if fault := self._fault_of(Correction(source, target)):
            raise ApiError(fault)
        line = json.dumps({"source": source, "target": target}, ensure_ascii=False).encode() + b"\n"
        with changing(path := self.files[model], "The suggestions"):
            if (path.stat().st_size if path.exists() else 0) + len(line) > MAX_FILE_BYTES:
                raise ApiError("The file of suggestions is full. Ask the server's operator to review it.", 507)
            _append(path, line)

    def waiting(self, model: str) -> tuple[Counter[Correction], list[int]]:
        """Returns how often each pair was suggested, the oldest first, and the numbers of the lines that hold none."""
        lines = self._lines(model)
        unreadable = [number for number, (line, pair) in enumerate(lines, 1) if not pair and line.strip()]
        return Counter(pair for _, pair in lines if pair), unreadable

    def discard(self, model: str, decided: Correction) -> None:
        with changing(path := self.files[model], "The suggestions"):
            write_bytes(path, b"".join(line for line, pair in self._lines(model) if pair != decided))

    def _lines(self, model: str) -> list[tuple[bytes, Correction | None]]:
        path, known = self.files[model], self._parsed.get(model, {})
        lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
        self._parsed[model] = parsed = {line: known.get(line) or _pair_in(line) for line in lines}
        return [(line, parsed[line]) for line in lines]


def _pair_in(line: bytes) -> Correction | None:
    try:
        fields = json.loads(line)
        pair = Correction(*texts_in([fields.get(name) or "" for name in Correction._fields], "a line"))
    except (ValueError, AttributeError, RecursionError, ApiError):
        return None
    return pair if pair.source.strip() and pair.target.strip() else None


def _append(path: Place, line: bytes) -> None:
    """An editor may have saved the file without its last line break."""
    if not isinstance(path, Path):  # An object store cannot append.
        earlier = path.read_bytes().rstrip(b"\n") + b"\n" if path.exists() else b""
        write_bytes(path, earlier + line)
        return
    with path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        file.write(line if file.read(1) in (b"", b"\n") else b"\n" + line)
