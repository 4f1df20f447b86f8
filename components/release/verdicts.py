"""Applies the gate's rules to a run's candidate. Evaluate asks too, to know whether it must score a fallback."""

from dataclasses import replace

from components.dataset.selection import Summary
from components.metrics.results import Evaluation, Verdict
from components.metrics.verdict import NOTHING_TO_LEARN, decide, held_if_manual, is_waiting_for_approval, regression_on
from components.models.pretrained import descends_from, is_untrained
from components.release.pending import TOO_FEW_PAIRS
from components.release.plan import Plan
from components.settings import GateSettings
from components.workspace.decisions import AS_PRETRAINED
from model.origin import Pretrained
from model.settings import AUTO
from serving.version import Manifest


def verdict_on_candidate(plan: Plan, summary: Summary, result: Evaluation) -> Verdict:
    """Returns whether the candidate meets what the run's decision and the gate's settings require."""
    strict = summary.decision.require == "improvement"
    if plan.pretrained and result.pretrained:
        served = plan.served.manifest() if plan.served else None
        verdict = decide_with_pretrained(result, plan.job.gate, plan.pretrained, served, strict)
    else:
        verdict = decide(result.sets, result.bleu, plan.job.gate, plan.baseline is not None, strict)
    if verdict.falls_back and result.pretrained:
        own = unless_the_graph_regresses(verdict, result.pretrained, plan.job.gate)
        reason = f"The trained model fails the gate, and so does the pretrained one. {own.reason}"
        verdict = own if own.publish else Verdict(False, reason, verdict.candidate_sets, verdict.against_pretrained)
    elif verdict.publish or is_waiting_for_approval(verdict.reason):
        verdict = unless_the_graph_regresses(verdict, result, plan.job.gate)
    if plan.job.model.pretrained == AUTO and summary.decision.work != "export":
        verdict = unless_worse_than_copying(verdict, result)
    only_pairs_changed = {*plan.changed} & {"train", "texts"} and {*plan.changed} <= {"train", "texts", "weights"}
    # A dev set changes the version's calibration. A test set or a gate's setting changes nothing in it.
    lost_a_file = (plan.inputs.unused or summary.unused) and "dev" not in plan.changed and not plan.fresh
    if not (only_pairs_changed or lost_a_file) or result.memory.is_new:
        return verdict
    if not summary.changes.described() and summary.decision.train == "nothing":
        return replace(verdict, publish=False, reason=NOTHING_TO_LEARN)
    if only_pairs_changed and summary.decision == AS_PRETRAINED and plan.serves_pretrained and not plan.fresh:
        return replace(verdict, publish=False, reason=TOO_FEW_PAIRS)
    return verdict


def unless_worse_than_copying(verdict: Verdict, result: Evaluation) -> Verdict:
    """Returns the verdict, or a rejection if the weights that it would publish do worse than no translation at all."""
    bleu, copying = (
        (result.pretrained if verdict.falls_back and result.pretrained else result).bleu,
        result.baselines.get("copy"),
    )
    if not (verdict.publish or is_waiting_for_approval(verdict.reason)) or bleu is None or bleu >= (copying or 0):
        return verdict
    reason = (
        f"BLEU {bleu:.2f} is below the {copying:.2f} of copying the source, which `model.pretrained: auto` never "
        "publishes. Add more pairs, or name a pretrained model."
    )
    return Verdict(False, reason, verdict.candidate_sets or verdict.sets, verdict.against_pretrained)


def unless_the_graph_regresses(verdict: Verdict, result: Evaluation, settings: GateSettings) -> Verdict:
    """Returns the verdict on a version's engine, or a rejection if its SavedModel is worse than the served one's."""
    sets = result.engine.graph_sets if result.engine else []
    if not (regressions := [found for scored in sets if (found := regression_on(scored, settings))]):
        return verdict
    reason = f"Its engine passes, but not the SavedModel, which TF Serving runs: {' '.join(regressions)}"
    return replace(verdict, publish=False, reason=reason)


def decide_with_pretrained(
    result: Evaluation, settings: GateSettings, pretrained: Pretrained, served: Manifest | None, must_improve: bool
) -> Verdict:
    """Returns whether to publish the candidate, the pretrained model or neither.

    must_improve: on the served version. Either must also pass against that.
    """
    assert result.pretrained is not None
    automatic = replace(settings, publish="automatic")

    def against_served(system: Evaluation) -> Verdict:
        return decide(system.sets, system.bleu, automatic, served is not None, must_improve)

    # A served descendant has shown that the team's pairs help, so its successors need only do no harm.
    is_proven = served is not None and descends_from(served, pretrained) and not is_untrained(served, pretrained)
    against = decide(result.against_pretrained, result.bleu, automatic, True, not is_proven, "the pretrained model")
    reason = f"Against the pretrained model: {against.reason}"
    verdict = replace(against_served(result), against_pretrained=against.sets)
    if against.publish:
        return held_if_manual(verdict if served else replace(verdict, reason=reason), settings)
    fallback = against_served(result.pretrained)
    if fallback.publish and settings.publish == "automatic" and not (served and is_untrained(served, pretrained)):
        reason = f"{reason} So the pretrained model is published as it is."
        return Verdict(True, reason, fallback.sets, against.sets, falls_back=True, candidate_sets=verdict.sets)
    return held_if_manual(replace(verdict, publish=False, reason=reason), settings)
