"""The record of a run that made a candidate."""

from collections import Counter
from pathlib import Path
from typing import Any

from components.evaluate.evaluation import Evaluation
from components.gate.verdict import Verdict
from components.ingest.selection import Summary
from components.plan.planning import Plan
from components.records import Record, record_path, write_record


def record_run(
    plan: Plan,
    summary: Summary,
    too_long: int,
    training: dict[str, Any],
    candidate: Path,
    evaluation: Evaluation,
    verdict: Verdict,
    data_warnings: list[str],
) -> Record:
    workspace = plan.workspace
    record = Record(
        run=plan.run,
        status="published" if verdict.publish else "rejected",
        reason=verdict.reason,
        version=workspace.served_version(),
        started=plan.started,
        parent=plan.baseline,
        work=summary.work,
        candidate_dir=str(candidate.relative_to(workspace.root)),
        report=str(record_path(workspace, plan.run).relative_to(workspace.root)),
        bleu=evaluation.scores.bleu,
        chrf=evaluation.scores.chrf,
        signature=evaluation.scores.signature,
        pairs={**summary.pairs, "train": summary.pairs["train"] - too_long},
        dropped=dict(Counter(summary.dropped) + Counter(too_long=too_long)),
        new_pairs=summary.new_pairs,
        removed_pairs=summary.removed_pairs,
        files={str(each.corpus): each.digest for each in plan.train},
        sets=verdict.sets,
        samples=evaluation.samples,
        warnings=plan.warnings + summary.warnings + data_warnings,
        training=training,
        evaluation_seconds=evaluation.seconds,
        fingerprint=plan.fingerprint,
    )
    return write_record(workspace, record)
