"""Chooses a served model by its languages, and tells which of them a text is in."""

from collections.abc import Sequence
from typing import NamedTuple

import langcodes

from serving.language_detection import guesses
from serving.language_tags import distance, language_of
from serving.server.errors import ApiError
from serving.server.registry import Models
from serving.server.served_model import ServedModel
from serving.settings import Languages, primary_language

ENOUGH_TO_REFUSE = 60  # Bytes of words. The guess at less may be wrong, so it only chooses among the served languages.


class Pair(NamedTuple):
    """The newest loaded version of a model."""

    name: str
    model: ServedModel
    languages: Languages


class Detected(NamedTuple):
    language: str
    confidence: float  # From 0 to 100.


def served_pairs(models: Models) -> list[Pair]:
    newest = ((name, loaded[max(loaded)]) for name, source in models.allowed().items() if (loaded := source.loaded))
    return [Pair(name, model, model.manifest.languages) for name, model in newest if model.manifest]


def gap(tag: str, served: str) -> int | None:
    """Returns how far a client's tag is from a model's, or None for another language or script."""
    return distance(served, str(asked)) if (asked := language_of(tag)) else None


def with_source(pairs: Sequence[Pair], tag: str) -> list[Pair]:
    return [pair for pair in pairs if gap(tag, pair.languages.source) is not None]


def with_target(pairs: Sequence[Pair], tag: str) -> list[Pair]:
    return [pair for pair in pairs if gap(tag, pair.languages.target) is not None]


def closest_pair(pairs: Sequence[Pair], source: str, target: str) -> Pair | None:
    """Of equally close models, the one that was given first wins."""

    def gaps(pair: Pair) -> tuple[int | None, int | None]:
        return gap(target, pair.languages.target), gap(source, pair.languages.source)

    return min(with_source(with_target(pairs, target), source), key=gaps, default=None)


def required_pair(pairs: Sequence[Pair], source: str, target: str) -> Pair:
    if not (pair := closest_pair(pairs, source, target)):
        served = ", ".join(dict.fromkeys(f"{one.languages.source} to {one.languages.target}" for one in pairs))
        raise ApiError(f"No model translates {source[:40]!r} to {target[:40]!r}. There is {served or 'none'}.")
    return pair


def detect(texts: Sequence[str], candidates: Sequence[str]) -> Detected:
    """Returns the candidate that the texts are in, or another language if they plainly are in that.

    Where nothing can be told, it returns the first candidate with a confidence of 0.
    """
    found = guesses(texts)
    for code, percent in found.percents.items():
        if gaps := {tag: far for tag in candidates if (far := gap(code, tag)) is not None}:
            return Detected(min(gaps, key=gaps.__getitem__), float(percent))
    code, percent = next(iter(found.percents.items()), ("", 0))
    if found.is_reliable and found.size >= ENOUGH_TO_REFUSE and (language := language_of(code)):
        return Detected(str(language), float(percent))
    return Detected(candidates[0], 0.0)


def locale_code(tag: str) -> str:
    """Returns `short_code` with an underscore, as in `pt_BR`."""
    return short_code(tag).replace("-", "_")


def short_code(tag: str) -> str:
    """Returns the code that other servers would list, since clients look for exactly that: `de` for `de-DE`."""
    language, primary = langcodes.Language.get(tag := str(language_of(tag))), primary_language(tag)
    if primary == "zh":
        return f"zh-{language.maximize().script}"
    is_usual = language.maximize() == langcodes.Language.get(primary).maximize() and tag != "pt-BR"
    return primary if is_usual else tag


def name_of(tag: str) -> str:
    return langcodes.Language.get(tag).display_name()
