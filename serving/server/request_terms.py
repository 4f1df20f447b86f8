"""Gives a model, with each text, those terms of a request's glossaries that the text may have."""

import json
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from model.search.bounds import ABSENT
from serving.client import MissingSignatureError, Predictor
from serving.glossary import MAX_SEGMENT_TERMS
from serving.server.errors import ApiError
from serving.settings import Languages
from serving.text.python_terms import Terminology

_OLDER_GRAPHS_SAY = "takes no terms with a request"
_TOO_OLD = (
    "The served version was exported by an earlier release, and cannot follow a glossary that comes with a request. "
    "The next version that `transloom run` exports will."
)


class SentGlossary:
    """A client's terms for one pair of languages."""

    def __init__(self, entries: Mapping[str, str], languages: Languages) -> None:
        self.entries, self._languages = entries, languages
        self._terminology: Terminology | None = None
        self._building = threading.Lock()

    @property
    def terminology(self) -> Terminology:
        """Building it may take seconds, so it is done once, and never on the event loop."""
        with self._building:
            self._terminology = self._terminology or Terminology(self.entries, self._languages)
            return self._terminology


@dataclass(frozen=True)
class RequestTerms:
    """The glossaries of one request. For a term that several have, the first counts."""

    glossaries: tuple[SentGlossary, ...] = ()

    def all(self) -> dict[str, str]:
        return self._chosen(lambda glossary: glossary.entries)

    def given_to(self, model: Predictor) -> Predictor:
        """Returns a model that follows these terms."""
        return _WithTerms(model, self) if self.glossaries else model

    def of(self, text: str) -> dict[str, str]:
        terms = self._chosen(lambda glossary: sorted(glossary.terminology.candidates(text)))
        if len(terms) > MAX_SEGMENT_TERMS:
            raise ApiError(
                f"The text that begins {text[:40]!r} has {len(terms):,} of the glossary's terms, and the limit is "
                f"{MAX_SEGMENT_TERMS}. Send it in parts."
            )
        return terms

    def are_kept(self, text: str, translation: str) -> bool:
        wanted = self.of(text)
        breaches = (breach for one in self.glossaries for breach in one.terminology.breaches(text, translation))
        return not any(breach.wanted == wanted.get(breach.term) for breach in breaches)

    def _chosen(self, terms_of: Callable[[SentGlossary], Iterable[str]]) -> dict[str, str]:
        return {term: one.entries[term] for one in reversed(self.glossaries) for term in terms_of(one)}


NO_GLOSSARIES = RequestTerms()


class _WithTerms:
    def __init__(self, model: Predictor, terms: RequestTerms) -> None:
        self._model, self._terms = model, terms

    def predict(self, signature: str, inputs: Mapping[str, list]) -> dict[str, list]:
        if signature == "segments":
            return self._segments(inputs)
        outputs = self._model.predict(signature, inputs)
        if signature == "n_best":  # It takes no terms, and a document falls back on its alternatives.
            rows = zip(inputs["text"], outputs["translations"], outputs["scores"], strict=True)
            outputs["scores"] = [self._scores_of_fitting(*row) for row in rows]
        return outputs

    def _segments(self, inputs: Mapping[str, list]) -> dict[str, list]:
        terms = [
            json.dumps(found, ensure_ascii=False) if found else "" for found in map(self._terms.of, inputs["text"])
        ]
        try:
            return self._model.predict("segments", {**inputs, "terms": terms})
        except MissingSignatureError:  # The caller would go on with an older signature, and without the terms.
            raise ApiError(_TOO_OLD) from None
        except ApiError as error:
            raise (ApiError(_TOO_OLD) if _OLDER_GRAPHS_SAY in str(error) else error) from None

    def _scores_of_fitting(self, text: str, translations: list[str], scores: list[float]) -> list[float]:
        ranked = zip(translations, scores, strict=True)
        return [score if self._terms.are_kept(text, translation) else ABSENT for translation, score in ranked]
