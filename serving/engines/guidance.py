"""Carries out `serving.memory.contrast` with an engine that can only search and score."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from serving.engines.hypotheses import Hypothesis, Sentence
from serving.engines.searching import Ids
from serving.memory.contrast import holds_up, is_beyond_doubt, mended

# From the match of each sentence, which may be empty, to the translations of those for which there are enough.
type Search = Callable[[Mapping[int, Ids]], dict[int, list[Hypothesis]]]
type Contrast = Callable[[Sequence[tuple[Ids, Ids, Ids]]], list[np.ndarray]]  # As `searching.contrasts` does.


class Match(NamedTuple):
    """A fuzzy match as the network takes it."""

    source: Ids
    target: Ids


class Answer(NamedTuple):
    hypotheses: list[Hypothesis]
    read: Ids  # The match that they followed.


def answers(
    sentences: Mapping[int, Sentence],
    matches: Mapping[int, Match],
    search: Search,
    contrast: Contrast,
    room: int,
    starts: np.ndarray,
) -> dict[int, Answer]:
    """Returns the answers that it finds, by sentence.

    room: the most tokens of a sentence and its match. starts: as `word_starts` gives them.
    """

    def searched(given: Mapping[int, Ids]) -> dict[int, Answer]:
        return {row: Answer(hypotheses, given[row]) for row, hypotheses in search(given).items()}

    def contrasts(found: Mapping[int, Answer]) -> dict[int, np.ndarray]:
        scored = [(sentences[row].source, matches[row].source, found[row].hypotheses[0].written) for row in found]
        return dict(zip(found, contrast(scored), strict=True))

    first = searched({row: matches[row].target if row in matches else () for row in sentences})
    guided = contrasts(
        {row: first[row] for row in matches if row in first and matches[row].source != sentences[row].source}
    )
    doubted = {row: first.pop(row) for row in guided if not is_beyond_doubt(guided[row])}

    unaided = contrasts(alone := searched(dict.fromkeys(doubted, ())))
    kept, better = {row: doubted[row] for row in alone if holds_up(guided[row], unaided[row])}, dict[int, Ids]()
    for row in (row for row in alone if row not in kept):
        misled, own = (found[row].hypotheses[0].written for found in (doubted, alone))
        if 0 < len(match := mended(misled, guided[row], own, unaided[row], starts)) < room - sentences[row].length:
            better[row] = match
    second = searched(better)
    kept |= {row: second[row] for row, found in contrasts(second).items() if holds_up(found, unaided[row])}
    return first | alone | kept
