"""Extra pairs that teach a model where a protected span goes, also when its corpus has none."""

import itertools
import random
from collections.abc import Iterator

import pyarrow as pa

from components.steps.train.dictionary import piece_dictionary
from model.data.batching import TokenPairs
from model.tokenizer import Tokenizer, TokenizerSide
from model.tokens import FIRST_BYTE, FIRST_TEXT, RESERVED_PIECES

SHARE = 0.06  # Of the pairs that training sees.
SAMPLED_PAIRS = 50_000
_SPACELESS_FROM = "\u0e00"  # From Thai on, scripts are taken to have no spaces, so a piece counts as a word.

type Extent = tuple[int, int]


def span_examples(table: pa.Table, tokenizer: Tokenizer, seed: int) -> pa.Table:
    """Returns a span example for each of the table's first pairs that has no span of its own.

    table: as Tokenize writes it, in order of hash.
    """
    sample = table.slice(0, SAMPLED_PAIRS)
    inserter = _SpanInserter(tokenizer, piece_dictionary(TokenPairs.from_arrow(sample), tokenizer.size), seed)
    pairs = list(zip(sample["source"].to_pylist(), sample["target"].to_pylist(), strict=True))
    rows = [row for row, (source, target) in enumerate(pairs) if min(source + target, default=0) >= FIRST_BYTE]
    if not rows:  # Every pair has spans of its own.
        return table.slice(0, 0)
    altered = [inserter.alter(*pairs[row]) for row in rows]
    sources, targets = map(TokenizerSide.encode, tokenizer.sides, zip(*altered, strict=True))
    weights = sample["weight"].to_numpy()[rows]
    weights = weights * SHARE / (1 - SHARE) * table["weight"].to_numpy().sum() / weights.sum()
    examples = {"source": sources, "target": targets, "weight": weights, "new": sample["new"].take(rows)}
    return pa.table(examples).cast(table.schema)


class _SpanInserter:
    """Makes span examples by putting reserved pieces at corresponding positions in both sides of a pair."""

    def __init__(self, tokenizer: Tokenizer, dictionary: dict[int, int], seed: int) -> None:
        self._tokenizer, self._dictionary, self._random = tokenizer, dictionary, random.Random(seed)

    def alter(self, source_ids: list[int], target_ids: list[int]) -> tuple[str, str]:
        """Puts spans in the place of words, around a word, around the sentence or beside it."""
        source, source_words = self._words(source_ids, self._tokenizer.source)
        target, target_words = self._words(target_ids, self._tokenizer.target)
        aligned_words = [
            (extent, target_words[self._dictionary[piece]])
            for piece, extent in source_words.items()
            if self._dictionary.get(piece) in target_words
        ]
        self._random.shuffle(aligned_words)
        draw = self._random.random
        shared = aligned_words[: self._random.choice((1, 1, 1, 2, 2, 3, 5))]
        if shared and draw() < 0.25:
            shared += _around(*shared.pop())
        opening, closing = _around((0, len(source)), (0, len(target)))
        if draw() < (0.08 if shared else 0.3) and not any(a == b for (a, b), _ in shared):
            shared += [opening, closing]
        elif not shared or draw() < 0.1:
            if draw() < 0.25:
                moved = [((a + 1, b + 1), (c + 1, d + 1)) for (a, b), (c, d) in shared]
                return _numbered(f" {source}", f" {target}", sorted([opening, *moved]))
            source, target = f"{source} ", f"{target} "
            shared.append(_around((0, len(source)), (0, len(target)))[1])
        return _numbered(source, target, sorted(shared))

    def _words(self, ids: list[int], side: TokenizerSide) -> tuple[str, dict[int, Extent]]:
        """Returns the text, and the extent in it of each piece that is a whole word and occurs once."""
        text = side.decode(ids)

        def extents() -> Iterator[tuple[int, Extent]]:
            for piece in itertools.filterfalse(lambda piece: piece < FIRST_TEXT, ids):
                word = self._tokenizer.pieces[piece].removeprefix("▁")
                if word.isalnum() and text.count(word) == 1:
                    start = text.index(word)
                    end = start + len(word)
                    neighbours = text[:start][-1:] + text[end : end + 1]
                    if word >= _SPACELESS_FROM or not any(c.isalnum() and c < _SPACELESS_FROM for c in neighbours):
                        yield piece, (start, end)

        return text, dict(extents())


def _around(source: Extent, target: Extent) -> list[tuple[Extent, Extent]]:
    """Returns the empty extents just before and just after an extent, each for the source and the target."""
    return [
        ((in_source, in_source), (in_target, in_target)) for in_source, in_target in zip(source, target, strict=True)
    ]


def _numbered(source: str, target: str, shared: list[tuple[Extent, Extent]]) -> tuple[str, str]:
    """Returns both texts with each shared span replaced by a numbered reserved piece.

    shared: the start and end of each span in the source and in the target, in the source's order.
    """

    def masked(text: str, side: int) -> str:
        replacements = [(extents[side], piece) for extents, piece in zip(shared, RESERVED_PIECES, strict=False)]
        for (start, end), piece in sorted(replacements, reverse=True):
            text = text[:start] + piece + text[end:]
        return text

    return masked(source, 0), masked(target, 1)
