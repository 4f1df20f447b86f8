"""The rules that judge the pairs of one file. Duplicates and held-out pairs are a matter of all files together."""

from collections.abc import Callable, Container
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from components.corpus.cleaning.alignment import SMOOTHING, Stretch, misaligned_stretches
from components.corpus.cleaning.features import PairFeatures
from components.corpus.cleaning.language import LanguageGuess
from components.settings import CleaningSettings, Job
from serving.settings import primary_language

LONGEST_PIECE = 16  # SentencePiece's limit, in characters. A text over this many times max_length cannot fit.
SHORTEST_IDENTIFIED = 30  # In letters of an alphabet.
USUAL_RATIO_WEIGHT = 20  # In a file of this many pairs, its own ratio counts as much as 1:1.
NOTABLE_SHARE = 0.3
# A file has strays if at least this many of its judged sides, and this share of them, seem to be in another language.
FEWEST_STRAYS, STRAY_SHARE = 3, 0.03
SHORTEST_STRAY = 20  # In such a file, shorter texts are judged too, and so are those that are not running text.


@dataclass(frozen=True)
class _File:
    features: PairFeatures
    job: Job
    stretches: list[Stretch]

    @property
    def settings(self) -> CleaningSettings:
        return self.job.cleaning


def _empty(file: _File) -> np.ndarray:
    return file.features["characters"].min(axis=1) < file.settings.min_characters


def _too_long(file: _File) -> np.ndarray:
    most = file.settings.max_characters or LONGEST_PIECE * file.job.model.max_length
    return file.features["characters"].max(axis=1) > most


def _misaligned(file: _File) -> np.ndarray:
    within = np.zeros(len(file.features["length"]), "bool")
    for stretch in file.stretches:
        within[stretch.start : stretch.stop] = True
    return within


def _untranslated(file: _File) -> np.ndarray:
    languages = file.job.languages
    is_copy = file.features["is_copy"] & (primary_language(languages.source) != primary_language(languages.target))
    most = file.settings.max_unchanged * np.count_nonzero(file.features["characters"].min(axis=1))
    return is_copy if is_copy.sum() > most else is_copy & ~file.features["may_stay"]


def _wrong_language(file: _File) -> np.ndarray:
    features = file.features
    is_judged = (features["length"] >= SHORTEST_IDENTIFIED) & features["is_prose"]
    seems_wrong = (features["seems"] >= LanguageGuess.OTHER_SIDE) & ~features["is_copy"][:, None]
    # CLD2 takes many short strings for English, so those prove nothing about the file.
    is_weak = features["is_doubtful"] & (features["seems"] == LanguageGuess.OTHER_SIDE)
    strays, judged = (is_judged & seems_wrong & ~is_weak).sum(axis=0), is_judged.sum(axis=0)
    # Where a side is in its language throughout, a doubtful guess is more likely wrong than the text is.
    is_mixed = (strays >= FEWEST_STRAYS) & (strays >= STRAY_SHARE * judged)
    is_mixed = is_mixed | ((features["part_seems"] >= LanguageGuess.OTHER_SIDE) & (judged > FEWEST_STRAYS))
    is_short_stray = is_mixed & (features["seems"] == LanguageGuess.FOREIGN) & (features["length"] >= SHORTEST_STRAY)
    leans_away = is_mixed & is_judged & (features["seems"] == LanguageGuess.UNCLEAR) & features["is_doubtful"]
    is_stray = seems_wrong & (is_short_stray | is_judged & (is_mixed | ~features["is_doubtful"]))
    return (is_stray | leans_away).any(axis=1)


def _length_ratio(file: _File) -> np.ndarray:
    lengths = file.features["length"]
    ratios = np.log((lengths[:, 1] + SMOOTHING) / (lengths[:, 0] + SMOOTHING))
    whole = ratios[~_empty(file) & ~file.features["is_copy"]]
    usual = np.median(whole) * len(whole) / (len(whole) + USUAL_RATIO_WEIGHT) if len(whole) else 0
    return np.abs(ratios - usual) > np.log(file.settings.max_ratio)


# A pair counts under the first rule it breaks. A field of `CleaningSettings` with a rule's name turns it off.
RULES: dict[str, Callable[[_File], np.ndarray]] = {
    "empty": _empty,
    "too_long": _too_long,
    "garbled": lambda file: file.features["is_garbled"].any(axis=1),
    "misaligned": _misaligned,
    "untranslated": _untranslated,
    "wrong_language": _wrong_language,
    "length_ratio": _length_ratio,
    "placeholders": lambda file: file.features["placeholders_differ"],
}
_OF_ONE_SIDE = ("empty", "too_long", "garbled", "wrong_language")


def judge(name: str, features: PairFeatures, lines: np.ndarray, job: Job) -> tuple[np.ndarray, list[str]]:
    """Returns the first rule that each pair of a file breaks, and the warnings about the file.

    A rule is given as its position in RULES, counted from 1. A pair that breaks none gets 0.
    """
    file = _File(features, job, misaligned_stretches(features) if job.cleaning.misaligned else [])
    broken, warnings = _first_broken(file, RULES), _stretch_warnings(name, file.stretches, lines)
    for number, rule in enumerate(RULES, 1):
        hit = broken == number
        if rule == "garbled" and hit.any():
            warnings.append(
                f"{name}:{lines[hit][0]}: {hit.sum():,} of its pairs are garbled, as `TÃ¼r` is for `Tür`. Most "
                "likely it is UTF-8, and its entry's `encoding` or its own declaration says otherwise. If not, an "
                "earlier tool misread it, so export it again."
            )
        elif rule not in ("empty", "too_long", "misaligned") and hit.sum() > max(2, NOTABLE_SHARE * len(lines)):
            warnings.append(
                f"{name}:{lines[hit][0]}: {hit.sum():,} of its {len(lines):,} pairs break the rule {rule}. Check "
                f"its languages and columns or, if the pairs are good, set `cleaning.{rule}: false`."
            )
    return broken, warnings


def judge_text(part: pa.Table, job: Job) -> np.ndarray:
    """Does `judge` for monolingual text, by the rules that need only one side. part: the features of its lines."""
    features = {name: part[name].to_numpy()[:, None] for name in part.column_names}
    return _first_broken(_File(features | {"is_copy": np.zeros(len(part), "bool")}, job, []), _OF_ONE_SIDE)


def _first_broken(file: _File, rules: Container[str]) -> np.ndarray:
    broken = np.zeros(len(file.features["is_copy"]), "uint8")
    for number, (rule, breaks) in enumerate(RULES.items(), 1):
        if rule in rules and getattr(file.job.cleaning, rule, True):
            broken[breaks(file) & (broken == 0)] = number
    return broken


def _stretch_warnings(name: str, stretches: list[Stretch], lines: np.ndarray, most: int = 5) -> list[str]:
    """Returns a warning for each of the first misaligned stretches."""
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
