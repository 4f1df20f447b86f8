"""Whether a side is in its language: by its script where that decides, and otherwise by CLD2."""

import functools
from collections.abc import Sequence
from enum import IntEnum

import langcodes
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pycld2

from components.corpus.cleaning.matching import blanked, matches
from serving.language_detection import CLD2_CODES, KIN, KNOWN
from serving.settings import Languages, primary_language
from serving.text.patterns import compiled


class LanguageGuess(IntEnum):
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
# Patterns that settle the language without CLD2, which is slower and takes much traditional Chinese for Japanese.
_TELLING = {
    "ja": f"[{_KANA}]",
    "ko": r"\p{Hangul}",
    "zh": rf"^[^{_KANA}]*\p{{Han}}[^{_KANA}]*$",
    "en": r"(?:^| )(?:[Tt]he|and|with|that|which|from) \pL",
}
# Without kana, a text with a sentence's stop or with one of these words is hardly Japanese.
_CHINESE_SENTENCE = r"\p{Han}.*[。.！？]$|[是这這请你没沒该]|的\p{Han}"
# A short string of one of these often passes for another of its group.
_RELATED = (
    {"ast", "ca", "co", "es", "fr", "gl", "ia", "ie", "it", "la", "oc", "pt", "rm", "ro"},
    {"af", "de", "fy", "lb", "nl"},
    {"da", "fo", "is", "nn", "no", "sv"},
    {"be", "bg", "bs", "cs", "hr", "mk", "pl", "ru", "sk", "sl", "sr", "uk"},
    {"ar", "fa", "ps", "ur"},
    {"az", "tk", "tr", "uz"},
    {"bh", "hi", "mr", "ne", "sa"},
    {"ja", "zh"},
)
# This is removed before CLD2 runs. Names and code say nothing about the language, and CLD2 fails on some non-letters.
_NO_EVIDENCE = r"[^\s\p{Han}\p{Hiragana}\p{Katakana}]*[_/\\=@<>{}%][!-~]*|[^\pL\pM' ]+"
_PLAIN_WORDS = r"(?:(?:^|\s)\p{Ll}\pL+(?:\s.*?)?){3}|[\p{Lo}\pM]{6}"
# The languages that often stray into corpora. A guess of any other is mostly wrong, unless the text is long.
_WIDESPREAD = {"ar", "de", "en", "es", "fr", "it", "ja", "ko", "nl", "pl", "pt", "ru", "tr", "uk", "zh"}
FEWEST_CHARACTERS, ENOUGH_FOR_ANY_LANGUAGE = 10, 80
FEWEST_WORDS_TO_LEAN = 4
LONGEST_DOUBTFUL = 50  # Characters. The guess at a shorter text may be wrong whatever the language.
_WHOLE_SAMPLE, _ENOUGH_TO_REFUSE = 200, 200  # Texts, and bytes of their words.
_SOME, _MOST = 25, 70  # Percentages of a column's text.


def identify_with_doubts(texts: pa.ChunkedArray, own: str, other: str) -> tuple[np.ndarray, np.ndarray]:
    """Returns a `LanguageGuess` for each text, and whether it rests on a short text or is of a related language.

    A doubtful UNCLEAR leans toward a related language. own, other: the languages of this side and of the other one.
    """
    is_doubtful = np.zeros(len(texts), "bool")
    has_own, has_other = (matches(texts, _script_pattern(tag)) for tag in (own, other))
    seems = np.full(len(texts), LanguageGuess.UNCLEAR, "uint8")
    if _script_pattern(own) != _script_pattern(other):
        seems[has_own & ~has_other] = LanguageGuess.RIGHT
        seems[has_other & ~has_own] = LanguageGuess.OTHER_SIDE
    seems[~has_own & ~has_other & matches(texts, r"\pL")] = LanguageGuess.FOREIGN

    code, other_code = _code(own), _code(other)
    is_plain = matches(texts, _TELLING[code]) if code in _TELLING else np.zeros(len(texts), "bool")
    seems[is_plain] = LanguageGuess.RIGHT
    if code not in KNOWN:
        return seems, is_doubtful
    rows = np.flatnonzero(~is_plain & (pc.binary_length(texts).to_numpy() >= FEWEST_CHARACTERS))
    for row, words in zip(rows, blanked(texts.take(rows), _NO_EVIDENCE), strict=True):
        guess, is_doubtful[row] = _guess(words, code, other_code)
        seems[row] = guess or seems[row]
    if code == "ja" and other_code != "zh":
        is_chinese = ~is_plain & (seems < LanguageGuess.OTHER_SIDE) & matches(texts, _CHINESE_SENTENCE)
        seems[is_chinese], is_doubtful[is_chinese] = LanguageGuess.FOREIGN, True
    return seems, is_doubtful & has_own


