"""The gate's rules."""

import math
from collections.abc import Sequence
from dataclasses import replace

from components.metrics.results import SetResult, Verdict
from components.metrics.significance import holm
from components.settings import GateSettings

FEWEST_PAIRS_FOR_TOLERANCE = 200
NOTHING_TO_TEST_ON = "There are no test pairs, so the pretrained model is not scored."
NO_GAIN = "No test set is significantly better. The new pairs are tried again with the next drop."
BY_CHANCE = (
    "Its translations fit other sentences' references about as well as their own, so the pairs may be misaligned, "
    "or too few to tell."
)


def decide(
    sets: Sequence[SetResult],
    bleu: float | None,
    settings: GateSettings,
    has_baseline: bool,
    must_improve: bool,
    baseline: str = "the served model",
) -> Verdict:
    """Returns whether the candidate passes and why."""
    sets = adjusted(sets, settings)
    must_improve = must_improve and settings.require == "improvement"
    if bleu is None:
        has_floor = settings.min_bleu is not None
        advice = " gate.min_bleu needs some, so set data.test." if has_floor else ""
        return Verdict(not has_floor, NOTHING_TO_TEST_ON + advice, sets)
    if settings.min_bleu is not None and bleu < settings.min_bleu:
        return Verdict(False, f"BLEU {bleu:.2f} is below the floor of {settings.min_bleu:g} (gate.min_bleu).", sets)
    if not has_baseline:
        return Verdict(True, "This is the first model.", sets)
    if not any(result.comparison for result in sets):
        return Verdict(False, "The served model trained on every test sentence, so the two cannot be compared.", sets)
    if regressions := [found for result in sets if (found := regression_on(result, settings, baseline))]:
        return Verdict(False, " ".join(regressions), sets)
    gains = [
        f"{result.name} ({result.change}, {p_value(result.p_adjusted)})"
        for result in sets
        if result.p_adjusted is not None and result.standing == "better"
    ]
    if gains:
        return Verdict(True, f"Significantly better on {' and '.join(gains)}, with no regression.", sets)
    if must_improve and all(result.by_chance for result in sets):
        return Verdict(False, BY_CHANCE, sets)
    if must_improve:
        in_chrf_alone = [
            f"{result.name} gains in chrF but loses in BLEU ({result.change}), which does not count."
            for result in sets
            if _is_significant(result, settings) and _loses_bleu(result)
        ]
        return Verdict(False, " ".join([*in_chrf_alone, NO_GAIN]), sets)
    return Verdict(True, "No test set shows a regression, which is all that this run needs.", sets)


def adjusted(sets: Sequence[SetResult], settings: GateSettings) -> list[SetResult]:
    """Corrects the p-values for the number of test sets, and says of each set how it stands."""
    corrected = iter(holm([result.tested.p_better for result in sets if result.tested]))
    sets = [replace(result, p_adjusted=next(corrected)) if result.comparison else result for result in sets]
    return with_standings(sets, settings)


def with_standings(sets: Sequence[SetResult], settings: GateSettings) -> list[SetResult]:
    """Says of each compared set whether it is better or worse for the gate. The p-values must be adjusted already."""

    def judged(result: SetResult) -> SetResult:
        if regression_on(result, settings):
            return replace(result, standing="worse")
        is_better = _is_significant(result, settings) and not _loses_bleu(result) and not result.by_chance
        return replace(result, standing="better" if is_better else "same")

    return [judged(result) if result.comparison else result for result in sets]


def _is_significant(result: SetResult, settings: GateSettings) -> bool:
    return result.p_adjusted is not None and result.p_adjusted <= settings.significance


def _loses_bleu(result: SetResult) -> bool:
    """chrF favours recall, so a model can gain in it just by writing more. BLEU shows that."""
    return result.comparison is not None and result.comparison.difference < 0


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def regression_on(result: SetResult, settings: GateSettings, baseline: str = "the served model") -> str | None:
    """Returns a sentence that describes the candidate's regression on this set, or None if there is none."""
    if (comparison := result.comparison) is None:
        return None
    if result.pairs - result.left_out < FEWEST_PAIRS_FOR_TOLERANCE:
        if comparison.p_worse > settings.significance:
            return None
        return (
            f"{result.name} is significantly worse ({comparison.difference:+.2f} BLEU, {p_value(comparison.p_worse)})."
        )
    best = max(comparison.baseline, result.best_earlier or 0)
    if round(drop := best - comparison.candidate, 9) <= settings.tolerance:  # The two were summed differently.
        return None
    since = baseline if math.isclose(best, comparison.baseline) else "the best earlier score"
    return f"{result.name} lost {drop:.2f} BLEU against {since}, and the tolerance is {settings.tolerance:g}."
