"""One JSON record per run, rollback or promotion: the truth about what happened."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from components.gate.verdict import SetResult
from components.workspace import Workspace
from serving.files import Place, children, read_json, to_json, write_json

Status = Literal["published", "rejected", "unchanged", "failed", "rolled_back", "promoted", "waiting"]
PUBLISHING = ("published", "promoted", "rolled_back")
FINISHED = ("published", "rejected", "unchanged")


class WaitingForJobError(Exception):
    """The run cannot go on until a job folder has been trained elsewhere. Its message says how."""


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
    attempt: str | None = None  # Names its folder of artifacts.
    parent: int | None = None
    work: str | None = None
    candidate_dir: str | None = None
    report_run: int | None = None  # For an unchanged run or a promotion, the run whose figures it repeats.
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
    left_out: dict[str, int] = field(default_factory=dict)  # Entries of the training files that are no pairs.


def record_path(workspace: Workspace, run: int) -> Place:
    return workspace.records / f"{run:06d}.json"


def report_path(workspace: Workspace, run: int) -> Place:
    return workspace.reports / f"{run:06d}.html"


def read_records(workspace: Workspace) -> list[Record]:
    """Oldest first."""
    return [read_json(path, Record) for path in children(workspace.records) if path.suffix == ".json"]


def read_record(workspace: Workspace, run: int) -> Record | None:
    path = record_path(workspace, run)
    return read_json(path, Record) if path.exists() else None


def write_record(workspace: Workspace, record: Record) -> Record:
    write_json(record_path(workspace, record.run), record)
    return record


def next_run(records: list[Record]) -> int:
    return records[-1].run + 1 if records else 1


def last_finished(records: list[Record]) -> Record | None:
    return next((record for record in reversed(records) if record.status in FINISHED), None)


def public_fields(workspace: Workspace, record: Record) -> dict[str, Any]:
    """What `--json` prints."""
    page = report_path(workspace, reported := record.report_run or record.run)
    private = ("fingerprint", "attempt", "report_run")
    return {
        **{key: value for key, value in json.loads(to_json(record)).items() if key not in private},
        "model_dir": record.version and str(workspace.version(record.version).path),
        "candidate_dir": record.candidate_dir and str(workspace.root / record.candidate_dir),
        "report": str(page if page.exists() else record_path(workspace, reported)),
        "record": str(record_path(workspace, reported)),
    }
