"""Puts DeepL's routes together, and answers the one for usage."""

from aiohttp import web

from serving.files import Place
from serving.server.bodies import Fields
from serving.server.deepl.documents import DocumentRoutes
from serving.server.deepl.glossaries import GlossaryRoutes
from serving.server.deepl.glossary_store import GlossaryStore
from serving.server.deepl.languages import LanguageRoutes
from serving.server.deepl.protocol import PROTOCOL
from serving.server.deepl.text import TextRoutes
from serving.server.keys import current_access
from serving.server.routes import Routes
from serving.server.service import Service
from serving.server.translated_files import FileTranslator

NO_LIMIT = 10**12  # Clients show the usage only beside a limit.


class DeepLApi:
    """glossaries: the folder in which they are kept."""

    def __init__(self, service: Service, files: FileTranslator, glossaries: Place | None) -> None:
        self._service, self._glossaries = service, GlossaryRoutes(GlossaryStore(glossaries))
        self.documents = DocumentRoutes(service, files, self._glossaries)

    def add_to(self, routes: Routes) -> None:
        LanguageRoutes(self._service.models).add_to(routes)
        TextRoutes(self._service, self._glossaries).add_to(routes)
        self._glossaries.add_to(routes)
        self.documents.add_to(routes)
        routes.add_form("GET POST", "/v2/usage", self._usage, PROTOCOL)

    async def _usage(self, request: web.Request, fields: Fields) -> dict[str, int]:
        return {"character_count": self._service.characters[current_access.get().holder], "character_limit": NO_LIMIT}
