"""Reads the file that `decoding.glossary` names."""

import logging
import tempfile
from pathlib import Path

from components.corpus.download import download
from components.corpus.formats.reading import Reading
from components.corpus.glossaries import tbx
from components.corpus.glossaries.merging import Merged
from components.corpus.glossaries.rows import read_rows
from components.corpus.readers import Corpus, root_of
from components.corpus.streams import Stream
from model.errors import InputError
from serving.glossary import Glossary
from serving.settings import Languages
from serving.urls import is_url

log = logging.getLogger("transloom")

_NO_COLUMNS = "A glossary takes no `columns`, so head one column with each of the two languages."


def read_glossary(path: str | None, languages: Languages | None = None) -> Glossary:
    """Returns the glossary, and warns of what it leaves out. Raises `InputError` for one that cannot be used."""
    if path is None:
        return {}
    with tempfile.TemporaryDirectory() as folder:  # Unlike a corpus, a glossary at a URL is fetched by every run.
        stream = Stream(str(download(path, Path(folder))) if is_url(path) else path)
        try:
            if _is_a_termbase(stream):
                merged = Merged(path, tbx.read_tbx(Reading((stream,), None, "utf-8", languages)))
            else:
                merged = Merged(path, read_rows(Corpus((stream,), languages=languages, holds_terms=True)))
        except InputError as error:
            if "`columns" in str(error):
                raise InputError(f"{error} {_NO_COLUMNS}") from None
            raise
    for note in merged.notes:
        log.warning("Warning: %s", note)
    return merged.glossary


def _is_a_termbase(stream: Stream) -> bool:
    if (suffix := stream.plain_name.suffix.lower()) not in (".tbx", ".tbxm", ".xml", ""):
        return False
    if (root := root_of(stream, "utf-8")) not in tbx.ROOTS and suffix == ".tbx":
        found = f"its root is <{root}>" if root else "it does not start as XML"
        raise InputError(f"{stream}:1: this is not TBX: {found}. Export it again, or give it its format's suffix.")
    return root in tbx.ROOTS
