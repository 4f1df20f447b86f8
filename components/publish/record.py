"""The record of a run that made a candidate."""

from collections import Counter
from typing import Any

from components.evaluate.evaluation import Evaluation
from components.gate.verdict import Verdict
from components.ingest.selection import Summary
from components.plan.planning import Plan
from components.records import Record


def draft_record(
    plan: Plan, summary: Summary, too_long: int, training: dict[str, Any], evaluation: Evaluation, verdict: Verdict
) -> Record:
    """All but the version and the candidate's place, which publishing decides."""
    return Record(
        run=plan.run,
        status="published" if verdict.publish else "rejected",
        reason=verdict.reason,
        version=None,
        started=plan.started,
        attempt=plan.attempt,
        parent=plan.baseline,
        work=summary.work,
        bleu=evaluation.scores.bleu,
        chrf=evaluation.scores.chrf,
        signature=evaluation.scores.signature,
        pairs={**summary.pairs, "train": summary.pairs["train"] - too_long},
        dropped=dict(Counter(summary.dropped) + Counter(too_long=too_long)),
        new_pairs=summary.new_pairs,
        removed_pairs=summary.removed_pairs,
        files={str(each.corpus): each.digest for each in plan.inputs.train},
        sets=verdict.sets,
        samples=evaluation.samples,
        warnings=plan.inputs.warnings + summary.warnings,
        training=training,
        evaluation_seconds=evaluation.seconds,
        fingerprint=plan.fingerprint,
        left_out=summary.left_out,
    )
