"""The record of a run that made a candidate."""

from collections import Counter
from dataclasses import replace
from typing import Any

from components.corpus.cleaning.rules import NOTABLE_SHARE, RULES
from components.dataset.selection import Summary
from components.metrics.baselines import unbeaten
from components.metrics.results import Evaluation, SyntheticResult, Verdict
from components.release.memory import served_memory
from components.release.pending import pending_after_verdict
from components.release.plan import Plan
from components.workspace.records import Record
from components.workspace.unused import summary_of


def draft_record(
    plan: Plan, summary: Summary, too_long: int, training: dict[str, Any], evaluation: Evaluation, verdict: Verdict
) -> Record:
    """Returns the run's record without its version and `candidate_dir`, which publishing fills in."""
    shown = (evaluation.fallback or evaluation.pretrained or evaluation) if verdict.falls_back else evaluation
    scores, is_trained = shown.scores, bool(training.get("recipe")) and not verdict.falls_back
    to_beat = {name: bleu for name, bleu in evaluation.baselines.items() if is_trained or name != "pretrained"}
    unused = plan.inputs.unused + summary.unused
    record = Record(
        run=plan.run,
        status="published" if verdict.publish else "rejected",
        reason=f"{verdict.reason} {summary_of(unused)}".strip(),
        version=None,
        started=plan.started,
        attempt=plan.attempt,
        parent=plan.baseline,
        work=summary.decision.work,
        decision=summary.decision,
        bleu=shown.bleu,
        chrf=scores.chrf if scores else None,
        signature=scores.signature if scores else None,
        pairs={**summary.pairs, "train": summary.pairs["train"] - too_long},
        dropped=dict(Counter(summary.dropped) + Counter(too_long=too_long)),
        new_pairs=summary.new_pairs,
        removed_pairs=summary.removed_pairs,
        files={str(file.corpus): file.digest for file in plan.inputs.trainable},
        sets=verdict.sets,
        samples=shown.samples,
        warnings=plan.inputs.warnings + summary.warnings + (unbeaten(scores.bleu, to_beat) if scores else []),
        training=training,
        evaluation_seconds=evaluation.seconds,
        fingerprint=plan.tried,
        left_out=summary.left_out,
        pretrained=plan.pretrained,
        baselines=evaluation.baselines,
        against_pretrained=verdict.against_pretrained,
        fell_back=verdict.falls_back,
        kept_weights=verdict.keeps_weights,
        candidate_sets=verdict.candidate_sets,
        confidence=shown.confidence,
        engine=shown.engine,
        teacher=evaluation.teacher,
        unused_files=unused,
        **(shown.memory if verdict.publish else served_memory(plan)).fields,
    )
    return replace(record, pending=pending_after_verdict(plan, summary.changes, record))


def with_synthetic(record: Record, made: dict[str, SyntheticResult], trained_on: int) -> Record:
    """Adds what Synthesize has made. trained_on: how many of those pairs fit the model."""
    warnings = [
        f"synthetic.{kind}: {lost:,} texts or their translations break a cleaning rule, and {result.pairs:,} pairs are "
        f"left. Check the text, and that {result.model} translates it well."
        for kind, result in made.items()
        if (lost := sum(result.dropped.get(rule, 0) for rule in RULES)) > NOTABLE_SHARE * (lost + result.pairs)
    ]
    if too_long := sum(result.pairs for result in made.values()) - trained_on:
        warnings.append(f"{too_long:,} synthetic pair(s) have more pieces than model.max_length, and are left out.")
    pairs = record.pairs | {"synthetic": trained_on}
    return replace(record, synthetic=made, pairs=pairs, warnings=record.warnings + warnings)
