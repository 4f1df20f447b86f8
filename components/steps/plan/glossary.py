"""Reads the glossary: a corpus of terms, in any format."""

import re
import tempfile
from pathlib import Path

from components.corpus.download import download
from components.corpus.readers import Corpus
from components.corpus.streams import Stream
from model.errors import InputError
from serving.settings import Languages
from serving.text import glossary, patterns
from serving.urls import is_url

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_MAX_LINES = 10 * glossary.MAX_TERMS


def read_glossary(path: str | None, languages: Languages | None = None) -> dict[str, str]:
    """Returns the translation of each term, sorted by term. Raises `InputError` for a glossary that cannot be used."""
    if path is None:
        return {}
    with tempfile.TemporaryDirectory() as folder:  # Unlike a corpus, a glossary at a URL is fetched by every run.
        file = str(download(path, Path(folder))) if is_url(path) else path
        return _terms_in(Corpus((Stream(file),), languages=languages, holds_terms=True), path)


def _terms_in(corpus: Corpus, path: str) -> dict[str, str]:
    terms: dict[str, str] = {}
    for count, (number, source, target, _) in enumerate(corpus.rows(), 1):
        if count > _MAX_LINES or (len(terms) == glossary.MAX_TERMS and source and source not in terms):
            raise InputError(f"{path}:{number}: a glossary holds up to {glossary.MAX_TERMS:,} terms. Shorten it.")
        if not source and not target:
            continue
        if not source or not target:
            raise InputError(f"{path}:{number}: one side is empty. Give the term and its translation, or remove it.")
        if max(len(source), len(target)) > glossary.MAX_TERM_CHARACTERS or _CONTROL.search(source + target):
            raise InputError(
                f"{path}:{number}: a term is up to {glossary.MAX_TERM_CHARACTERS} characters, without control "
                "characters. Put sentences in the corpus."
            )
        if terms.setdefault(source, target) != target:
            raise InputError(f"{path}:{number}: {source!r} is already translated as {terms[source]!r}. Keep one.")
    try:
        patterns.compiled(glossary.pattern_of(glossary.with_variants(terms)))
    except ValueError:
        raise InputError(f"{path}: its terms are too long in all to be matched at once. Shorten it.") from None
    return dict(sorted(terms.items()))
