"""Scores the test sentences apart, by how close an entry of the memory is to each."""

from collections.abc import Mapping

from components.metrics.results import ClosenessResult
from components.metrics.scoring import score
from components.steps.evaluate.translating import Translations
from serving.client import MemoryLookup
from serving.memory.fuzzy import LEAST_SIMILARITY_TO_SERVE

_LOWEST_OF_BAND = {
    "85% and over": 0.85,
    "70 to 84%": 0.7,
    f"{100 * LEAST_SIMILARITY_TO_SERVE:.0f} to 69%": LEAST_SIMILARITY_TO_SERVE,
    f"Under {LEAST_SIMILARITY_TO_SERVE:.0%}": 1e-6,
    "No match": 0.0,
}


def by_closeness(pairs: Mapping[str, list[str]], answers: Translations, language: str) -> list[ClosenessResult]:
    """Returns the scores of each band that has a sentence. pairs: the `source` and `target` of a test set."""
    bands: dict[str, list[tuple[str, str, MemoryLookup]]] = {name: [] for name in _LOWEST_OF_BAND}
    for source, reference in zip(pairs["source"], pairs["target"], strict=True):
        lookup = answers.looked_up[source]
        band = next(name for name, lowest in _LOWEST_OF_BAND.items() if lookup.match_score >= lowest)
        bands[band].append((answers.served[source], reference, lookup))

    results = []
    for name, rows in filter(lambda band: band[1], bands.items()):
        translations, references, lookups = map(list, zip(*rows, strict=True))
        ours = score(translations, [references], language)
        matches = [lookup.match_target for lookup in lookups]
        match_bleu = score(matches, [references], language).bleu if any(matches) else None
        results.append(ClosenessResult(name, len(rows), ours.bleu, ours.chrf, match_bleu))
    return results
