"""Guesses which language some texts are in."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pycld2

SAMPLE_CHARACTERS = 4_000
CLD2_CODES = {"he": "iw", "jv": "jw", "nb": "no", "fil": "tl"}
KNOWN = {code for name, code in pycld2.LANGUAGES if name in pycld2.DETECTED_LANGUAGES}
# CLD2 confuses these with each other.
KIN = ({"bs", "hr", "sr"}, {"id", "ms"}, {"da", "nn", "no"}, {"cs", "sk"}, {"es", "gl"}, {"gl", "pt"}, {"en", "sco"})
_NO_EVIDENCE = re.compile(r"<[^<>]*>|(?<!\S)\S*[/\\@{}%]\S*")


class Guesses(NamedTuple):
    percents: dict[str, int]  # By language, the likeliest first.
    is_reliable: bool
    size: int  # The bytes of words that they rest on.


def may_be(guess: str, language: str) -> bool:
    """Whether a text in this primary language could get this guess. Chinese often passes for Japanese."""
    both = {guess.partition("-")[0], code := CLD2_CODES.get(language, language)}
    return code not in KNOWN or len(both) == 1 or any(both <= kin for kin in (*KIN, {"ja", "zh"}))


def guesses(texts: Sequence[str]) -> Guesses:
    sample = _NO_EVIDENCE.sub(" ", " . ".join(texts)[:SAMPLE_CHARACTERS])
    words = "".join(character if character.isprintable() else " " for character in sample)
    is_reliable, size, found = pycld2.detect(words, isPlainText=True, bestEffort=True)
    return Guesses({code: percent for _, code, percent, _ in found if code != "un"}, is_reliable, size)
