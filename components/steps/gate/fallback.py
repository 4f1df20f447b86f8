"""The gate for the version that brings a run's memory when its candidate fails."""

from dataclasses import replace

from components.metrics.results import Evaluation, Verdict
from components.metrics.verdict import decide
from components.release.verdicts import unless_the_graph_regresses
from components.settings import GateSettings


def with_fallback(verdict: Verdict, result: Evaluation, settings: GateSettings, has_baseline: bool) -> Verdict:
    """Publishes the fallback in the candidate's place if it does no harm. verdict: on the candidate."""
    if not (fallback := result.fallback):
        return verdict
    own = decide(fallback.sets, fallback.bleu, settings, has_baseline, must_improve=False)
    own = unless_the_graph_regresses(own, fallback, settings) if own.publish else own
    candidate_sets = verdict.candidate_sets or verdict.sets
    if not own.publish:
        reason = f"The trained model fails the gate, and so does the new memory without it. {own.reason}"
        return Verdict(False, reason, candidate_sets, verdict.against_pretrained)
    weights = "It has" if verdict.falls_back else "The served weights are published again, with"
    memory = "the new memory" if result.fallback_takes_new_pairs else "a memory that leaves the new pairs out"
    return replace(
        verdict,
        publish=True,
        reason=f"{verdict.reason} {weights} {memory}.",
        sets=own.sets,
        falls_back=True,
        keeps_weights=not verdict.falls_back,
        candidate_sets=candidate_sets,
    )
