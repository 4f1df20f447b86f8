"""The run report."""

from typing import Any

from components.records import PUBLISHING, Record
from components.report import charts
from components.report.details import Details
from components.report.sentences import ScoredSet, extremes, shortened
from serving.pages.render import render

MOST_ROWS = 200  # Of files, warnings and runs.
REASONS = {
    "excluded": "Listed in data.exclude",
    "empty": "A side is empty",
    "too_long": "A side is too long",
    "misaligned": "In a stretch whose sides do not belong together",
    "untranslated": "Both sides are the same",
    "wrong_language": "A side is in another language",
    "length_ratio": "One side is unusually long for the other",
    "placeholders": "The sides have different placeholders",
    "duplicate": "Occurs earlier",
    "superseded": "Has a later translation",
    "held_out": "Kept apart for a dev or test set",
}


def report_page(name: str, record: Record, history: list[Record], details: Details | None) -> str:
    """history: the runs up to this one."""
    scored, history = [], [each for each in history if each.status in ("rejected", *PUBLISHING)]
    if details:
        tables = zip(record.sets, details.sets, strict=True)
        scored = [ScoredSet(each.name, table, details.job.languages.target) for each, table in tables]
    better, worse = extremes(scored) if scored else ([], [])
    is_compared = any(each.comparison for each in record.sets)
    return render(
        "components.report",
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
        by_length={each.name: charts.by_length(each) for each in scored},
        curves=_curves(record.training),
        over_time=charts.scores_over_time(history),
        reasons=REASONS,
        shortened=shortened,
        most_rows=MOST_ROWS,
    )


def _curves(training: dict[str, Any]) -> dict[str, str]:
    if not (checks := training.get("checks")):
        return {}
    losses = {"training, smoothed": "loss"} | ({"dev": "dev_loss"} if checks[-1].get("dev_loss") is not None else {})
    drawn = {"Loss": charts.curves("Loss", training, losses), "Learning rate": charts.learning_rate(training)}
    if checks[-1].get("dev_bleu") is not None:
        drawn["Dev BLEU"] = charts.curves("Dev BLEU", training, {"greedy": "dev_bleu"})
    return drawn
