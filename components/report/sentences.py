"""Which test sentences changed most, and how BLEU goes with their length."""

import difflib
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from components.evaluate.scoring import bleu_from, sentence_statistics

SHOWN = 6
LONGEST_SHOWN = 600
LENGTH_GROUPS = 5
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+|\s+|.")

type Marked = list[tuple[str, bool]]  # Stretches of a text, each with whether the other text lacks it.


@dataclass(frozen=True)
class Sentence:
    test_set: str
    source: str
    reference: Marked
    candidate: Marked
    served: Marked | None
    points: float  # The change in its BLEU or, for a first model, its BLEU.


class ScoredSet:
    def __init__(self, name: str, table: pa.Table, language: str) -> None:
        self.name, self.table = name, table
        references = [table["target"].to_pylist()]
        systems = [each for each in ("served", "candidate") if each in table.column_names]
        self._statistics = {
            each: sentence_statistics(table[each].to_pylist(), references, language) for each in systems
        }

    def points(self) -> np.ndarray:
        """For each sentence."""
        scores = {system: _smoothed_bleu(each) for system, each in self._statistics.items()}
        return scores["candidate"] - scores.get("served", 0)

    def by_length(self) -> tuple[list[str], dict[str, list[float]]]:
        """Groups of about equal size by the reference's length, and each system's BLEU in them."""
        lengths = self._statistics["candidate"][:, 1].astype(int)
        edges = np.unique(np.quantile(lengths, np.arange(1, LENGTH_GROUPS) / LENGTH_GROUPS, method="lower"))
        numbers = np.searchsorted(edges, lengths)
        groups = [numbers == each for each in np.unique(numbers)]
        names = ["–".join(map(str, sorted({lengths[rows].min(), lengths[rows].max()}))) for rows in groups]
        return names, {
            system: [bleu_from(each[rows].sum(0)) for rows in groups] for system, each in self._statistics.items()
        }


def extremes(sets: list[ScoredSet]) -> tuple[list[Sentence], list[Sentence]]:
    """The most improved and the most worsened or, for a first model, the best and the worst."""
    scored = ((points, each, row) for each in sets for row, points in enumerate(each.points().tolist()))
    ranked = sorted(scored, key=lambda found: found[0])
    better = [found for found in ranked[::-1][:SHOWN] if found[0] > 0]
    is_compared = "served" in sets[0].table.column_names
    worse = [found for found in ranked[:SHOWN] if (found[0] < 0 if is_compared else found not in better)]
    return [_sentence(*found) for found in better], [_sentence(*found) for found in worse]


def marked(text: str, other: str) -> Marked:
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
    """With one added to every count of longer n-grams, since a single sentence often matches none. [sentences, 10]."""
    added = np.array([0, 1, 1, 1])
    precisions = (statistics[:, 2:6] + added) / np.maximum(statistics[:, 6:] + added, 1)
    brevity = np.exp(np.minimum(1 - statistics[:, 1] / np.maximum(statistics[:, 0], 1), 0))
    return 100 * brevity * precisions.prod(axis=1) ** 0.25
