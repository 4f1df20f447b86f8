"""The gate's rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from components.evaluate.significance import Difference, holm
from components.settings import GateSettings

FEWEST_PAIRS_FOR_TOLERANCE = 200
NOTHING_TO_LEARN = "The changed files hold no pair that can be trained on. See what was dropped, and the warnings."


@dataclass(frozen=True)
class SetResult:
    """`bleu` and `chrf` are the candidate's, on all pairs. `comparison` omits those that the served model saw."""

    name: str
    pairs: int
    bleu: float
    chrf: float
    left_out: int = 0
    comparison: Difference | None = None
    digest: str | None = None  # Of the compared pairs, for a user's set.
    best_earlier: float | None = None  # On those pairs, in the served version's line.
    p_adjusted: float | None = None  # `p_better` after Holm's correction.


@dataclass(frozen=True)
class Verdict:
    publish: bool
    reason: str
    sets: list[SetResult]


def decide(
    sets: Sequence[SetResult], bleu: float, settings: GateSettings, has_baseline: bool, must_improve: bool
) -> Verdict:
    adjusted = iter(holm([each.comparison.p_better for each in sets if each.comparison]))
    sets = [replace(each, p_adjusted=next(adjusted)) if each.comparison else each for each in sets]
    passes, reason = _judge(sets, bleu, settings, has_baseline, must_improve and settings.require == "improvement")
    if settings.publish == "manual":
        outcome = "passes" if passes else "fails"
        return Verdict(False, f"Held for `promote` (gate.publish: manual). It {outcome} the gate. {reason}", sets)
    return Verdict(passes, reason, sets)


def _judge(
    sets: list[SetResult], bleu: float, settings: GateSettings, has_baseline: bool, must_improve: bool
) -> tuple[bool, str]:
    if settings.min_bleu is not None and bleu < settings.min_bleu:
        return False, f"BLEU {bleu:.2f} is below the floor of {settings.min_bleu:g} (gate.min_bleu)."
    if not has_baseline:
        return True, "This is the first model."
    if not any(each.comparison for each in sets):
        return False, "The served model trained on every test sentence, so the two cannot be compared."
    if regressions := [found for each in sets if (found := _regression(each, settings))]:
        return False, " ".join(regressions)
    gains = [
        f"{each.name} ({each.comparison.difference:+.2f} BLEU, p = {each.p_adjusted:.3f})"
        for each in sets
        if each.comparison and each.p_adjusted is not None and each.p_adjusted <= settings.significance
    ]
    if gains:
        return True, f"Significantly better on {' and '.join(gains)}, with no regression."
    if must_improve:
        return False, "No test set is significantly better. The new pairs are tried again with the next drop."
    return True, "No test set shows a regression, which is all that this run needs."


def _regression(result: SetResult, settings: GateSettings) -> str | None:
    if (comparison := result.comparison) is None:
        return None
    if result.pairs - result.left_out < FEWEST_PAIRS_FOR_TOLERANCE:
        if comparison.p_worse > settings.significance:
            return None
        return (
            f"{result.name} is significantly worse ({comparison.difference:+.2f} BLEU, p = {comparison.p_worse:.3f})."
        )
    best = max(comparison.baseline, result.best_earlier or 0)
    if (drop := best - comparison.candidate) <= settings.tolerance:
        return None
    since = "the served model" if best == comparison.baseline else "the best earlier score"
    return f"{result.name} lost {drop:.2f} BLEU against {since}, and the tolerance is {settings.tolerance:g}."
