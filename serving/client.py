"""Translating with a model that is either loaded here or behind a server's REST API."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Protocol

import requests
from requests.adapters import HTTPAdapter, Retry

from model.errors import InputError

ROWS_PER_REQUEST = 256
CHARACTERS_PER_REQUEST = 30_000
_TIMEOUT_SECONDS = (10, 600)
_ABSENT_BELOW = -1e8


class Predictor(Protocol):
    def predict(self, signature: str, inputs: Mapping[str, list]) -> dict[str, list]: ...


class Alternative(NamedTuple):
    translation: str
    score: float


class RemoteModel:
    """url: such as http://127.0.0.1:8501/v1/models/zh-en."""

    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/").removesuffix(":predict")
        self._session = requests.Session()
        # Translating changes nothing, so it is safe to repeat: over a restart, a full queue or a proxy's hiccup.
        retry = Retry(
            5, allowed_methods=None, status_forcelist=(429, 502, 503), backoff_factor=0.2, raise_on_status=False
        )
        self._session.mount(self._url, HTTPAdapter(max_retries=retry))

    def predict(self, signature: str, inputs: Mapping[str, list]) -> dict[str, list]:
        body = {"signature_name": signature, "inputs": inputs}
        try:
            reply = self._session.post(f"{self._url}:predict", json=body, timeout=_TIMEOUT_SECONDS)
            answer = reply.json()
        except requests.RequestException as error:
            raise InputError(
                f"No model answers at {self._url} ({type(error).__name__}). Start `transloom serve`, and give a URL "
                "such as http://127.0.0.1:8501/v1/models/NAME."
            ) from error
        if not reply.ok:
            raise InputError(f"{self._url} answered {reply.status_code}: {answer.get('error')}")
        outputs = answer["outputs"]
        return outputs if isinstance(outputs, dict) else {"translation": outputs}  # A lone output loses its name.


def translate(model: Predictor, texts: Iterable[str]) -> Iterator[str]:
    for batch in _requests(texts):
        yield from model.predict("serving_default", {"text": batch})["translation"]


def alternatives(model: Predictor, texts: Iterable[str], beam_size: int, n_best: int) -> Iterator[list[Alternative]]:
    """The best translations of each text, best first. A beam size of 0 is the model's default."""
    for batch in _requests(texts):
        options = {"beam_size": [beam_size] * len(batch), "n_best": [n_best] * len(batch)}
        outputs = model.predict("n_best", {"text": batch, **options})
        for row in zip(outputs["translations"], outputs["scores"], strict=True):
            yield [Alternative(text, score) for text, score in zip(*row, strict=True) if score > _ABSENT_BELOW]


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
