"""The report's tables, as text."""

from typing import NamedTuple

from components.metrics.calibration import ConfidenceResult
from components.metrics.results import ClosenessResult, EngineResult, SetResult, SyntheticResult, TeacherResult
from components.steps.report.sentences import shortened
from components.workspace.records import Record

_STANDINGS = {"better": "Better", "worse": "Worse", "same": "No measurable change", None: "Not compared"}
_SYNTHESES = {"back_translate": "Back-translation", "distil": "Distillation"}
_COMPARED = ["Difference", "95% interval", "p"]


class Table(NamedTuple):
    titles: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # They come first, and the others hold numbers.


def scores(sets: list[SetResult], parent: int | None) -> Table:
    def own(result: SetResult) -> list[str]:
        return [f"{result.pairs:,}", f"{result.chrf:.2f}", f"{result.bleu:.2f}"]

    if not any(result.comparison for result in sets):
        return Table(["Test set", "Pairs", "chrF", "BLEU"], [[result.name, *own(result)] for result in sets])
    rows = [[result.name, _STANDINGS[result.standing], *own(result), *_compared(result)] for result in sets]
    return Table(
        ["Test set", "For the gate", "Pairs", "chrF", "BLEU", f"BLEU of version {parent}", *_COMPARED], rows, 2
    )


def against_pretrained(sets: list[SetResult]) -> Table:
    rows = [
        [result.name, f"{found.candidate:.2f}", *_compared(result)] for result in sets if (found := result.comparison)
    ]
    return Table(["Test set", "Trained", "Pretrained", *_COMPARED], rows)


def _compared(result: SetResult) -> list[str]:
    if not (found := result.comparison):
        return [""] * 4
    interval = "{:+.2f} to {:+.2f}".format(*found.interval)
    return [f"{found.baseline:.2f}", f"{found.difference:+z.2f}", interval, f"{result.p_adjusted:.3f}"]


def engines(sets: list[SetResult], engine: EngineResult) -> Table:
    rows = [
        [
            ours.name,
            f"{ours.bleu:.2f}",
            f"{graph.bleu:.2f}",
            f"{found.difference:+z.2f}" if (found := graph.comparison) else "",
        ]
        for ours, graph in zip(sets, engine.graph_sets, strict=True)
    ]
    return Table(
        ["Test set", f"BLEU in CTranslate2, {engine.quantization}", "BLEU of the SavedModel", "Its change"], rows
    )


def teacher(result: TeacherResult) -> Table:
    rows = [
        [
            name,
            *("" if score is None else f"{score:.2f}" for score in (model.chrf, model.bleu)),
            f"{model.sentences_per_second:,.1f}",
        ]
        for name, model in ((f"The teacher: {result.name}", result.teacher), ("The student: this run", result.student))
    ]
    return Table(["Model", "chrF", "BLEU", "Sentences a second"], rows)


def synthetic(made: dict[str, SyntheticResult]) -> Table:
    rows = [
        [
            _SYNTHESES[kind],
            f"{result.model} ({result.digest[:12]})",
            result.left_out or "None",
            f"{result.translated:,}",
            f"{result.pairs:,}",
        ]
        for kind, result in made.items()
    ]
    return Table(["Kind", "Model and digest", "Left out", "Translated in this run", "Pairs"], rows, 3)


def confidence(result: ConfidenceResult) -> Table:
    names = ("The least sure third", "The middle third", "The surest third")
    rows = [
        [name, f"{band.pairs:,}", f"{band.confidence:.0%}", f"{band.good:.0%}", f"{band.chrf:.1f}"]
        for name, band in zip(names, result.thirds, strict=True)
    ]
    return Table(["Sentences", "Pairs", "Mean confidence", "Need little editing", "chrF"], rows)


def closeness(bands: list[ClosenessResult]) -> Table:
    rows = [
        [
            band.band,
            f"{band.pairs:,}",
            *("" if score is None else f"{score:.2f}" for score in (band.chrf, band.bleu, band.match_bleu)),
        ]
        for band in bands
    ]
    return Table(["Closest entry", "Pairs", "chrF", "BLEU", "BLEU of the match alone"], rows)


def corrections(given: list[dict[str, str]]) -> Table:
    """Those that are not served come first, and otherwise the latest."""

    def row(source: str, target: str, answer: str) -> list[str]:
        outcome = "Served" if answer == target else f"Not served. The answer is “{shortened(answer)}”"
        return [shortened(source), shortened(target), outcome]

    ordered = sorted(given, key=lambda correction: correction["answer"] != correction["target"])[::-1]
    return Table(["Source", "Correction", "Outcome"], [row(**correction) for correction in ordered], 3)


def drift(means: dict[str, dict[str, float]], is_pretrained: bool) -> Table:
    features = ("source_length", "target_length", "length_ratio")
    rows = [
        [f"{kind} pairs", *(f"{of[feature]:.2f}" for feature in features), f"{of['byte_share']:.1%}"]
        for kind, of in means.items()
    ]
    unusual = "Unknown pieces" if is_pretrained else "Pieces spelt as bytes"
    return Table(["Mean of the", "Source pieces", "Target pieces", "Length ratio", unusual], rows)


def history(records: list[Record]) -> Table:
    """Each score is one that its run's own page has, under the same name."""

    def happened(record: Record) -> str:
        if record.status != "rejected":
            return {"published": "Published", "promoted": "Promoted", "rolled_back": "Rolled back"}[
                record.status
            ] + f" as version {record.version}"
        held = "Held for approval" if record.awaits_approval else "Rejected"
        return f"{held}, and version {record.version} stayed" if record.version else held

    def scored(record: Record) -> str:
        listed = ", ".join(f"{result.bleu:.2f} on {result.name}" for result in record.sets)
        return f"Not served: {listed}" if listed and record.status == "rejected" else listed

    rows = [[str(record.run), f"{record.started:%Y-%m-%d}", happened(record), scored(record)] for record in records]
    return Table(["Run", "Date", "Outcome", "BLEU of its model"], rows[::-1], 4)
