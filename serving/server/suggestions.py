"""Keeps the corrections that people suggest. Nothing reads them until a configuration lists their file."""

import json
import threading
from collections.abc import Mapping
from pathlib import Path

from serving.files import Place, make_folder, write_bytes
from serving.server.errors import ApiError
from serving.settings import MAX_TEXT_BYTES

MAX_FILE_BYTES = 50_000_000


class Suggestions:
    """A JSON Lines file for each model, in which a suggestion is a pair as in any corpus."""

    def __init__(self, files: Mapping[str, Place]) -> None:
        self.files, self._writing = files, threading.Lock()

    def add(self, model: str, source: str, target: str) -> None:
        if max(len(source.encode()), len(target.encode())) > MAX_TEXT_BYTES:
            raise ApiError(f"Invalid request: a suggestion's texts may have up to {MAX_TEXT_BYTES} bytes each")
        path = self.files[model]
        line = json.dumps({"source": source, "target": target}, ensure_ascii=False).encode() + b"\n"
        try:
            with self._writing:
                if (path.stat().st_size if path.exists() else 0) + len(line) > MAX_FILE_BYTES:
                    raise ApiError("The file of suggestions is full. Ask the server's operator to review it.", 507)
                _append(path, line)
        except OSError as error:
            raise ApiError(f"The suggestion cannot be stored: {error.strerror or type(error).__name__}.", 500) from None


def _append(path: Place, line: bytes) -> None:
    """An editor may have saved the file without its last line break."""
    if not isinstance(path, Path):  # An object store cannot append.
        earlier = path.read_bytes().rstrip(b"\n") + b"\n" if path.exists() else b""
        write_bytes(path, earlier + line)
        return
    make_folder(path.parent)
    with path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        file.write(line if file.read(1) in (b"", b"\n") else b"\n" + line)
