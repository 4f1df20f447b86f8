"""The rules of publishing. Each part is compared with a version that differs from it in that part alone.

They are pure, but for `compare`, which gives the scores of one choice of parts against another.
"""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Protocol

from components.metrics.results import Evaluation, SetResult, Verdict
from components.metrics.verdict import decide, regression_on
from components.settings import GateSettings
from components.workspace.decisions import Part

HELD = "Held for `promote` (gate.publish: manual). It {} the gate."


class Choice(NamedTuple):
    """Which weights and which decoding a version has. All the choices of a run have its new memory."""

    weights: Literal["served", "pretrained", "new"]
    decoding: Literal["served", "new"]

    def __str__(self) -> str:
        return f"{self.weights}-{self.decoding}"


SERVED = Choice("served", "served")


class Compare(Protocol):
    """Scores one choice against another. by_graph: the SavedModel's own scores are wanted too."""

    def __call__(self, choice: Choice, other: Choice | None, /, by_graph: bool = False) -> Evaluation: ...


@dataclass(frozen=True)
class Trial:
    """What a run has built, and what its weights must show."""

    gate: GateSettings
    built: tuple[Part, ...]
    has_base: bool = True  # A version for the same languages is served.
    must_improve: bool = False
    # What trained weights must show against their pretrained model, if they have one:
    against_pretrained: Literal["improvement", "no_regression"] | None = None
    serves_pretrained: bool = False
    floor_of_copying: float | None = None  # The BLEU below which `model.pretrained: auto` publishes no weights.


@dataclass(frozen=True)
class Judgement:
    """The verdict on each part that was compared, and the best version that they add up to."""

    verdicts: dict[Part, Verdict]
    best: Choice | None  # None if there is no version that could be served.
    tried: tuple[Choice, Choice | None] | None = None  # The last candidate, and what it was compared with.
    accepted: tuple[Choice, Choice | None] | None = None  # Likewise, the last one that passed.
    against_pretrained: list[SetResult] = field(default_factory=list)


def judge(trial: Trial, compare: Compare) -> Judgement:
    """Tries the decoding and then the weights on the best version so far, so what is published is what was scored."""
    found = Judgement({}, SERVED if trial.has_base else None)
    if "decoding" in trial.built and found.best:
        pair = Choice("served", "new"), SERVED
        found = _with(found, "decoding", pair, _scored(compare, pair, trial.gate, True, must_improve=False))
    return _judge_weights(trial, compare, found) if "weights" in trial.built else found


def _judge_weights(trial: Trial, compare: Compare, found: Judgement) -> Judgement:
    base = found.best
    trained, pretrained = (Choice(weights, base.decoding if base else "new") for weights in ("new", "pretrained"))
    verdict = _on_weights(compare, (trained, base), trial)
    if not trial.against_pretrained:
        return _with(found, "weights", (trained, base), verdict)

    beside, must_beat = compare(trained, pretrained), trial.against_pretrained == "improvement"
    against = decide(beside.sets, beside.bleu, trial.gate, True, must_beat, "the pretrained model")
    found, reason = replace(found, against_pretrained=against.sets), f"Against the pretrained model: {against.reason}"
    if against.passes:
        is_first = verdict.passes and not base
        return _with(found, "weights", (trained, base), replace(verdict, reason=reason) if is_first else verdict)
    # The pretrained model is then the only candidate left. Under manual publishing, a person has the choice.
    if not trial.serves_pretrained and trial.gate.publish == "automatic":
        if (instead := _on_weights(compare, (pretrained, base), trial)).passes:
            found = replace(found, best=pretrained, accepted=(pretrained, base))
        reason += " So the pretrained model is published as it is." if instead.passes else ""
        reason += "" if instead.passes else f" The pretrained model fails the gate too: {instead.reason}"
    return _with(found, "weights", (trained, base), replace(verdict, passes=False, reason=reason))


def _with(found: Judgement, part: Part, pair: tuple[Choice, Choice | None], verdict: Verdict) -> Judgement:
    found = replace(found, verdicts={part: verdict} | found.verdicts, tried=pair)
    return replace(found, best=pair[0], accepted=pair) if verdict.passes else found


def _on_weights(compare: Compare, pair: tuple[Choice, Choice | None], trial: Trial) -> Verdict:
    verdict, result = _scored(compare, pair, trial.gate, trial.has_base, trial.must_improve), compare(*pair)
    if verdict.passes and result.bleu is not None and result.bleu < (copying := trial.floor_of_copying or 0):
        reason = (
            f"BLEU {result.bleu:.2f} is below the {copying:.2f} of copying the source, which `model.pretrained: auto` "
            "never publishes. Add more pairs, or name a pretrained model."
        )
        return replace(verdict, passes=False, reason=reason)
    return verdict


def _scored(
    compare: Compare, pair: tuple[Choice, Choice | None], gate: GateSettings, has_base: bool, must_improve: bool
) -> Verdict:
    """Judges the version's engine, and requires no regression of its SavedModel either."""
    result = compare(*pair)
    verdict = decide(result.sets, result.bleu, gate, has_base, must_improve)
    sets = engine.graph_sets if verdict.passes and (engine := compare(*pair, by_graph=True).engine) else []
    if regressions := [found for scored in sets if (found := regression_on(scored, gate))]:
        reason = f"Its engine passes, but not the SavedModel, which TF Serving runs: {' '.join(regressions)}"
        return replace(verdict, passes=False, reason=reason)
    return verdict
