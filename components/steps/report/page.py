"""The run report."""

from typing import Any

from components.metrics.baselines import described
from components.steps.report import charts, tables
from components.steps.report.details import DRIFT, FEWEST_PAIRS_FOR_DRIFT, MISFIT, Details
from components.steps.report.outcome import Present, judged_sets
from components.steps.report.repeating import repeat_command
from components.steps.report.sentences import SHOWN, ScoredSet, changes, extremes, shortened
from components.steps.report.verdict_section import verdict_section
from components.workspace.records import PUBLISHING, Record
from model.training.recipes import ENDLESS
from serving.confidence import MOST_EDITED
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
    "doubtful": "Held for review, since it seems to be no translation",
    "duplicate": "Occurs earlier",
    "superseded": "Has a later translation",
    "corrected": "Its source has a correction",
    "held_out": "Kept apart for a dev or test set",
    "held_out_twin": "Differs from a held-out pair only in a code, placeholder or address",
}
NOT_PAIRS = {
    "blank": "blank lines",
    "title": "title rows",
    "no_text": "without text",
    "no_source": "without a source",
    "no_translation": "without a translation",
    "fuzzy": "marked fuzzy",
    "unapproved": "not approved",
    "error_cell": "with a spreadsheet's error value",
    "other_languages": "in other languages",
    "other_sheets": "on sheets that are not read",
    "plural_form": "plural forms that fit no source",
    "repeated_key": "whose key occurs again",
}


def report_page(
    name: str, record: Record, history: list[Record], details: Details | None, present: Present | None = None
) -> str:
    """Returns the HTML of a run's report. `history` holds the runs up to this one."""
    scored, history = [], [earlier for earlier in history if earlier.status in ("rejected", *PUBLISHING)]
    if details and details.sets:
        translations = zip(record.sets, details.sets, strict=True)
        scored = [ScoredSet(result.name, table) for result, table in translations]
    better, worse = extremes(scored) if scored else ([], [])
    is_compared, sets = any(result.comparison for result in record.sets), judged_sets(record)
    return render(
        "components.steps.report",
        "report",
        name=name,
        record=record,
        details=details,
        verdict=verdict_section(name, record, present or Present()),
        tables=_tables(record, history, details),
        is_compared=is_compared,
        better=better,
        worse=worse,
        changes=changes(scored),
        read=record.pairs.get("train", 0) + sum(record.dropped.values()),
        differences=charts.differences(sets) if is_compared else None,
        curves=_curves(record.training),
        over_time=charts.scores_over_time(history) if any(earlier.sets for earlier in history) else None,
        baselines=described(record.baselines),
        drift=_drift(record, details) if details else "",
        repeat_command=repeat_command(record),
        recipe={} if record.work in ("export", "pretrained") else _recipe(record.training),
        most_edited=f"{MOST_EDITED:.0%}",
        reasons=REASONS,
        not_pairs=NOT_PAIRS,
        shortened=shortened,
        most_rows=MOST_ROWS,
        shown=SHOWN,
    )


def _tables(record: Record, history: list[Record], details: Details | None) -> dict[str, tables.Table | None]:
    return {
        "scores": tables.scores(record.sets),
        "comparisons": tables.comparisons(judged_sets(record), f"Version {record.parent}"),
        "pretrained": tables.comparisons(record.against_pretrained, "Pretrained")
        if record.against_pretrained
        else None,
        "lengths": tables.lengths(record.sets, f"version {record.parent}"),
        "pretrained_lengths": tables.lengths(record.against_pretrained, "pretrained"),
        "engines": tables.engines(record.sets, record.engine, record.parent)
        if record.engine and record.engine.graph_sets
        else None,
        "synthetic": tables.synthetic(record.synthetic) if record.synthetic else None,
        "teacher": tables.teacher(record.teacher) if record.teacher else None,
        "confidence": tables.confidence(record.confidence) if record.confidence else None,
        "corrections": tables.corrections(details.corrections) if details and details.corrections else None,
        "closeness": tables.closeness(details.by_closeness) if details and details.by_closeness else None,
        "drift": tables.drift(details.means, bool(record.pretrained)) if details and len(details.means) > 1 else None,
        "history": tables.history(history),
    }


def _drift(record: Record, details: Details) -> str:
    if any(warning.startswith((DRIFT, MISFIT)) for warning in record.warnings):
        return "The warnings above say which difference is notable."
    if (fewest := min((means["count"] for means in details.means.values()), default=0)) < FEWEST_PAIRS_FOR_DRIFT:
        return f"With only {fewest:.0f} pair(s) of one kind, they were not tested. That takes {FEWEST_PAIRS_FOR_DRIFT}."
    return "No difference is notable."


def _recipe(training: dict[str, Any]) -> dict[str, Any]:
    """Returns the fields of the recipe that are set, without the stand-in for no limit of steps."""
    fields = training.get("recipe", {}).items()
    return {key: value for key, value in fields if value and (key, value) != ("steps", ENDLESS)}


def _curves(training: dict[str, Any]) -> dict[str, str]:
    if not (checks := training.get("checks")):
        return {}
    losses = {"training, smoothed": "loss"} | ({"dev": "dev_loss"} if checks[-1].get("dev_loss") is not None else {})
    drawn = {"Loss": charts.curves("Loss", training, losses), "Learning rate": charts.learning_rate(training)}
    if checks[-1].get("dev_bleu") is not None:
        drawn["Dev BLEU"] = charts.curves("Dev BLEU", training, {"greedy": "dev_bleu"})
    return drawn
