"""Turns a run's judgement into a verdict for each part, and says what the run publishes."""

from dataclasses import dataclass, field, replace

from components.dataset.selection import Summary
from components.metrics.results import Evaluation, SetResult
from components.metrics.verdict import adjusted, regression_on
from components.models.pretrained import descends_from
from components.release.judging import HELD, SERVED, Choice, Compare, Judgement, Trial, judge
from components.release.parts import IS_SERVED, LACKING, key_of
from components.release.plan import Plan
from components.workspace.decisions import AS_PRETRAINED, NEW_DATA, PARTS, Part, PartVerdict
from model.settings import AUTO

NOTHING_TO_LEARN = "The changed files hold no pair that can be trained on. See what was dropped, and the warnings."
NOTHING_PASSED = "No version is published, since no new pair can be used."
TOO_FEW_PAIRS = "Training waits for a pair to test on, and one in twenty is held out. Add pairs, or set data.test."
NO_WEIGHTS = "It waits for the first weights that pass the gate."


@dataclass(frozen=True)
class Conclusion:
    """What a run has decided."""

    parts: dict[Part, PartVerdict]
    reason: str
    publishes: Choice | None
    shown: tuple[Choice, Choice | None]  # The comparison whose scores stand for the run.
    scores: Evaluation
    candidate_sets: list[SetResult] = field(default_factory=list)  # If other weights take the trained ones' place.
    against_pretrained: list[SetResult] = field(default_factory=list)
    awaits_approval: bool = False
    keeps_candidate: bool = False  # It has something that is not published, for `promote`.
    warnings: list[str] = field(default_factory=list)


def conclude(plan: Plan, summary: Summary, compare: Compare, memory_is_new: bool, copying: float | None) -> Conclusion:
    """copying: the BLEU of the sources themselves. Compared with None, a choice meets the served version as it is."""
    gate = plan.job.gate
    by_the_memory = compare(SERVED, None).sets if memory_is_new and plan.base else []
    found = judge(_trial(plan, summary, copying), compare)
    passes = bool(found.accepted or (memory_is_new and found.best))
    publishes = found.best if passes and gate.publish == "automatic" else None

    has_version = bool(publishes or (plan.published_first and gate.publish == "automatic"))
    shown = (found.accepted if has_version else found.tried) or (SERVED, None)
    scores, trained = compare(*shown), found.verdicts.get("weights")

    parts = {part: _verdict(part, plan, summary, found, memory_is_new) for part in PARTS}
    reason = _reason(plan, parts, found, sum(summary.held.values()))
    awaits_approval = passes and not publishes and all(verdict.passes for verdict in found.verdicts.values())
    if gate.publish == "manual" and (passes or found.verdicts):
        reason = f"{HELD.format('passes' if awaits_approval else 'fails')} {reason}"
        parts = {part: _held(verdict, plan, summary, part) for part, verdict in parts.items()}
    losses = (regression_on(replace(scored, best_earlier=None), gate) for scored in by_the_memory)
    return Conclusion(
        parts,
        reason,
        publishes,
        shown,
        replace(scores, sets=adjusted(scores.sets, gate)),
        trained.sets if trained and has_version and not trained.passes else [],
        found.against_pretrained,
        awaits_approval,
        any(verdict.run == plan.run for verdict in parts.values()) or bool(found.tried and not publishes),
        [f"With the new memory alone, {loss} Check the newest pairs." for loss in losses if loss],
    )


def _trial(plan: Plan, summary: Summary, copying: float | None) -> Trial:
    trial = Trial(
        plan.job.gate,
        summary.built,
        has_base=plan.base is not None,
        must_improve=summary.decision.require == "improvement",
        serves_pretrained=plan.serves_pretrained,
        floor_of_copying=copying if plan.job.model.pretrained == AUTO else None,
    )
    if not plan.pretrained or summary.decision.train == "nothing":
        return trial
    # A served descendant has shown that the team's pairs help, so its successors need only do no harm.
    is_proven = plan.base and descends_from(plan.base.manifest(), plan.pretrained) and not plan.serves_pretrained
    return replace(trial, against_pretrained="no_regression" if is_proven else "improvement")


def lacking_of(part: Part, plan: Plan, summary: Summary | None = None) -> dict[str, str]:
    """Returns a phrase for each kind of change that the served version lacks if it does not get this part."""
    if part == "weights":
        return (summary or plan).changes.described()
    applied = plan.base.manifest().fingerprint if plan.base else {}
    differs = key_of(applied, part) != key_of(plan.fingerprint, part)
    return LACKING[part] if differs and (plan.base or part == "memory") else {}


def _verdict(part: Part, plan: Plan, summary: Summary, found: Judgement, memory_is_new: bool) -> PartVerdict:
    key, lacking, verdict = key_of(plan.fingerprint, part), lacking_of(part, plan, summary), found.verdicts.get(part)
    if not found.best and part != "weights":
        return PartVerdict(key, "held", NO_WEIGHTS, run=plan.run)
    if part == "memory":
        if memory_is_new:
            return PartVerdict(key, "passed", "The memory has its new pairs and settings.")
        return plan.published_first or PartVerdict(key, "unchanged", IS_SERVED)
    if part == "decoding" and not plan.base:
        return PartVerdict(key, "passed", "It comes with the first weights.")
    if part in plan.standing:
        return plan.standing[part]

    new_data = {kind: what for kind, what in lacking.items() if kind in NEW_DATA}
    if verdict and not verdict.passes and (part == "weights" or lacking):
        is_pretrained = part == "weights" and found.best and found.best.weights == "pretrained"
        return PartVerdict(key, "rejected", verdict.reason, new_data if is_pretrained else lacking, plan.run)
    if new_data and summary.decision == AS_PRETRAINED:
        return PartVerdict(key, "held", TOO_FEW_PAIRS, new_data)
    if verdict and (part == "weights" or lacking):
        return PartVerdict(key, "passed", verdict.reason)
    return PartVerdict(key, "unchanged", IS_SERVED)


def _held(verdict: PartVerdict, plan: Plan, summary: Summary, part: Part) -> PartVerdict:
    """Returns the verdict under `gate.publish: manual`."""
    if verdict.outcome != "passed" or verdict == plan.published_first:
        return verdict
    reason = f"{HELD.format('passes')} {verdict.reason}"
    return PartVerdict(verdict.key, "held", reason, lacking_of(part, plan, summary), plan.run)


def _reason(plan: Plan, parts: dict[Part, PartVerdict], found: Judgement, held: int) -> str:
    """Joins the reasons of the parts that this run has judged. held: how many pairs wait for a reviewer."""
    memory, weights = parts["memory"], parts["weights"]
    reasons = {part: verdict.reason for part, verdict in found.verdicts.items()}
    if len(reasons) > 1:
        reasons = {part: f"The {part}: {reason}" for part, reason in reasons.items()}
    if not reasons and weights.reason == TOO_FEW_PAIRS:
        reasons["weights"] = TOO_FEW_PAIRS
    if memory.reason not in (IS_SERVED, NO_WEIGHTS) and (plan.base or not memory.is_served):
        reasons["memory"] = memory.reason
    if held:
        return f"{' '.join(reasons.values()) or NOTHING_PASSED} {held:,} pair(s) are held for review."
    return " ".join(reasons.values()) or NOTHING_TO_LEARN
