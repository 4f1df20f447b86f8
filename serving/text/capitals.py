"""Writes the capitals that a vocabulary has only in lower case. t5-small has `ä` and `ö`, but neither `Ä` nor `Ö`.

Such a model writes `änderung`, or leaves the letter out and writes `nderung`.
"""

import functools
from typing import NamedTuple

import tensorflow as tf

from model.tokenizer import Tokenizer
from model.tokens import UNKNOWN
from serving.text.marks import SPAN

_STEM = 3  # So many letters tell which capital a word has lost.
_NOUN_ENDINGS = {"de": r"\p{Ll}+(?:ung|heit|keit|schaft)(?:en|s\p{Ll}+)?\b"}


class _Missing(NamedTuple):
    letter: str  # In lower case.
    stems: list[str]  # What follows it in the vocabulary's words, and begins none of them.


def restored(sentences: tf.Tensor, translations: tf.Tensor, tokenizer: Tokenizer, language: str) -> tf.Tensor:
    """Both are masked, string [count]. language: of the translations."""
    has_capital = tf.strings.regex_full_match(sentences, r"(?s)[\pP\pS]*\p{Lu}.*")
    for letter, stems in _missing(tokenizer):
        rewrites = [(rf"(^|[\s\p{{Ps}}\p{{Pi}}„])({'|'.join(stems)})", rf"\1{letter.upper()}\2")] * bool(stems)
        if ending := _NOUN_ENDINGS.get(language):
            rewrites.append((rf"(^|\PL){letter}({ending})", rf"\1{letter.upper()}\2"))
        for pattern, rewrite in rewrites:
            translations = tf.strings.regex_replace(translations, pattern, rewrite)
        first = tf.strings.regex_replace(translations, rf"^([^\pL\pN{SPAN[1:-1]}]*){letter}", rf"\1{letter.upper()}")
        translations = tf.where(has_capital, first, translations)
    return translations


@functools.lru_cache(4)
def _missing(tokenizer: Tokenizer) -> list[_Missing]:
    words = [piece.lstrip("▁") for piece in tokenizer.pieces if piece[0] == "▁"]
    beginnings = {word[:_STEM].lower() for word in words}
    initials = sorted({word[0] for word in words if len(word) > _STEM and word[0].islower() and not word[0].isascii()})
    return [
        _Missing(
            letter, sorted({word[1 : 1 + _STEM] for word in words if word[:1] == letter and word[_STEM:]} - beginnings)
        )
        for letter in initials
        if len(letter.upper()) == 1 and UNKNOWN in tokenizer.target.encode([letter.upper()])[0]
    ]
