"""Finds the stretches of a file whose sides do not belong together.

A translation has about its source's length, and agrees with it on digits and on being a question. Each pair gives
evidence by agreeing better or worse than its neighbours do with each other, so a file that is sorted by length, where
everything agrees, gives none. A stretch is reported only if a second look at it as a whole confirms it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from components.corpus.cleaning.features import PairFeatures
from components.corpus.cleaning.language import LanguageGuess

BLOCK = 8  # Rows whose evidence is added up before the search.
NEIGHBOURHOOD = 200
ENOUGH_EVIDENCE = 15.0  # As a log-likelihood ratio, or in rows with their sides swapped.
NO_EVIDENCE = 5.0
MOST_FROM_ONE_ROW = 2.0
LARGEST_SLIP = 20
FEWEST_SLIPPED, FEWEST_SHUFFLED = 24, 80
USUAL_MISMATCH = (0.08, 0.2)  # The bounds of the mean difference between the log lengths of translations.
FLAG_MISMATCH = 0.05
MOST_AGREEMENT = 0.3  # Sides that correlate more than this belong together.
BY_CHANCE = 4.6  # Divided by the square root of the rows, it is the highest correlation that a slip gets by luck.
SMOOTHING = 8  # Letters that are added to both lengths, so that single words are not judged by their length.


@dataclass(frozen=True)
class Stretch:
    """A range of rows whose sides do not belong together, and the likely cause."""

    start: int
    stop: int
    cause: Literal["slipped", "shuffled", "swapped"]
    slip: int = 0  # How many rows later than its source the translation stands, at the start.


def misaligned_stretches(features: PairFeatures) -> list[Stretch]:
    """Returns the misaligned stretches of a file. Their bounds are row numbers in `features`."""
    is_usable = features["characters"].min(axis=1) > 0
    swapped = list(_swapped(features["seems"]))
    if not swapped and len(is_usable) and (features["part_seems"] == LanguageGuess.OTHER_SIDE).all():
        swapped = [Stretch(0, len(is_usable), "swapped")]  # Short strings show their language only all together.
    for stretch in swapped:
        is_usable[stretch.start : stretch.stop] = False
    rows = np.flatnonzero(is_usable)
    if len(rows) < FEWEST_SLIPPED:
        return swapped
    lengths = np.log(features["length"][rows].astype("float32") + SMOOTHING)
    flags = [features[name][rows] for name in ("is_question", "has_digit")]
    evidence = [_length_evidence(lengths) + sum(map(_flag_evidence, flags))]
    evidence += [_slip_evidence(flags[0], slip) + evidence[0] / 10 for slip in (-2, -1, 1, 2)]
    found = []
    for start, stop in (run for series in evidence for run in _runs(series)):
        if verdict := _confirmed([feature[start:stop].astype("float32") for feature in (lengths, *flags)]):
            found.append(Stretch(int(rows[start]), int(rows[stop - 1]) + 1, *verdict))
    return _joined(swapped + found)


def _joined(stretches: list[Stretch]) -> list[Stretch]:
    """Merges the stretches that overlap, or whose gap is short compared with their length."""
    joined: list[Stretch] = []
    for stretch in sorted(stretches, key=lambda stretch: stretch.start):
        last = joined[-1] if joined else None
        gap = (
            stretch.start - last.stop if last and (last.cause == "swapped") == (stretch.cause == "swapped") else np.inf
        )
        if last and gap <= min(NEIGHBOURHOOD, (stretch.stop - last.start) // 20):
            joined[-1] = replace(last, stop=max(last.stop, stretch.stop))
        else:
            joined.append(stretch)
    return joined


def _swapped(seems: np.ndarray) -> Iterator[Stretch]:
    """Yields the stretches in which each side is in the other side's language."""
    right, crossed = ((seems == kind).sum(axis=1) for kind in (LanguageGuess.RIGHT, LanguageGuess.OTHER_SIDE))
    evidence = np.where(right > 0, -1.0, crossed / 2)
    is_all_of_it = not right.any() and (crossed == 2).sum() > 1  # However short the file.
    for start, stop in [(0, len(seems))] if is_all_of_it else _runs(evidence):
        if 2 * (crossed[start:stop] == 2).sum() >= (crossed[start:stop] == 1).sum():
            yield Stretch(start, stop, "swapped")


