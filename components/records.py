"""One JSON record per run, rollback or promotion: the truth about what happened."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from components.gate.verdict import SetResult
from components.workspace import Workspace
from serving.stored import read_json, write_json

Status = Literal["published", "rejected", "unchanged", "failed", "rolled_back", "promoted"]
FINISHED = ("published", "rejected", "unchanged")


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


@dataclass(frozen=True)
class Record:
    """Paths are relative to the workspace."""

    run: int
    status: Status
    reason: str
    version: int | None  # Served afterwards.
    started: datetime = field(default_factory=now)
    finished: datetime = field(default_factory=now)
    parent: int | None = None
    work: str | None = None
    candidate_dir: str | None = None
    report: str | None = None
    bleu: float | None = None
    chrf: float | None = None
    signature: str | None = None
    pairs: dict[str, int] = field(default_factory=dict)
    dropped: dict[str, int] = field(default_factory=dict)
    new_pairs: int = 0
    removed_pairs: int = 0
    files: dict[str, str] = field(default_factory=dict)  # The training files' digests, by name.
    sets: list[SetResult] = field(default_factory=list)
    samples: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    training: dict[str, Any] = field(default_factory=dict)
    evaluation_seconds: float | None = None
    fingerprint: dict[str, str] = field(default_factory=dict)


def record_path(workspace: Workspace, run: int) -> Path:
    return workspace.records / f"{run:06d}.json"


def read_records(workspace: Workspace) -> list[Record]:
    """Oldest first."""
    return [read_json(path, Record) for path in sorted(workspace.records.glob("[0-9]*.json"))]


def write_record(workspace: Workspace, record: Record) -> Record:
    write_json(record_path(workspace, record.run), record)
    return record


def next_run(records: list[Record]) -> int:
    return records[-1].run + 1 if records else 1


def last_finished(records: list[Record]) -> Record | None:
    return next((record for record in reversed(records) if record.status in FINISHED), None)
