"""Guesses which language some texts are in."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pycld2

SAMPLE_CHARACTERS = 4_000
_NO_EVIDENCE = re.compile(r"<[^<>]*>|(?<!\S)\S*[/\\@{}%]\S*")


class Guesses(NamedTuple):
    percents: dict[str, int]  # By language, the likeliest first.
    is_reliable: bool
    size: int  # The bytes of words that they rest on.


def guesses(texts: Sequence[str]) -> Guesses:
    sample = _NO_EVIDENCE.sub(" ", " . ".join(texts)[:SAMPLE_CHARACTERS])
    words = "".join(character if character.isprintable() else " " for character in sample)
    is_reliable, size, found = pycld2.detect(words, isPlainText=True, bestEffort=True)
    return Guesses({code: percent for _, code, percent, _ in found if code != "un"}, is_reliable, size)
