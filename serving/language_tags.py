"""Reads language tags and names as people write them, and says how close two are."""

import functools
import re
from collections.abc import Sequence

import langcodes

from serving.settings import primary_language

LONGEST_NAME = 48
_NAMES_TRIED_IN = ("en", "de", "fr", "es")
_LOCALE = re.compile(r"(?P<tag>[\w-]+)(?:\.(?i:utf|iso)[\w-]*)?(?:@(?P<modifier>\w+))?", re.ASCII)
# Tools invent regions and variants, as in `ES-EM` and `de_DE_formal`. A heading such as `no_value` has no region.
_WITH_A_REGION = re.compile(r"[A-Za-z]{2}[-_](?:[A-Z]{2}|\d\d|Latn|Cyrl|Han[st]|(?:in)?formal)(?![A-Za-z])")
_OLD_TAGS = {"sh-hr": "hr", "sh-b1": "bs", "no-ny": "nn", "zh-chs": "zh-Hans", "zh-cht": "zh-Hant"}  # Trados and .NET.
_SCRIPTS = {"latin": "Latn", "latn": "Latn", "cyrillic": "Cyrl", "cyrl": "Cyrl"}


@functools.lru_cache(4_096)
def language_of(label: str) -> langcodes.Language | None:
    """Returns the language of a tag or a name as people write it, or None if it is not one.

    Examples are `EN-US`, `zh_CN`, `deu`, `de_DE.UTF-8`, `German` and `中文 (繁體)`.
    """
    if not 0 < len(label := label.strip()) <= LONGEST_NAME or not label[0].isalpha():
        return None
    if found := _tagged(label, is_surely_a_tag=bool(_WITH_A_REGION.match(label))):
        return found
    name, _, remark = re.sub(r"\s*[(（]\s*", "(", label).rstrip(")）").partition("(")
    for spelling in (label, f"{remark} {name}", name):
        if named := _named(spelling.strip()):
            return named
    return None


def _tagged(label: str, is_surely_a_tag: bool) -> langcodes.Language | None:
    """Returns the language of a tag or a locale. Of a sure one, it takes as many parts as are valid."""
    if not (locale := _LOCALE.fullmatch(label)):
        return None
    parts = _OLD_TAGS.get(locale["tag"].lower(), locale["tag"]).replace("_", "-").split("-")
    for length in range(len(parts), 0, -1) if is_surely_a_tag else [len(parts)]:
        if langcodes.tag_is_valid(tag := "-".join(parts[:length])) and (found := langcodes.Language.get(tag)).language:
            script = _SCRIPTS.get((locale["modifier"] or "").lower())
            return found.update_dict({"script": script}) if script else found
    return None


@functools.lru_cache(4_096)
def as_declared(label: str) -> str:
    """Returns a valid tag for what a file states as a language, such as `es-em`, if there is one."""
    return label if language_of(label) else str(_tagged(label.strip(), is_surely_a_tag=True) or label)


def _named(name: str) -> langcodes.Language | None:
    try:
        found = langcodes.find(name)
    except LookupError:
        return None
    if not (found.language or "").isalpha():  # `Private use` names a range of codes.
        return None
    # `find` also takes a sentence that starts with a name.
    names = [found.autonym(), *map(found.language_name, _NAMES_TRIED_IN)]
    return found if len(name.split()) <= 1 or name.casefold() in map(str.casefold, names) or found.script else None


def is_common(language: langcodes.Language) -> bool:
    """Returns whether the language has a two-letter code. Almost any three-letter word is a rare language's code."""
    return len(primary_language(str(language))) == 2


@functools.lru_cache(4_096)
def distance(label: str, wanted: str) -> int | None:
    """Returns how far a label is from the wanted language, with 0 for the same variety.

    Returns None for another language, or for another script than one that was asked for.
    """
    found, asked = language_of(label), langcodes.Language.get(wanted)
    if found is None or _spoken(str(found)) != _spoken(wanted):
        return None
    both_say = all(language.script or language.territory for language in (found, asked))
    if both_say and found.maximize().script != asked.maximize().script:
        return None
    return langcodes.tag_distance(asked, found) + (found != asked)


def _spoken(tag: str) -> str:
    return {"nb": "no", "fil": "tl"}.get(language := primary_language(tag), language)


def closest(labels: Sequence[str], wanted: str) -> list[int]:
    """Returns the positions of the labels that match the wanted language best."""
    distances = {index: far for index, label in enumerate(labels) if (far := distance(label, wanted)) is not None}
    return [index for index, gap in distances.items() if gap == min(distances.values())]
