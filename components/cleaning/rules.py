"""The rules that judge the pairs of one file. Duplicates and held-out pairs are a matter of all files together."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from components.cleaning.alignment import SMOOTHING, Stretch, misaligned_stretches
from components.cleaning.language import Seems
from components.cleaning.signs import Signs
from components.settings import CleaningSettings, Job
from serving.settings import primary_language

LONGEST_PIECE = 16  # SentencePiece's limit, in characters. A text over this many times max_length cannot fit.
SHORTEST_IDENTIFIED = 30  # In letters of an alphabet.
USUAL_RATIO_WEIGHT = 20  # In a file of this many pairs, its own ratio counts as much as 1:1.
NOTABLE_SHARE = 0.3


@dataclass(frozen=True)
class _File:
    signs: Signs
    job: Job
    stretches: list[Stretch]

    @property
    def settings(self) -> CleaningSettings:
        return self.job.cleaning


def _empty(file: _File) -> np.ndarray:
    return file.signs["characters"].min(axis=1) < file.settings.min_characters


def _too_long(file: _File) -> np.ndarray:
    most = file.settings.max_characters or LONGEST_PIECE * file.job.model.max_length
    return file.signs["characters"].max(axis=1) > most


def _misaligned(file: _File) -> np.ndarray:
    within = np.zeros(len(file.signs["length"]), "bool")
    for stretch in file.stretches:
        within[stretch.start : stretch.stop] = True
    return within


def _untranslated(file: _File) -> np.ndarray:
    languages = file.job.languages
    return file.signs["is_copy"] & (primary_language(languages.source) != primary_language(languages.target))


def _wrong_language(file: _File) -> np.ndarray:
    signs = file.signs
    is_judged = (signs["length"] >= SHORTEST_IDENTIFIED) & signs["is_prose"]
    return (is_judged & (signs["seems"] >= Seems.OTHER_SIDE)).any(axis=1)


def _length_ratio(file: _File) -> np.ndarray:
    lengths = file.signs["length"]
    ratios = np.log((lengths[:, 1] + SMOOTHING) / (lengths[:, 0] + SMOOTHING))
    whole = ratios[~_empty(file) & ~file.signs["is_copy"]]
    usual = np.median(whole) * len(whole) / (len(whole) + USUAL_RATIO_WEIGHT) if len(whole) else 0
    return np.abs(ratios - usual) > np.log(file.settings.max_ratio)


# A pair counts under the first that it breaks. A field of `CleaningSettings` with a rule's name turns it off.
RULES: dict[str, Callable[[_File], np.ndarray]] = {
    "empty": _empty,
    "too_long": _too_long,
    "misaligned": _misaligned,
    "untranslated": _untranslated,
    "wrong_language": _wrong_language,
    "length_ratio": _length_ratio,
    "placeholders": lambda file: file.signs["placeholders_differ"],
}


def judge(name: str, signs: Signs, lines: np.ndarray, job: Job) -> tuple[np.ndarray, list[str]]:
    """Returns, for each pair, 0 or the place in RULES from 1 of the first that it breaks; and warnings."""
    file = _File(signs, job, misaligned_stretches(signs) if job.cleaning.misaligned else [])
    broken, warnings = np.zeros(len(lines), "uint8"), _about(name, file.stretches, lines)
    for number, (rule, breaks) in enumerate(RULES.items(), 1):
        if getattr(job.cleaning, rule, True):
            hit = breaks(file) & (broken == 0)
            broken[hit] = number
            if rule not in ("empty", "too_long", "misaligned") and hit.sum() > max(2, NOTABLE_SHARE * len(lines)):
                warnings.append(
                    f"{name}:{lines[hit][0]}: {hit.sum():,} of its {len(lines):,} pairs break the rule {rule}. Check "
                    f"its languages and columns or, if the pairs are good, set `cleaning.{rule}: false`."
                )
    return broken, warnings


def _about(name: str, stretches: list[Stretch], lines: np.ndarray, most: int = 5) -> list[str]:
    warnings = []
    for stretch in stretches[:most]:
        way = "after" if stretch.slip > 0 else "before"
        cause = {
            "slipped": f"each translation stands {abs(stretch.slip)} line(s) {way} its source. Find the missing line",
            "shuffled": "the sides do not match, as if one were shuffled. Export both again",
            "swapped": "source and target are swapped. Swap them, or for a whole table set `columns: [2, 1]`",
        }[stretch.cause]
        first, last = lines[stretch.start], lines[stretch.stop - 1]
        warnings.append(f"{name}: misaligned from about line {first} to {last}: {cause}.")
    return warnings + [f"{name}: {len(stretches) - most:,} more stretches are misaligned."] * (len(stretches) > most)
