"""Searches and scores in CTranslate2, in batches that no sentence's result depends on.

Padding changes the order of attention's sums, and rounding to int8 then turns that into other words. So a sentence is
always padded to the same length, also when it is alone. CTranslate2 pads a batch to its longest row, so a *filler* of
that length joins the batch: a row of ENDs, which a pretrained model answers with next to nothing.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from model.tokens import END
from serving.engines.translators import Translator
from serving.settings import SHORT_SENTENCE

SENTENCES_PER_SEARCH, TOKENS_PER_SEARCH = 32, 8_192  # The second is source tokens times the beam size.
# A search reads all the weights at each step, so few lengths are quicker. But a longer filler takes longer to read.
PADDED_LENGTHS = (SHORT_SENTENCE, 28, 56, 112)  # Without the prefix and END.
LONGEST_FILLER_ANSWER = 4

type Ids = Sequence[int]


class Beam(NamedTuple):
    """How a sentence is searched."""

    size: int
    barred_repeat: int = 0  # No phrase of so many tokens is written twice.


class Shape(NamedTuple):
    """What the sentences of a batch have in common."""

    length: int  # Padded, with the prefix.
    beam: Beam


def padded_lengths(translator: Translator, prefix_length: int) -> list[int]:
    """Returns none for a model that rambles on about a filler, since it would lose more time than it gains."""
    lengths = [prefix_length + length for length in PADDED_LENGTHS]
    (answer,) = _started(translator, [[END] * lengths[0]], Beam(2), LONGEST_FILLER_ANSWER)
    return lengths if all(pieces[-1] == str(END) for pieces in answer.result().hypotheses) else []


class Searcher:
    """lengths: those that sources are padded to. longest: the most tokens of a translation, with END."""

    def __init__(self, lengths: Sequence[int], longest: int) -> None:
        self._lengths, self._longest = lengths, longest

    def batches(
        self, sources: Mapping[int, Ids], beams: Mapping[int, Beam], cores: int = 1
    ) -> Iterator[tuple[Shape, list[int]]]:
        """Yields the rows that can be searched together, the longest first, and enough batches for the cores."""
        shapes = {row: Shape(self._padded(len(sources[row])), beams[row]) for row in sources}
        shares = -(-cores // max(len({*shapes.values()}), 1))
        for shape, group in itertools.groupby(sorted(shapes, key=shapes.__getitem__, reverse=True), shapes.__getitem__):
            rows, fitting = list(group), TOKENS_PER_SEARCH // (shape.beam.size * shape.length)
            count = max(-(-len(rows) // max(1, min(fitting, SENTENCES_PER_SEARCH))), min(shares, len(rows)))
            yield from ((shape, part.tolist()) for part in np.array_split(rows, count))

    def search(self, translator: Translator, sources: Mapping[int, Ids], beams: Mapping[int, Beam]) -> dict[int, Any]:
        """Returns CTranslate2's result for each source. Its scores have no length penalty, and END is not cut off."""
        waiting = dict[int, Any]()
        for (length, beam), rows in self.batches(sources, beams):
            batch = [sources[row] for row in rows]
            batch += [[END] * length] * (max(map(len, batch)) < length)
            waiting |= zip(rows, _started(translator, batch, beam, min(3 * length + 10, self._longest)), strict=False)
        return {row: result.result() for row, result in waiting.items()}

    def _padded(self, length: int) -> int:
        return next((padded for padded in self._lengths if padded >= length), length)


def contrasts(translator: Translator, sentences: Iterable[tuple[Ids, Ids, Ids]]) -> list[np.ndarray]:
    """Returns by how much each piece of a target, and its END, is likelier after one source than after another.

    sentences: each as those two sources and the target. Each is a batch of its own.
    """
    waiting = [
        translator.score_batch(_named(sources), _named([target] * 2), asynchronous=True, max_input_length=0)
        for *sources, target in sentences
    ]
    return [np.subtract(*(result.result().log_probs for result in both)) for both in waiting]


def _started(translator: Translator, sources: Sequence[Ids], beam: Beam, longest: int) -> list:
    return translator.translate_batch(
        _named(sources),
        asynchronous=True,
        beam_size=beam.size,
        num_hypotheses=beam.size,
        no_repeat_ngram_size=beam.barred_repeat,
        length_penalty=0,  # Its own differs from the graph's.
        max_input_length=0,
        max_decoding_length=longest,
        return_scores=True,
        return_end_token=True,
    )


def _named(rows: Iterable[Ids]) -> list[list[str]]:
    return [list(map(str, ids)) for ids in rows]