def _guess(words: str, code: str, other_code: str) -> tuple[LanguageGuess, bool]:
    """Returns CLD2's guess at one text, and whether it is doubtful."""
    accepted = _accepted(code, other_code)
    is_reliable, found = _detected(words)
    if found[0] in accepted:
        return LanguageGuess.RIGHT, False
    if is_reliable and found[0] in _related(code) and found[0] != other_code:
        return LanguageGuess.FOREIGN, len(words) < 2 * ENOUGH_FOR_ANY_LANGUAGE
    is_reliable, found = _detected(words, hint=code)  # With this hint it would accept any related language too.
    if accepted.intersection(found) or found[0] == "un":
        if len(words.split()) >= FEWEST_WORDS_TO_LEAN and _best_effort(words) in _related(code) - accepted:
            return LanguageGuess.UNCLEAR, True
        return LanguageGuess.UNCLEAR if found[0] == "un" else LanguageGuess.RIGHT, False
    is_believed = found[0] in _WIDESPREAD or len(words) >= ENOUGH_FOR_ANY_LANGUAGE
    if not is_reliable or not (is_believed or found[0] == other_code):
        return LanguageGuess.UNCLEAR, False
    return LanguageGuess.OTHER_SIDE if found[0] == other_code else LanguageGuess.FOREIGN, len(words) < LONGEST_DOUBTFUL


def _detected(words: str, hint: str | None = None) -> tuple[bool, list[str]]:
    """Returns whether CLD2 is sure, and its guesses, best first."""
    is_reliable, _, guesses = pycld2.detect(words, isPlainText=True, **({"hintLanguage": hint} if hint else {}))
    return is_reliable, [guess[1].partition("-")[0] for guess in guesses]


def _best_effort(words: str) -> str:
    return pycld2.detect(words, isPlainText=True, bestEffort=True)[2][0][1].partition("-")[0]


def identify_whole(texts: Sequence[str], own: str, other: str) -> LanguageGuess:
    """Returns a guess at the language of a whole column, which even short strings show when they are taken together."""
    sample = " . ".join(text[:300] for text in texts[:: -(-len(texts) // _WHOLE_SAMPLE) or 1])
    words, code, other_code = compiled(_NO_EVIDENCE).sub(" ", sample), _code(own), _code(other)
    is_reliable, size, guesses = pycld2.detect(words, isPlainText=True)
    shares = {guess[1].partition("-")[0]: guess[2] for guess in reversed(guesses) if is_reliable}
    if any(shares.get(accepted, 0) >= _SOME for accepted in _accepted(code, other_code)):
        return LanguageGuess.RIGHT
    in_own, in_other = (
        sum(compiled(_script_pattern(tag)).search(text) is not None for text in sample.split(" . "))
        / (sample.count(" . ") + 1)
        for tag in (own, other)
    )
    if _script_pattern(own) != _script_pattern(other):
        # Latin letters also stand in text of any other script, so they prove less.
        script_tells = not shares or (code in _TELLING and code != "en")
        if in_own > 0.5 and (in_other < 0.5 or "Latin" in _script_pattern(other)) and script_tells:
            return LanguageGuess.RIGHT
        if in_other > 0.5 and (in_own < 0.1 or "Latin" in _script_pattern(own)):
            return LanguageGuess.OTHER_SIDE
    found = max(shares, key=shares.__getitem__, default="un")
    if shares.get(found, 0) < _MOST or found == "un":
        return LanguageGuess.UNCLEAR
    if found == other_code:
        return LanguageGuess.OTHER_SIDE
    is_plain = size >= _ENOUGH_TO_REFUSE * (10 if found in _related(code) else 1) and found in _WIDESPREAD
    return LanguageGuess.FOREIGN if is_plain and code in KNOWN else LanguageGuess.UNCLEAR


def share_a_script(languages: Languages) -> bool:
    return _script_pattern(languages.source) == _script_pattern(languages.target)


def lacks_script(texts: pa.ChunkedArray, tag: str) -> np.ndarray:
    """Returns whether each text has letters, and none that is Latin or of this language's script."""
    return matches(texts, r"\pL") & ~matches(texts, rf"\p{{Latin}}|{_script_pattern(tag)}")


@functools.cache
def _accepted(code: str, other_code: str) -> set[str]:
    return {code}.union(*(kin - {other_code} for kin in KIN if code in kin))


@functools.cache
def _related(code: str) -> set[str]:
    return set[str]().union(*(group for group in _RELATED if code in group))


def is_prose(texts: pa.ChunkedArray) -> np.ndarray:
    """Returns whether each text has three words in lower case, or six letters of a script without case.

    A name or a label has neither.
    """
    return matches(texts, _PLAIN_WORDS)


def _code(tag: str) -> str:
    return CLD2_CODES.get(language := primary_language(tag), language)


@functools.cache
def _script_pattern(tag: str) -> str:
    scripts = _SCRIPTS.get(langcodes.Language.get(tag).maximize().script or "")
    return "[{}]".format("".join(rf"\p{{{name}}}" for name in scripts.split())) if scripts else r"\pL"
