"""Ordinary pieces that take the place of protected spans, for a model that never learnt the reserved pieces.

A pretrained model copies a number faithfully and builds the sentence around it as around a noun, and it keeps brackets
around the words that they enclose. So a span that stands for a word is shown to it as a two-digit number, a pair of
tags as brackets, and a symbol as an asterisk. `serving.savedmodel.stand_in_search` does the same inside the graph.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from model.errors import InputError
from model.tokenizer import Tokenizer
from model.tokens import FIRST_BYTE, FIRST_RESERVED, FIRST_TEXT, PAD, RESERVED_PIECES
from serving.text.marks import CLOSING, FREE, OPENING, ORDERED, SYMBOL

SPELLINGS = 8  # The most pieces that count as one stand-in.
# Numbers up to 31 would be taken for dates, and neighbours for a range. Single digits are a last resort.
_NUMBERS = [str(32 + (5 + 29 * index) % 68) for index in range(68)]
_TEXTS = {FREE: _NUMBERS, OPENING: ["[", "(", "«"], CLOSING: ["]", ")", "»"], SYMBOL: ["*", "#", "+", "@"]}
_FEWEST_NUMBERS = 10


@dataclass(frozen=True)
class StandIns:
    """The stand-ins that one vocabulary offers. Number 0 is none."""

    # int32 [stand-ins, SPELLINGS], padded: the piece after a space, the piece without one, and others such as `].`
    spellings: np.ndarray
    pools: dict[str, list[int]]  # The stand-ins for FREE, OPENING, CLOSING and SYMBOL, best first.
    of_piece: np.ndarray  # int32 [vocabulary]: the stand-in that each id spells
    has_space: np.ndarray  # bool [stand-ins]: whether its first spelling really begins with a space
    space: int  # The id of a space on its own.

    def chosen(self, source: Sequence[int], marks: Sequence[str]) -> list[int]:
        """Returns the stand-in of each span of a sentence. It avoids those that the sentence holds as text.

        Each word gets a number of its own, while tags and symbols share theirs and are told apart by their order.
        """
        in_text, chosen, words = set(self.of_piece[list(source)].tolist()), [], 0
        for mark in marks:
            pool = self.pools.get(mark, self.pools[FREE])
            free = [stand_in for stand_in in pool if stand_in not in in_text] or pool[:1]
            is_word = mark in (FREE, ORDERED)
            chosen.append(free[words % len(free) if is_word else 0])
            words += is_word
        return chosen

    def applied(self, ids: Sequence[int], chosen: Sequence[int]) -> list[int]:
        """Returns the ids with each reserved piece, and any space before it, replaced by its stand-in."""
        replaced: list[int] = []
        for token in ids:
            if FIRST_RESERVED <= token < FIRST_RESERVED + len(chosen):
                is_spaced = replaced[-1:] == [self.space]
                replaced[len(replaced) - is_spaced :] = [
                    int(self.spellings[chosen[token - FIRST_RESERVED], 1 - is_spaced])
                ]
            else:
                replaced.append(token)
        return replaced


@functools.lru_cache(4)
def stand_ins_of(tokenizer: Tokenizer) -> StandIns:
    """Returns the stand-ins that both sides of the tokenizer can spell as one piece."""
    shared = np.intersect1d(tokenizer.source.id_of_piece, tokenizer.target.id_of_piece)
    symbols = re.compile("|".join(re.escape(text) for mark in (OPENING, CLOSING, SYMBOL) for text in _TEXTS[mark]))
    spelling: dict[str, dict[str, int]] = defaultdict(dict)
    for token in shared[shared >= FIRST_TEXT].tolist():
        piece = tokenizer.pieces[token]
        if found := symbols.search(piece) or re.fullmatch(r"▁?\d{1,2}", piece):
            spelling[found[0].lstrip("▁")][piece] = token

    spellings, has_space, pools = [[PAD] * SPELLINGS], [False], {}
    for mark, texts in _TEXTS.items():
        usable = [text for text in texts if spelling[text].keys() & {text, f"▁{text}"}]
        if mark == FREE:
            usable.sort(key=lambda text: -len(spelling[text]))
            usable += [digit for digit in "7468593210" if spelling[digit] and len(usable) < _FEWEST_NUMBERS]
        pools[mark] = list(range(len(spellings), len(spellings) + len(usable)))
        for text in usable:
            spaced, bare = spelling[text].pop(f"▁{text}", None), spelling[text].pop(text, None)
            tokens = [spaced or bare, bare or spaced, *spelling[text].values(), *[PAD] * SPELLINGS]
            spellings.append(tokens[:SPELLINGS])  # type: ignore[arg-type]
            has_space.append(spaced is not None)
    if not pools[FREE]:
        raise InputError(
            "The model's vocabulary has no numbers, which protected spans need. Choose another checkpoint."
        )

    table, of_piece = np.array(spellings, "int32"), np.zeros(tokenizer.size, "int32")
    of_piece[table] = np.arange(len(table))[:, None]
    of_piece[:FIRST_BYTE] = 0
    space = tokenizer.source.encode([RESERVED_PIECES[0]])[0][0]
    return StandIns(
        table, {mark: pool or pools[FREE][-1:] for mark, pool in pools.items()}, of_piece, np.array(has_space), space
    )
