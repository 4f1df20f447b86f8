"""Words as a translator's tools count them."""

import re

from rapidfuzz.distance import Levenshtein

CJK = "\u3040-\u30ff\u3400-\u9fff"
_SPACELESS = re.compile(f"[{CJK}]")
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")


def _words(text: str) -> list[str]:
    """A word lies between spaces, and has a letter or a digit. In Chinese and Japanese, each character is one."""
    return [word for word in _SPACELESS.sub(r" \g<0> ", _TAG.sub("", text)).split() if any(map(str.isalnum, word))]


def words_in(text: str) -> int:
    return len(_words(text))


def similarity(one: str, other: str) -> int:
    """Returns the share of words that need no editing, in per cent. Case and punctuation do not count."""
    sides = ([re.sub(r"\W", "", word) for word in _words(text.casefold())] for text in (one, other))
    return int(100 * Levenshtein.normalized_similarity(*sides))
