"""Whether a side is in its language: by its script where that decides, and otherwise by CLD2."""

import functools
from enum import IntEnum

import langcodes
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pycld2

from components.tables import strings
from serving.settings import primary_language


class Seems(IntEnum):
    UNCLEAR = 0
    RIGHT = 1
    OTHER_SIDE = 2  # In the language of the pair's other side.
    FOREIGN = 3


_SCRIPTS = {
    "Hans": "Han",
    "Hant": "Han",
    "Jpan": "Han Hiragana Katakana",
    "Kore": "Hangul Han",
    "Latn": "Latin",
    "Cyrl": "Cyrillic",
    "Grek": "Greek",
    "Arab": "Arabic",
    "Hebr": "Hebrew",
    "Deva": "Devanagari",
    "Thai": "Thai",
    "Beng": "Bengali",
    "Taml": "Tamil",
    "Telu": "Telugu",
    "Armn": "Armenian",
    "Geor": "Georgian",
    "Khmr": "Khmer",
    "Ethi": "Ethiopic",
    "Mymr": "Myanmar",
    "Laoo": "Lao",
    "Gujr": "Gujarati",
    "Knda": "Kannada",
    "Tibt": "Tibetan",
    "Mlym": "Malayalam",
    "Sinh": "Sinhala",
    "Guru": "Gurmukhi",
}
_KANA = r"\p{Hiragana}\p{Katakana}"
# What settles it without CLD2, which is slower, and takes much traditional Chinese for Japanese.
_TELLING = {
    "ja": f"[{_KANA}]",
    "ko": r"\p{Hangul}",
    "zh": rf"^[^{_KANA}]*\p{{Han}}[^{_KANA}]*$",
    "en": r"(?:^| )(?:[Tt]he|and|with|that|which|from) \pL",
}
_CLD2_CODES = {"he": "iw", "jv": "jw", "nb": "no", "fil": "tl"}
_KNOWN = {code for name, code in pycld2.LANGUAGES if name in pycld2.DETECTED_LANGUAGES}
# CLD2 confuses these with each other.
_KIN = ({"bs", "hr", "sr"}, {"id", "ms"}, {"da", "nn", "no"}, {"cs", "sk"}, {"es", "gl"}, {"gl", "pt"}, {"en", "sco"})
# Names and code say nothing about the language around them, and CLD2 fails on the rest.
_NO_EVIDENCE = r"[^\s\p{Han}\p{Hiragana}\p{Katakana}]*[_/\\=@<>{}%][!-~]*|[^\pL\pM' ]+"
_PLAIN_WORDS = r"(?:(?:^|\s)\p{Ll}\pL+(?:\s.*?)?){3}|[\p{Lo}\pM]{6}"
# What strays into corpora. A guess of another language is mostly wrong, unless the text is long.
_WIDESPREAD = {"ar", "de", "en", "es", "fr", "it", "ja", "ko", "nl", "pl", "pt", "ru", "tr", "uk", "zh"}
FEWEST_CHARACTERS, ENOUGH_FOR_ANY_LANGUAGE = 10, 80


def identify(texts: pa.ChunkedArray, own: str, other: str) -> np.ndarray:
    """Returns a `Seems` for each text. own, other: the languages of this side and of the other one."""
    has_own, has_other = (_matches(texts, _script_pattern(tag)) for tag in (own, other))
    seems = np.full(len(texts), Seems.UNCLEAR, "uint8")
    if _script_pattern(own) != _script_pattern(other):
        seems[has_own & ~has_other] = Seems.RIGHT
        seems[has_other & ~has_own] = Seems.OTHER_SIDE
    seems[~has_own & ~has_other & _matches(texts, r"\pL")] = Seems.FOREIGN

    code, other_code = _code(own), _code(other)
    is_plain = _matches(texts, _TELLING[code]) if code in _TELLING else np.zeros(len(texts), "bool")
    seems[is_plain] = Seems.RIGHT
    if code not in _KNOWN:
        return seems
    rows = np.flatnonzero(~is_plain & (pc.binary_length(texts).to_numpy() >= FEWEST_CHARACTERS))
    accepted = {code}.union(*(kin - {other_code} for kin in _KIN if code in kin))
    words = pc.replace_substring_regex(texts.take(rows), _NO_EVIDENCE, " ")
    for row, text in zip(rows, strings(words), strict=True):
        is_reliable, _, guesses = pycld2.detect(text, isPlainText=True, hintLanguage=code)
        found = [guess[1].partition("-")[0] for guess in guesses]
        if accepted.intersection(found):
            seems[row] = Seems.RIGHT
        elif is_reliable and found[0] == other_code:
            seems[row] = Seems.OTHER_SIDE
        elif is_reliable and found[0] != "un" and (found[0] in _WIDESPREAD or len(text) >= ENOUGH_FOR_ANY_LANGUAGE):
            seems[row] = Seems.FOREIGN
    return seems


def is_prose(texts: pa.ChunkedArray) -> np.ndarray:
    """Three words in lower case, or six letters of a script without case. A name or a label has neither."""
    return _matches(texts, _PLAIN_WORDS)


def _matches(texts: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).to_numpy()


def _code(tag: str) -> str:
    return _CLD2_CODES.get(language := primary_language(tag), language)


@functools.cache
def _script_pattern(tag: str) -> str:
    scripts = _SCRIPTS.get(langcodes.Language.get(tag).maximize().script or "")
    return "[{}]".format("".join(rf"\p{{{name}}}" for name in scripts.split())) if scripts else r"\pL"
