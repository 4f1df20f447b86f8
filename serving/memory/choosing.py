"""Chooses, among approved pairs, the one translation that the memory gives for each source."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from serving.memory.entries import MaskedSource, Template, TranslationMemory
from serving.text.python_masking import has


class Chosen(NamedTuple):
    memory: TranslationMemory
    pairs: np.ndarray  # int [entries]: the index of each entry among the pairs that were given


def memory_of(
    sources: Sequence[str], targets: Sequence[str], counts: np.ndarray, is_correction: np.ndarray, pattern: str
) -> Chosen:
    """Returns the memory of these distinct pairs, which are in their order of arrival.

    The latest correction wins, then the most frequent translation, then the latest. counts, is_correction: [pairs].
    """
    counts = np.where(is_correction, 0, counts)
    ranked = np.lexsort((counts, is_correction)).tolist()  # It is stable, so the latest of equals comes last.
    winners = sorted({sources[pair]: pair for pair in ranked}.values())
    with_spans = [winners[index] for index in rows_with_spans([sources[pair] for pair in winners], pattern)]
    masked = {pair: MaskedSource(sources[pair], pattern) for pair in with_spans}
    templates = {pair: template for pair in masked if (template := masked[pair].template(targets[pair]))}

    corrected = {template.key for pair, template in templates.items() if is_correction[pair]}
    overruled = {pair for pair in masked if corrected and not is_correction[pair] and corrected & {*masked[pair].keys}}
    winners = [pair for pair in winners if pair not in overruled]

    templates = {pair: template for pair, template in templates.items() if pair not in overruled}
    votes = Counter[Template]()
    for pair, template in templates.items():
        votes[template] += counts[pair]
    best = set(
        {templates[pair].key: pair for pair in sorted(templates, key=lambda pair: votes[templates[pair]])}.values()
    )
    by_entry = {entry: templates[pair] for entry, pair in enumerate(winners) if pair in best}
    memory = TranslationMemory([sources[pair] for pair in winners], [targets[pair] for pair in winners], by_entry)
    return Chosen(memory, np.array(winners, int))


def rows_with_spans(sources: Sequence[str], pattern: str) -> list[int]:
    """Returns the indices of the sources that have a span. Arrow finds them far faster than a loop would."""
    return np.flatnonzero(has(sources, pattern)).tolist()
