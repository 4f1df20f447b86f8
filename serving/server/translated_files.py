"""Translates an uploaded document, or the markup in a request."""

import io
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import PureWindowsPath

from model.errors import InputError
from serving.client import MissingSignatureError, Predictor
from serving.documents.document import ColumnFinder, Document
from serving.documents.formats import BY_SUFFIX, MARKDOWN
from serving.documents.html_text import translated_html
from serving.documents.html_tokens import Dialect
from serving.files import printable
from serving.glossary import Glossary
from serving.server.admission import MAX_BODY_BYTES
from serving.server.bodies import Upload
from serving.server.errors import ApiError
from serving.server.kept_files import KeptFiles
from serving.server.pairs import Pair, short_code
from serving.server.request_terms import NO_GLOSSARIES, RequestTerms
from serving.server.service import Service
from serving.settings import Languages

# A parsed document is up to a few hundred times its text.
MAX_TEXT_FILE_BYTES = 2**19
MAX_MARKDOWN_BYTES = 2**18
MAX_XML_BYTES = 3 * 2**20  # In a docx or xlsx file.
MAX_UNPACKED_BYTES = 64 * 2**20
_PACKED = (".docx", ".xlsx")
_ANY_SIZE = MAX_BODY_BYTES  # Even a small archive can hold much.


class FileTranslator:
    """columns: returns what finds a table's source and target for a pair of languages."""

    def __init__(self, service: Service, columns: Callable[[Languages | None], ColumnFinder]) -> None:
        self._service, self._columns, self.kept = service, columns, KeptFiles()

    async def check(self, upload: Upload) -> None:
        await self._service.aside(len(upload.content), _check_upload, upload)

    async def texts_of(self, upload: Upload) -> list[str]:
        """Returns the texts that a model would be asked for, or none if the file cannot be read without languages."""
        listener = _Listener()
        with suppress(InputError):
            await self._service.aside(_ANY_SIZE, self._translated, upload, listener, None, {})
        return listener.texts

    async def translate_and_keep(self, upload: Upload, pair: Pair | None, terms: RequestTerms = NO_GLOSSARIES) -> str:
        """Returns the token of the result. Without a pair, the file is in the target language already."""
        content, name = upload.content, file_name(upload)
        if pair:
            own = pair.model.manifest.glossary if pair.model.manifest else {}
            content = await self._service.with_predictor(
                pair.name,
                pair.model,
                _ANY_SIZE,
                lambda model: self._translated(upload, terms.given_to(model), pair.languages, {**own, **terms.all()}),
            )
        language = short_code(pair.languages.target) if pair else "same"
        return self.kept.keep(f"{name.stem}_{language}{name.suffix}", content)

    def _translated(self, upload: Upload, model: Predictor, languages: Languages | None, terms: Glossary) -> bytes:
        name = file_name(upload)
        document = Document(str(name), upload.content, model, languages, "utf-8", self._columns(languages), terms)
        document.most_bytes = MAX_TEXT_FILE_BYTES  # A packed file may hold far more.
        content = BY_SUFFIX[name.suffix.lower()](document)
        document.require_translated()
        return content


class _Listener:
    """A model that returns its input, and notes it."""

    def __init__(self) -> None:
        self.texts: list[str] = []

    def predict(self, signature: str, inputs: Mapping[str, list]) -> dict[str, list]:
        if signature != "serving_default":
            raise MissingSignatureError(signature)
        self.texts += inputs["text"]
        return {"translation": inputs["text"]}


def file_name(upload: Upload) -> PureWindowsPath:
    """Some clients send a whole path, with either kind of slash."""
    return PureWindowsPath(printable(PureWindowsPath(upload.name).name[-200:]))


def _check_upload(upload: Upload) -> None:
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


def translated_markup(field: str, texts: list[str], dialect: Dialect, model: Predictor) -> list[str]:
    """Translates the HTML or XML in a field of a request."""
    translations = translated_html(document := Document(field, b"", model), texts, dialect)
    document.require_translated()
    return translations