def _local_mean(values: np.ndarray) -> np.ndarray:
    sums, positions = np.concatenate([[0], np.cumsum(values, dtype="float64")]), np.arange(len(values), dtype="int32")
    low, high = np.maximum(positions - NEIGHBOURHOOD // 2, 0), np.minimum(positions + NEIGHBOURHOOD // 2, len(values))
    return ((sums[high] - sums[low]) / (high - low)).astype("float32")


def _length_evidence(lengths: np.ndarray) -> np.ndarray:
    """Returns each row's log-likelihood ratio for being misaligned, under two Laplace distributions.

    lengths: the logarithms of the two sides' lengths, [rows, 2].
    """
    source, target = (side - _local_mean(side) for side in lengths.T)
    mismatch = np.abs(target - source)
    aligned = np.clip(1.2 * np.quantile(_local_mean(mismatch), 0.1), *USUAL_MISMATCH)
    unrelated = np.maximum(_local_mean(np.abs(np.roll(target, LARGEST_SLIP + 3) - source)), aligned)
    return np.minimum(np.log(aligned / unrelated) + mismatch * (1 / aligned - 1 / unrelated), MOST_FROM_ONE_ROW)


def _flag_evidence(flags: np.ndarray) -> np.ndarray:
    """Returns each row's log-likelihood ratio for being misaligned, from a yes-or-no feature, bool [rows, 2].

    Some languages spell out what others write as digits, so the usual mismatch is estimated from nearby rows.
    """
    source, target = map(_local_mean, flags.T)
    aligned = np.minimum(np.abs(source - target) + FLAG_MISMATCH, 0.9)
    unrelated = np.maximum(np.minimum(source + target - 2 * source * target, 0.9), aligned)
    differ = flags[:, 0] != flags[:, 1]
    return np.log(np.where(differ, unrelated / aligned, (1 - unrelated) / (1 - aligned))).clip(max=MOST_FROM_ONE_ROW)


def _slip_evidence(flags: np.ndarray, slip: int) -> np.ndarray:
    """Returns each row's evidence that the targets are shifted by exactly `slip` rows.

    In a sorted file, only the rows where the questions begin and end can show such a shift.
    """
    source, target = flags.T
    return MOST_FROM_ONE_ROW * ((source != target).astype("float32") - (source != np.roll(target, -slip)))


def _runs(evidence: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yields the ranges of rows in which the evidence adds up to enough.

    Each goes from a low of the running sum to its next high, where the sum rises by ENOUGH_EVIDENCE and then falls by
    as much or ends.
    """
    if not len(evidence):
        return
    total = np.concatenate([[0], np.cumsum(evidence, dtype="float64")])
    positions = [*range(0, len(evidence), BLOCK), len(evidence)]

    def refined(position: int, sign: int) -> int:
        first = max(position - BLOCK, 0)
        return first + int(np.argmax(sign * total[first : position + BLOCK + 1]))

    def first_of(low: int) -> int:
        """A stretch reaches an end of the file, unless the rows there clearly say otherwise."""
        return 0 if low < NEIGHBOURHOOD and total[low] > -NO_EVIDENCE else refined(low, -1)

    low, high, lowest, highest = 0, None, 0.0, 0.0
    for position, value in zip(positions, total[positions].tolist(), strict=True):
        if high is None:
            if value <= lowest:
                low, lowest = position, value
            elif value > lowest + ENOUGH_EVIDENCE:
                high, highest = position, value
        elif value >= highest:
            high, highest = position, value
        elif value < highest - ENOUGH_EVIDENCE:
            yield first_of(low), refined(high, 1)
            low, high, lowest = position, None, value
    if high is not None:
        yield first_of(low), len(evidence) if total[-1] > highest - NO_EVIDENCE else refined(high, 1)


def _confirmed(features: list[np.ndarray]) -> tuple[Literal["slipped", "shuffled"], int] | None:
    """Returns the cause and the slip of a suspect stretch, or None if a look at the whole of it finds no fault.

    features: each [rows, 2], with the log lengths first.
    """
    rows = len(features[0])
    if rows < FEWEST_SLIPPED:
        return None
    # Changes from row to row, so that a slow trend in both sides is not taken for agreement.
    changes = [np.diff(feature, axis=0) for feature in features]
    as_it_is = _agreement(changes, 0)
    if as_it_is > MOST_AGREEMENT:
        return None
    for opening in (changes, [change[:NEIGHBOURHOOD] for change in changes]):  # Later slips may add to the first.
        reach = min(LARGEST_SLIP, len(opening[0]) // 4)
        agreement = {slip: _agreement(opening, slip) for slip in range(-reach, reach + 1)}
        best = max(agreement, key=agreement.__getitem__)
        # Changes that disagree in one row agree half as much in the next, without any slip.
        if agreement[best] > max(1.2 * abs(agreement[0]), MOST_AGREEMENT, BY_CHANCE / len(opening[0]) ** 0.5):
            return "slipped", best
    is_varied = changes[0].std(axis=0).min() > 0.2 or features[1].std(axis=0).min() > 0.25
    is_unrelated = max(as_it_is, -_agreement(changes[:1], 0)) < 0.12 + 1 / rows**0.5
    return ("shuffled", 0) if rows >= FEWEST_SHUFFLED and is_varied and is_unrelated else None


def _agreement(features: list[np.ndarray], slip: int) -> float:
    """Returns the correlation of the sources with the targets `slip` rows later, in the feature that shows it best."""
    found = []
    for feature in features:
        source, target = (
            feature[max(-slip, 0) : len(feature) - max(slip, 0), 0],
            feature[max(slip, 0) : len(feature) + min(slip, 0), 1],
        )
        varies = min(source.std(), target.std()) > 0.1
        if varies and min(np.count_nonzero(source), np.count_nonzero(target)) >= FEWEST_SLIPPED // 2:
            found.append(float(source @ target / np.sqrt((source @ source) * (target @ target))))
    return max(found, default=0.0)
