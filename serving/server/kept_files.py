"""Keeps translated files for a while, so that their clients can fetch them."""

import secrets
import tempfile
import time
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import quote

from aiohttp import web

from serving.server.errors import ApiError

KEPT_SECONDS = 1_800
MAX_KEPT_BYTES = 2**29
MAX_KEPT_FILES = 10_000


class KeptFile(NamedTuple):
    path: Path
    name: str
    size: int
    expires: float

    def as_download(self) -> web.FileResponse:
        headers = {
            "Content-Type": "application/octet-stream",  # A browser must never run an uploaded page from here.
            "X-Content-Type-Options": "nosniff",
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(self.name, safe='')}",
        }
        return web.FileResponse(self.path, headers=headers)


class KeptFiles:
    """Files in a temporary folder, each under a token that cannot be guessed."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory | None = None  # Made on demand: a server may have no writable disk.
        self._files: dict[str, KeptFile] = {}

    def keep(self, name: str, content: bytes) -> str:
        """Returns the file's token, which ends in its name's suffix."""
        self.expire()
        held = sum(file.size for file in self._files.values())
        if held + len(content) > MAX_KEPT_BYTES or len(self._files) >= MAX_KEPT_FILES:
            raise ApiError("Too many translated files are being kept. Try again later.", 503)
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="transloom-")
        token = secrets.token_hex(16) + PureWindowsPath(name).suffix.lower()
        (path := Path(self._folder.name, token)).write_bytes(content)
        self._files[token] = KeptFile(path, name, len(content), time.monotonic() + KEPT_SECONDS)
        return token

    def get(self, token: str) -> KeptFile | None:
        return self._files.get(token)

    def expire(self) -> None:
        for token in [token for token, file in self._files.items() if file.expires < time.monotonic()]:
            self._files.pop(token).path.unlink(missing_ok=True)

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()
