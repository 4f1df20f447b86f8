"""What a run has changed for users, and what it has left to a person. The report, `history` and `run` all say it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from components.corpus.hashing import is_among
from components.dataset.held import HeldPair
from components.dataset.held_corrections import held_corrections
from components.dataset.inputs import latest_inputs
from components.metrics.results import SetResult
from components.release.memory import MemoryHashes
from components.workspace.folders import Workspace
from components.workspace.records import Record
from model.errors import InputError
from serving.version import VersionFolder, versions_in

MOST_NAMED = 5
_MATERIAL = {
    "held-out earlier": "your older material",
    "held-out new": "the new files",
    "held-out": "your files",
}
_STANDINGS = {"better": "better on", "worse": "worse on", "same": "no measurable change on"}


def with_memory_changes(workspace: Workspace, record: Record) -> Record:
    """Counts how the memory of a run's version differs from the one before. Call it before that one is pruned."""
    if record.status != "published" or not record.version:
        return record
    # Not its parent, which may be the version in which this same run has published its corrections.
    kept = (
        VersionFolder(path)
        for number, path in reversed(versions_in(workspace.serving).items())
        if number < record.version
    )
    earlier = next((version for version in kept if version.is_whole() and version.manifest().run != record.run), None)
    if record.parent and not earlier:
        return record
    before, now = MemoryHashes.of(earlier), MemoryHashes.of(workspace.version(record.version))
    is_new, is_correction = ~is_among(now.entries, before.entries), is_among(now.entries, now.corrections)
    counts = {
        "corrections": is_correction & (is_new | ~is_among(now.entries, before.corrections)),
        "entries": is_new & ~is_correction,
        "removed": ~is_among(before.pairs, now.pairs),
    }
    return replace(record, memory_changes={kind: int(rows.sum()) for kind, rows in counts.items()})


def only_corrects(record: Record) -> bool:
    """Whether it has published corrections and removals, and neither built nor scored anything else."""
    return record.status == "published" and record.decision is not None and record.evaluation_seconds is None


def has_new_weights(record: Record) -> bool:
    """Of a record that has published a version. A rollback or a promotion does not say, so it counts as having them."""
    if record.status != "published":
        return True
    return not record.kept_weights if record.fell_back else _has_passed(record, "weights")


def _has_passed(record: Record, part: str) -> bool:
    """The records of earlier releases have no parts."""
    if record.parts:
        return any(name == part and verdict.outcome == "passed" for name, verdict in record.parts.items())
    return part == "weights" and record.work != "export"


def memory_news(record: Record) -> list[str]:
    phrases = {
        "corrections": "{:,} new correction(s) are served.",
        "entries": "The memory has {:,} new approved translation(s).",
        "removed": "{:,} translation(s) have left the memory, since they were removed or replaced.",
    }
    if record.status != "published":  # A promotion's record is a copy of its run's.
        return []
    if not record.memory_changes and only_corrects(record):
        return [record.reason]
    return [phrase.format(count) for kind, phrase in phrases.items() if (count := record.memory_changes.get(kind))]


def changes_for_users(record: Record) -> list[str]:
    """Returns a sentence for each way in which a published run's version differs from the one before."""
    changes = memory_news(record)
    if has_new_weights(record):
        is_untrained = record.fell_back or record.work == "pretrained"
        changes.append("The pretrained model translates, as it came." if is_untrained else "The weights are new.")
    if record.parent and _has_passed(record, "decoding"):
        changes.append("The decoding settings or the glossary are new.")
    return changes


def standings(sets: Sequence[SetResult]) -> str:
    """Returns a phrase such as "better on the new files (+5.91 sentence chrF, +4.51 BLEU)"."""

    def material(result: SetResult) -> str:
        name = _MATERIAL.get(result.name, f"your test set {result.name}")
        return name if result.standing == "same" else f"{name} ({result.change})"

    return ", and ".join(
        f"{phrase} {' and '.join(map(material, members))}"
        for standing, phrase in _STANDINGS.items()
        if (members := [result for result in sets if result.standing == standing])
    )


def held_pairs(record: Record) -> list[str]:
    """Returns a sentence for each of the files with the most held pairs, and one for all the others."""
    files = sorted(record.held.items(), key=lambda held: -held[1])
    names = [PurePosixPath(file).name for file, _ in files]
    held = [(count, name if names.count(name) == 1 else file) for (file, count), name in zip(files, names, strict=True)]
    if rest := held[MOST_NAMED:]:
        held[MOST_NAMED:] = [(sum(count for count, _ in rest), f"{len(rest):,} more file(s)")]
    return [f"{count:,} pair(s) of {name} are held, since they may not be translations." for count, name in held]


def corrections_on_hold(workspace: Workspace) -> list[HeldPair]:
    """Returns the held ones among the corrections that were read last."""
    with suppress(InputError):  # A damaged cache must not cost the report. The next run mends it.
        return held_corrections(workspace, inputs) if (inputs := latest_inputs(workspace)) else []
    return []


def named_corrections(held: Sequence[HeldPair]) -> list[str]:
    named = [f"The correction in {pair.file}, line {pair.line}, is held. {pair.reason}" for pair in held[:MOST_NAMED]]
    return named + [f"{len(held) - MOST_NAMED:,} more correction(s) are held."] * (len(held) > MOST_NAMED)
