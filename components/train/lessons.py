"""Extra pairs that teach a model where a protected span goes, also when its corpus has none."""

import itertools
import random
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from scipy import sparse
from sentencepiece import SentencePieceProcessor

from components.tokenize.masking import numbered
from model.batching import Sentences, TokenPairs
from model.tokens import FIRST_BYTE, FIRST_TEXT

SHARE = 0.06  # Of the pairs that training sees.
SAMPLED_PAIRS = 50_000
FEWEST_MEETINGS = 3
LOWEST_DICE = 0.3
_SPACELESS_FROM = "\u0e00"  # From Thai on, a piece is as good as a word.

type Place = tuple[int, int]


def with_lessons(table: pa.Table, processor: SentencePieceProcessor, seed: int) -> pa.Table:
    """table: as Tokenize writes it, in order of hash. Adds an altered copy of each of its first pairs."""
    sample = table.slice(0, SAMPLED_PAIRS)
    teacher = _Teacher(processor, _dictionary(TokenPairs.from_arrow(sample), processor.vocab_size()), seed)
    pairs = list(zip(sample["source"].to_pylist(), sample["target"].to_pylist(), strict=True))
    rows = [row for row, (source, target) in enumerate(pairs) if min(source + target, default=0) >= FIRST_BYTE]
    if not rows:  # Every pair has spans of its own.
        return table
    altered = [teacher.alter(*pairs[row]) for row in rows]
    sources, targets = (processor.encode(list(side)) for side in zip(*altered, strict=True))
    weights = sample["weight"].to_numpy()[rows]
    weights = weights * SHARE / (1 - SHARE) * table["weight"].to_numpy().sum() / weights.sum()
    lessons = {"source": sources, "target": targets, "weight": weights, "new": sample["new"].take(rows)}
    return pa.concat_tables([table, pa.table(lessons).cast(table.schema)])


def _dictionary(pairs: TokenPairs, vocabulary_size: int) -> dict[int, int]:
    """Each source piece's target piece, where each is the other's most faithful companion by Dice's coefficient."""

    def presence(side: Sentences) -> sparse.csr_array:
        rows = np.repeat(np.arange(len(pairs)), np.diff(side.offsets))
        ids = side.ids[side.offsets[0] : side.offsets[-1]]
        return sparse.csr_array((ids >= FIRST_TEXT, (rows, ids)), (len(pairs), vocabulary_size)).astype("float32")

    source, target = presence(pairs.source), presence(pairs.target)
    met = (source.T @ target).tocoo()
    dice = 2 * met.data / (source.sum(0)[met.row] + target.sum(0)[met.col])
    good = (met.data >= FEWEST_MEETINGS) & (dice >= LOWEST_DICE)
    ranked = sorted(zip(dice[good].tolist(), met.row[good].tolist(), met.col[good].tolist(), strict=True))
    best_source = {target: source for _, source, target in ranked}
    best_target = {source: target for _, source, target in ranked}
    return {source: target for source, target in best_target.items() if best_source[target] == source}


class _Teacher:
    def __init__(self, processor: SentencePieceProcessor, dictionary: dict[int, int], seed: int) -> None:
        self._processor, self._dictionary, self._random = processor, dictionary, random.Random(seed)

    def alter(self, source_ids: list[int], target_ids: list[int]) -> tuple[str, str]:
        """Puts spans in the place of words, around a word, around the sentence or beside it."""
        (source, source_words), (target, target_words) = self._words(source_ids), self._words(target_ids)
        twins = [
            (place, target_words[self._dictionary[piece]])
            for piece, place in source_words.items()
            if self._dictionary.get(piece) in target_words
        ]
        self._random.shuffle(twins)
        draw = self._random.random
        shared = twins[: self._random.choice((1, 1, 1, 2, 2, 3, 5))]
        if shared and draw() < 0.25:
            shared += _around(*shared.pop())
        opening, closing = _around((0, len(source)), (0, len(target)))
        if draw() < (0.08 if shared else 0.3) and not any(a == b for (a, b), _ in shared):
            shared += [opening, closing]
        elif not shared or draw() < 0.1:
            if draw() < 0.25:
                moved = [((a + 1, b + 1), (c + 1, d + 1)) for (a, b), (c, d) in shared]
                return numbered(f" {source}", f" {target}", sorted([opening, *moved]))
            source, target = f"{source} ", f"{target} "
            shared.append(_around((0, len(source)), (0, len(target)))[1])
        return numbered(source, target, sorted(shared))

    def _words(self, ids: list[int]) -> tuple[str, dict[int, Place]]:
        """The text, and the place in it of each piece that is a whole word and occurs once."""
        text = self._processor.decode(ids)

        def places() -> Iterator[tuple[int, Place]]:
            for piece in itertools.filterfalse(lambda piece: piece < FIRST_TEXT, ids):
                word = self._processor.id_to_piece(piece).removeprefix("▁")
                if word.isalnum() and text.count(word) == 1:
                    start = text.index(word)
                    end = start + len(word)
                    neighbours = text[:start][-1:] + text[end : end + 1]
                    if word >= _SPACELESS_FROM or not any(c.isalnum() and c < _SPACELESS_FROM for c in neighbours):
                        yield piece, (start, end)

        return text, dict(places())


def _around(source: Place, target: Place) -> list[tuple[Place, Place]]:
    return [
        ((in_source, in_source), (in_target, in_target)) for in_source, in_target in zip(source, target, strict=True)
    ]
