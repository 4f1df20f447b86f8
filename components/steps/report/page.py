"""The run report."""

from typing import Any

from components.metrics.baselines import described
from components.steps.report import charts
from components.steps.report.details import Details
from components.steps.report.sentences import ScoredSet, extremes, shortened
from components.store.records import PUBLISHING, Record
from serving.pages.render import render

MOST_ROWS = 200  # Of files, warnings and runs.
REASONS = {
    "excluded": "Listed in data.exclude",
    "empty": "A side is empty",
    "too_long": "A side is too long",
    "garbled": "A side was decoded with the wrong encoding",
    "misaligned": "In a stretch whose sides do not belong together",
    "untranslated": "Both sides are the same",
    "wrong_language": "A side is in another language",
    "length_ratio": "One side is unusually long for the other",
    "placeholders": "The sides have different placeholders",
    "duplicate": "Occurs earlier",
    "superseded": "Has a later translation",
    "corrected": "Its source has a correction",
    "held_out": "Kept apart for a dev or test set",
    "held_out_twin": "Differs from a held-out pair only in a code, placeholder or address",
}


def report_page(name: str, record: Record, history: list[Record], details: Details | None) -> str:
    """Returns the HTML of a run's report. `history` holds the runs up to this one."""
    scored, history = [], [earlier for earlier in history if earlier.status in ("rejected", *PUBLISHING)]
    if details:
        tables = zip(record.sets, details.sets, strict=True)
        scored = [ScoredSet(result.name, table, details.job.languages.target) for result, table in tables]
    better, worse = extremes(scored) if scored else ([], [])
    is_compared = any(result.comparison for result in record.sets)
    return render(
        "components.steps.report",
        "report",
        name=name,
        record=record,
        details=details,
        is_compared=is_compared,
        better=better,
        worse=worse,
        read=record.pairs.get("train", 0) + sum(record.dropped.values()),
        history=history,
        differences=charts.differences(record.sets) if is_compared else None,
        by_length={scored_set.name: charts.by_length(scored_set) for scored_set in scored},
        curves=_curves(record.training),
        over_time=charts.scores_over_time(history) if any(earlier.sets for earlier in history) else None,
        baselines=described(record.baselines),
        corrections=_unserved_first(details.corrections) if details else [],
        reasons=REASONS,
        shortened=shortened,
        most_rows=MOST_ROWS,
    )


def _unserved_first(corrections: list[dict[str, str]]) -> list[dict[str, str]]:
    """Puts the corrections that are not served first, and otherwise the latest."""
    return sorted(corrections, key=lambda correction: correction["answer"] != correction["target"])[::-1]


def _curves(training: dict[str, Any]) -> dict[str, str]:
    if not (checks := training.get("checks")):
        return {}
    losses = {"training, smoothed": "loss"} | ({"dev": "dev_loss"} if checks[-1].get("dev_loss") is not None else {})
    drawn = {"Loss": charts.curves("Loss", training, losses), "Learning rate": charts.learning_rate(training)}
    if checks[-1].get("dev_bleu") is not None:
        drawn["Dev BLEU"] = charts.curves("Dev BLEU", training, {"greedy": "dev_bleu"})
    return drawn
