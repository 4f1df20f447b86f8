"""Says which changes the served version still lacks after a run, and why."""

from components.release.plan import Plan
from components.workspace.decisions import EXPORT_PARTS, Changes, Pending
from components.workspace.records import Record

_NEW = ("new_pairs", "new_texts")
TOO_FEW_PAIRS = "Training waits for a pair to test on, and one in twenty is held out. Add pairs, or set data.test."


def pending_after_verdict(plan: Plan, changes: Changes, record: Record) -> list[Pending]:
    """Returns what the run of `record` has left unapplied. changes: as Ingest has counted them."""
    is_export_next = (
        record.work != "export" and plan.job.gate.publish == "automatic" and "model" not in changes.settings
    )
    reasons = {}
    for kind in changes.described():
        if plan.export_only and kind not in EXPORT_PARTS:
            reasons[kind] = (
                "This run applied the decoding settings on their own, and the next run trains."
                if plan.deferred
                else "This run did not train. The next run that has new data tries this, or `run --fresh` does so now."
            )
        elif record.kept_weights and kind not in EXPORT_PARTS:
            reasons[kind] = f"The weights lack this. {_rejected(record.run)}"
        elif kind in _NEW and record.work == "pretrained":
            reasons[kind] = TOO_FEW_PAIRS
        elif kind in _NEW and record.fell_back:
            reasons[kind] = _rejected(record.run)
        elif record.status == "rejected":
            applies_next = kind in EXPORT_PARTS and "decoding" in changes.settings and is_export_next
            reasons[kind] = "The next run applies this on its own." if applies_next else _rejected(record.run)
    return _listed(changes, reasons)


def pending_while_unchanged(
    changes: Changes, verdict: Record | None, baseline: int | None, is_tried: bool
) -> list[Pending]:
    """Returns what the served version lacks although there is nothing new to try.

    verdict: the latest one. is_tried: it was given on the data and settings as they are now.
    """
    if verdict and is_tried and verdict.pending and verdict.version == baseline:
        return verdict.pending  # Its counts are exact, since Ingest made them.
    if verdict and verdict.version != baseline:
        reason = f"Version {baseline} was chosen by a rollback or promotion. This is tried again when the data changes."
    elif verdict and verdict.status == "rejected":
        reason = _rejected(verdict.run)
    else:
        reason = "The next run that trains applies this, or `transloom run --fresh` does so now."
    return _listed(changes, dict.fromkeys(changes.described(), reason))


def _rejected(run: int) -> str:
    return f"The candidate of run {run} was not published. It is tried again when the data changes, or promote it."


def _listed(changes: Changes, reasons: dict[str, str]) -> list[Pending]:
    return [Pending(kind, what, reasons[kind]) for kind, what in changes.described().items() if kind in reasons]
