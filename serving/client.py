"""Translating with a model that is either loaded here or behind a server's REST API."""

import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

import requests
from requests.adapters import HTTPAdapter, Retry

from model.errors import InputError
from serving.segments import DRAFT, DRAFT_CONFIDENCE, Segment, Sense
from serving.urls import RequestError, Url

KEY_VARIABLE = "TRANSLOOM_API_KEY"
ROWS_PER_REQUEST = 256
CHARACTERS_PER_REQUEST = 30_000
_TIMEOUT_SECONDS = (10, 600)
_ABSENT_BELOW = -1e8


class Predictor(Protocol):
    """A local or remote model whose signatures take and return plain lists."""

    def predict(self, signature: str, inputs: Mapping[str, list]) -> dict[str, list]: ...


class Alternative(NamedTuple):
    translation: str
    score: float


class Detailed(NamedTuple):
    """A translation, with where it comes from and with the memory's closest entry."""

    translation: str
    origin: str  # `copy`, `memory`, `draft`, `model` or `failed`
    confidence: float  # From 0 to 1, for the text's least sure sentence.
    match_source: str
    match_target: str
    match_score: float  # From 0, for no match, to 1.


class MemoryLookup(NamedTuple):
    """What a model's memory has for a text."""

    digest: int  # Of all that it gives to the translation, or else 0.
    match_source: str
    match_target: str
    match_score: float


class ModelError(InputError):
    """A server does not answer, or refuses a request."""


class MissingSignatureError(ModelError):
    """The model was exported before this signature existed."""

    def __init__(self, signature: str) -> None:
        super().__init__(f"This model has no `{signature}` signature. The next version that a run publishes will.")


def key_header() -> dict[str, bytes]:
    """Returns the header for a server that has API keys, if the environment holds one."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    return {"Authorization": b"Bearer " + os.fsencode(key)} if key else {}


def model_url(url: str, suffix: str = "") -> Url:
    """Returns the URL of a model, which may be given with its `:predict`, and with the suffix on its path."""
    return Url.parse(url).with_path(lambda path: path.rstrip("/").removesuffix(":predict") + suffix)


class RemoteModel:
    """A model behind a TF Serving REST API, at a URL such as http://127.0.0.1:8501/v1/models/zh-en."""

    def __init__(self, url: str) -> None:
        self._url, self._predicting = model_url(url), model_url(url, ":predict")
        self._session = requests.Session()
        self._session.headers.update(key_header())
        # Translating changes nothing, so it is safe to repeat: over a restart, a full queue or a proxy's hiccup.
        retry = Retry(
            5, allowed_methods=None, status_forcelist=(429, 502, 503), backoff_factor=0.2, raise_on_status=False
        )
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=retry))

    def predict(self, signature: str, inputs: Mapping[str, list]) -> dict[str, list]:
        body = {"signature_name": signature, "inputs": inputs}
        outputs = self._answer(self._predicting, self._session.post, signature, json=body)["outputs"]
        return outputs if isinstance(outputs, dict) else {"translation": outputs}  # A lone output loses its name.

    def versions(self) -> list[str]:
        statuses = self._answer(self._url, self._session.get).get("model_version_status", [])
        return sorted(status["version"] for status in statuses if status["state"] == "AVAILABLE")

    def _answer(self, url: Url, send: Callable[..., requests.Response], signature: str = "", **given: Any) -> Any:
        try:
            with url.requested(send, timeout=_TIMEOUT_SECONDS, **given) as reply:
                answer = reply.json()
        except RequestError as error:
            raise ModelError(
                f"No model answers at {self._url} ({error}). Start `transloom serve`, and give a URL "
                "such as http://127.0.0.1:8501/v1/models/NAME."
            ) from None
        if reply.status_code == 401:
            raise ModelError(f"{self._url} refuses the API key. Set {KEY_VARIABLE} to one of its keys.")
        if not reply.ok and f'"{signature}" not found' in str(answer.get("error")):
            raise MissingSignatureError(signature)
        if not reply.ok:
            cause = str(answer.get("error")).partition(":predict?")[0]  # A server may quote the query back.
            raise ModelError(f"{self._url} answered {reply.status_code}: {cause}")
        return answer


def translate(model: Predictor, texts: Iterable[str]) -> Iterator[str]:
    """Yields the translation of each text, in order. The texts are sent in requests of bounded size."""
    for batch in _requests(texts):
        yield from model.predict("serving_default", {"text": batch})["translation"]


def alternatives(model: Predictor, texts: Iterable[str], beam_size: int, n_best: int) -> Iterator[list[Alternative]]:
    """Yields the best translations of each text, best first. A beam size of 0 is the model's default."""
    for batch in _requests(texts):
        options = {"beam_size": [beam_size] * len(batch), "n_best": [n_best] * len(batch)}
        outputs = model.predict("n_best", {"text": batch, **options})
        for row in zip(outputs["translations"], outputs["scores"], strict=True):
            yield [Alternative(text, score) for text, score in zip(*row, strict=True) if score > _ABSENT_BELOW]


def detailed(model: Predictor, texts: Iterable[str]) -> Iterator[Detailed]:
    """Yields the translation of each text with its details. Raises `MissingSignatureError` for an older model."""
    for batch in _requests(texts):
        outputs = model.predict("detailed", {"text": batch})
        yield from map(Detailed, *(outputs[name] for name in Detailed._fields))


def segments(model: Predictor, wanted: Iterable[Segment]) -> Iterator[Detailed]:
    """Does `detailed` for texts with their contexts, plural forms and terms."""
    wanted, texts = itertools.tee(wanted)
    for batch in _requests(segment.text for segment in texts):
        rows = list(itertools.islice(wanted, len(batch)))
        senses = {"context": [row.context for row in rows], "plural_form": [row.plural_form for row in rows]}
        terms = [json.dumps(dict(row.terms), ensure_ascii=False) if row.terms else "" for row in rows]
        try:
            outputs = model.predict("segments", {"text": batch, **senses, "terms": terms})
            yield from map(Detailed, *(outputs[name] for name in Detailed._fields))
        except MissingSignatureError:
            if any(terms):
                raise
            yield from map(_without_its_sense, rows, detailed(model, batch))


def _without_its_sense(segment: Segment, answer: Detailed) -> Detailed:
    """A version before format 4 has one translation for all the uses of a source."""
    if answer.origin == "memory" and (Sense(segment.context).binds or segment.plural_form):
        return answer._replace(origin=DRAFT, confidence=DRAFT_CONFIDENCE)
    return answer


def look_up(model: Predictor, texts: Iterable[str]) -> Iterator[MemoryLookup]:
    """Yields what the memory has for each text, without translating it. The model must have a memory."""
    for batch in _requests(texts):
        outputs = model.predict("in_memory", {"text": batch})
        yield from map(MemoryLookup, *(outputs[name] for name in MemoryLookup._fields))


def _requests(texts: Iterable[str]) -> Iterator[list[str]]:
    batch, characters = list[str](), 0
    for text in texts:
        if batch and (len(batch) == ROWS_PER_REQUEST or characters + len(text) > CHARACTERS_PER_REQUEST):
            yield batch
            batch, characters = [], 0
        batch.append(text)
        characters += len(text)
    if batch:
        yield batch
