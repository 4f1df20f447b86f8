"""The text that a vocabulary without byte fallback cannot spell. It is protected like any other span."""

import functools
import itertools
import unicodedata
from collections.abc import Iterable

import numpy as np

from model.tokenizer import Tokenizer, TokenizerSide
from model.tokens import UNKNOWN
from serving.text import patterns
from serving.text.marks import FREE, SPACELESS, WORD_CHARACTER

_BASIC_PLANE = [chr(code) for code in range(0x10000) if not 0xD800 <= code < 0xE000]
# A combining mark is known or not together with its letter. Control characters and spaces are never spelt.
_NEVER_UNKNOWN = r"\p{M}\p{Z}\p{Cc}\p{Cf}"
_PLAIN_LETTER = r"A-Za-z0-9"


@functools.lru_cache(4)
def with_unknown_text(protected: str, tokenizer: Tokenizer) -> str:
    """Returns the pattern of the protected spans, extended by the text that this tokenizer would lose.

    A word with an unknown letter, such as a foreign name, is one span. So is a word with an unknown symbol inside it.
    """
    if not tokenizer.stand_ins:
        return protected
    in_source, in_target = map(_spelt_by, tokenizer.sides)
    # Letters and punctuation get translated, but a symbol has to be written again.
    known = {
        character for character in in_source if character in in_target or unicodedata.category(character)[0] != "S"
    }
    listed = f"{_ranges(known)}{_NEVER_UNKNOWN}"
    letter = rf"[^{listed}\p{{P}}\p{{S}}\p{{Co}}{SPACELESS}]"
    symbol = rf"[^{listed}\p{{L}}\p{{N}}\p{{Pd}}\p{{Pi}}\p{{Pf}}\p{{Ps}}\p{{Pe}}{{}}<>]"  # No dash, quote or bracket.
    word = rf"{WORD_CHARACTER}*{letter}{WORD_CHARACTER}*"
    compound = rf"[{_PLAIN_LETTER}]+(?:{symbol}[{_PLAIN_LETTER}]+)+"
    return patterns.any_of(protected, word, compound, rf"[^{listed}]")


def _spelt_by(side: TokenizerSide) -> set[str]:
    """Returns the characters that a side can spell. Normalising `²` to `2`, or `½` to three characters, loses them."""
    processor = side.processor
    in_pieces = "".join(side.spell(side.id_of_piece.tolist()))
    characters = list({*_BASIC_PLANE, *in_pieces})
    # The pieces after the reserved ones are the other side's, which the model has hardly seen on this one.
    is_own = (side.id_of_piece != UNKNOWN) & (np.arange(processor.vocab_size()) < processor.piece_to_id(FREE))
    return {
        character
        for character, pieces in zip(characters, processor.encode(characters), strict=True)
        if all(is_own[piece] for piece in pieces)
        and (unicodedata.category(character) != "No" or processor.decode(pieces) == character)
    } - {"▁"}


def _ranges(characters: Iterable[str]) -> str:
    """Returns the inside of an RE2 class of these characters."""
    runs = itertools.groupby(enumerate(sorted(map(ord, characters))), lambda numbered: numbered[1] - numbered[0])
    codes = ([code for _, code in run] for _, run in runs)
    return "".join(rf"\x{{{run[0]:X}}}-\x{{{run[-1]:X}}}" for run in codes)
