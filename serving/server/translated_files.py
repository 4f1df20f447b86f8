"""Translates an uploaded document, and keeps the result for a while so that its client can fetch it."""

import io
import secrets
import tempfile
import time
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from serving.client import Predictor
from serving.documents.document import ColumnFinder, Document
from serving.documents.formats import BY_SUFFIX, MARKDOWN
from serving.documents.html_text import translated_html
from serving.documents.html_tokens import Dialect
from serving.files import printable
from serving.server.bodies import Upload
from serving.server.errors import ApiError
from serving.settings import Languages

# A parsed document is up to a few hundred times its text.
MAX_TEXT_FILE_BYTES = 2**19
MAX_MARKDOWN_BYTES = 2**18
MAX_XML_BYTES = 3 * 2**20  # In a docx or xlsx file.
MAX_UNPACKED_BYTES = 64 * 2**20
KEPT_SECONDS = 1_800
MAX_KEPT_BYTES = 2**29
MAX_KEPT_FILES = 10_000
_PACKED = (".docx", ".xlsx")


def file_name(upload: Upload) -> PureWindowsPath:
    """Some clients send a whole path, with either kind of slash."""
    return PureWindowsPath(printable(PureWindowsPath(upload.name).name[-200:]))


def check_upload(upload: Upload) -> None:
    if (suffix := file_name(upload).suffix.lower()) not in BY_SUFFIX:
        raise ApiError("Invalid request: file format not supported")
    most = MAX_MARKDOWN_BYTES if suffix in MARKDOWN else MAX_TEXT_FILE_BYTES
    sizes = {"text": (len(upload.content), most)} if suffix not in _PACKED else {}
    if suffix in _PACKED:
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(upload.content)) as archive:
            members = archive.infolist()
            xml = sum(member.file_size for member in members if member.filename.endswith((".xml", ".rels")))
            sizes = {"XML": (xml, MAX_XML_BYTES), "parts": (sum(m.file_size for m in members), MAX_UNPACKED_BYTES)}
    for kind, (size, limit) in sizes.items():
        if size > limit:
            raise ApiError(
                f"The file has {size} bytes of {kind}, and the limit is {limit}. Use `transloom translate --file`.", 413
            )


def translated(
    upload: Upload,
    model: Predictor,
    languages: Languages | None,
    columns: Callable[[Languages | None], ColumnFinder],
    terms: Mapping[str, str],
) -> bytes:
    name = file_name(upload)
    document = Document(str(name), upload.content, model, languages, "utf-8", columns(languages), terms)
    document.most_bytes = MAX_TEXT_FILE_BYTES  # A packed file may hold far more.
    content = BY_SUFFIX[name.suffix.lower()](document)
    document.require_translated()
    return content


def translated_markup(field: str, texts: list[str], dialect: Dialect, model: Predictor) -> list[str]:
    """Translates the HTML or XML in a field of a request."""
    translations = translated_html(document := Document(field, b"", model), texts, dialect)
    document.require_translated()
    return translations


class KeptFile(NamedTuple):
    path: Path
    name: str
    size: int
    expires: float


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
