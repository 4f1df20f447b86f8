"""Which test sentences changed most, and how BLEU goes with their length."""

import difflib
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from components.metrics.scoring import bleu_from, sentence_statistics

SHOWN = 6
LONGEST_SHOWN = 600
LENGTH_GROUPS = 5
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+|\s+|.")

type Marked = list[tuple[str, bool]]  # Stretches of a text, each with whether the other text lacks it.


@dataclass(frozen=True)
class Sentence:
    """A test sentence as the report shows it, with the differences between its translations marked."""

    test_set: str
    source: str
    reference: Marked
    candidate: Marked
    served: Marked | None
    points: float  # The change in its BLEU or, for a first model, its BLEU.


class ScoredSet:
    """A test set's translations, with the BLEU statistics of each sentence."""

    def __init__(self, name: str, table: pa.Table, language: str) -> None:
        self.name, self.table = name, table
        references = [table["target"].to_pylist()]
        systems = [system for system in ("served", "candidate") if system in table.column_names]
        self._statistics = {
            system: sentence_statistics(table[system].to_pylist(), references, language) for system in systems
        }

    def points(self) -> np.ndarray:
        """Returns each sentence's gain in BLEU over the served model or, for a first model, its BLEU."""
        scores = {system: _smoothed_bleu(statistics) for system, statistics in self._statistics.items()}
        return scores["candidate"] - scores.get("served", 0)

    def by_length(self) -> tuple[list[str], dict[str, list[float]]]:
        """Groups the sentences about evenly by reference length. Returns the groups' names and each system's BLEU."""
        lengths = self._statistics["candidate"][:, 1].astype(int)
        edges = np.unique(np.quantile(lengths, np.arange(1, LENGTH_GROUPS) / LENGTH_GROUPS, method="lower"))
        numbers = np.searchsorted(edges, lengths)
        groups = [numbers == number for number in np.unique(numbers)]
        names = ["–".join(map(str, sorted({lengths[rows].min(), lengths[rows].max()}))) for rows in groups]
        return names, {
            system: [bleu_from(statistics[rows].sum(0)) for rows in groups]
            for system, statistics in self._statistics.items()
        }


def extremes(sets: list[ScoredSet]) -> tuple[list[Sentence], list[Sentence]]:
    """Returns the most improved and most worsened sentences or, for a first model, the best and the worst."""
    scored = (
        (points, scored_set, row) for scored_set in sets for row, points in enumerate(scored_set.points().tolist())
    )
    ranked = sorted(scored, key=lambda found: found[0])
    better = [found for found in ranked[::-1][:SHOWN] if found[0] > 0]
    is_compared = "served" in sets[0].table.column_names
    worse = [found for found in ranked[:SHOWN] if (found[0] < 0 if is_compared else found not in better)]
    return [_sentence(*found) for found in better], [_sentence(*found) for found in worse]


def marked(text: str, other: str) -> Marked:
    """Splits `text` into stretches, and marks those that `other` lacks."""
    words, others = _WORD.findall(text), _WORD.findall(other)
    steps = difflib.SequenceMatcher(None, words, others, autojunk=False).get_opcodes()
    return [("".join(words[start:end]), kind != "equal") for kind, start, end, _, _ in steps if end > start]


def shortened(text: str) -> str:
    return (
        text
        if len(text) <= LONGEST_SHOWN
        else f"{text[:LONGEST_SHOWN]}… ({len(text) - LONGEST_SHOWN:,} more characters)"
    )


def _sentence(points: float, scored: ScoredSet, row: int) -> Sentence:
    texts = {
        name: shortened(text)
        for name, text in scored.table.slice(row, 1).to_pylist()[0].items()
        if isinstance(text, str)
    }
    source, reference, candidate = texts["source"], texts["target"], texts["candidate"]
    if (served := texts.get("served")) is None:
        return Sentence(scored.name, source, marked(reference, candidate), marked(candidate, reference), None, points)
    return Sentence(
        scored.name, source, [(reference, False)], marked(candidate, served), marked(served, candidate), points
    )


def _smoothed_bleu(statistics: np.ndarray) -> np.ndarray:
    """Returns each sentence's BLEU from its statistics [sentences, 10].

    One is added to the counts of the longer n-grams, since a single sentence often matches none.
    """
    added = np.array([0, 1, 1, 1])
    precisions = (statistics[:, 2:6] + added) / np.maximum(statistics[:, 6:] + added, 1)
    brevity = np.exp(np.minimum(1 - statistics[:, 1] / np.maximum(statistics[:, 0], 1), 0))
    return 100 * brevity * precisions.prod(axis=1) ** 0.25
