"""Matches the language tags and names in a file with the wanted languages."""

import functools
import re
from collections.abc import Iterable, Sequence

import langcodes

from model.errors import InputError
from serving.settings import Languages, primary_language

_LONGEST_NAME = 48
_NAMES_TRIED_IN = ("en", "de", "fr", "es")


@functools.lru_cache(4_096)
def language_of(label: str) -> langcodes.Language | None:
    """Of a tag or a name as people write it: `EN-US`, `zh_CN`, `deu`, `de_DE.UTF-8`, `German`, `中文 (繁體)`."""
    if not 0 < len(label := label.strip()) <= _LONGEST_NAME or not label[0].isalpha():
        return None
    tag = re.sub(r"(?<=[a-z]{2})(@\w+|\.utf-?8)$", "", label, flags=re.IGNORECASE)
    if tag.isascii() and langcodes.tag_is_valid(tag) and (found := langcodes.Language.get(tag)).language:
        return found
    name, _, remark = re.sub(r"\s*[(（]\s*", "(", label).rstrip(")）").partition("(")
    for each in (label, f"{remark} {name}", name):
        if named := _named(each.strip()):
            return named
    return None


def _named(name: str) -> langcodes.Language | None:
    try:
        found = langcodes.find(name)
    except LookupError:
        return None
    # `find` also takes a sentence that starts with a name.
    names = [found.autonym(), *map(found.language_name, _NAMES_TRIED_IN)]
    return found if len(name.split()) <= 1 or name.casefold() in map(str.casefold, names) or found.script else None


def is_common(language: langcodes.Language) -> bool:
    """Whether it has a two-letter code. Almost any word of three letters is the code of some rare language."""
    return len(primary_language(str(language))) == 2


@functools.lru_cache(4_096)
def distance(label: str, wanted: str) -> int | None:
    """0 for the same variety. None for another language, or another script than one that was asked for."""
    found, asked = language_of(label), langcodes.Language.get(wanted)
    if found is None or _spoken(str(found)) != _spoken(wanted):
        return None
    both_say = all(each.script or each.territory for each in (found, asked))
    if both_say and found.maximize().script != asked.maximize().script:
        return None
    return langcodes.tag_distance(asked, found) + (found != asked)


def _spoken(tag: str) -> str:
    return {"nb": "no", "fil": "tl"}.get(language := primary_language(tag), language)


def closest(labels: Sequence[str], wanted: str) -> list[int]:
    """The positions of the labels that match best."""
    distances = {place: far for place, label in enumerate(labels) if (far := distance(label, wanted)) is not None}
    return [place for place, far in distances.items() if far == min(distances.values())]


class Matcher:
    """Picks the wanted pair from each unit of one file, and remembers what else it met."""

    def __init__(self, name: str, languages: Languages | None) -> None:
        self._name, self._languages = name, languages
        self._answers: dict[tuple[str, ...], tuple[int, int] | None] = {}

    def pick(self, labels: tuple[str, ...]) -> tuple[int, int] | None:
        """The positions of the source and the target. An empty label stands for whichever of them is not named."""
        if labels not in self._answers:
            self._answers[labels] = self._pick(labels)
        return self._answers[labels]

    def _pick(self, labels: tuple[str, ...]) -> tuple[int, int] | None:
        if self._languages is None:
            return (0, 1) if len(labels) > 1 else None
        unnamed = [place for place, label in enumerate(labels) if not label] if len(labels) == 2 else []
        sources, targets = (closest(labels, tag) or unnamed for tag in (self._languages.source, self._languages.target))
        choices = ((source, target) for source in sources for target in targets if source != target)
        return next(choices, None)

    def require_a_match(self) -> None:
        if self._languages and self._answers and not any(self._answers.values()):
            raise missing_languages(self._name, self._languages, (each for labels in self._answers for each in labels))


def missing_languages(name: str, wanted: Languages, labels: Iterable[str]) -> InputError:
    held = ", ".join(sorted(set(filter(None, labels)))[:40]) or "none that it names"
    return InputError(
        f"{name}: it has no pairs of {wanted.source} and {wanted.target}. Its languages are {held}. "
        "Check the languages that you gave, or leave this file out."
    )
