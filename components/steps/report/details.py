"""The details that a report shows beyond the run's record. They are available only during the run itself."""

import json
import platform
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from components.metrics.results import ClosenessResult
from components.settings import Job
from serving.files import Place, children, read_json, to_json, write_json

DRIFT, MISFIT = "Drift in", "The vocabulary no longer fits"  # How the warnings about new pairs begin.
FEWEST_PAIRS_FOR_DRIFT = 200  # The histograms of fewer differ by chance.
_PACKAGES = ("transloom", "tensorflow", "keras", "tfx", "apache-beam", "sentencepiece", "sacrebleu")


@dataclass(frozen=True)
class Details:
    job: Job
    sets: list[pa.Table]  # For each test set: `source`, `target`, `candidate` and, after the first model, `served`.
    examples: dict[str, list[dict]]  # Of the dropped pairs, by reason.
    digests: dict[str, str]  # Of the dev, test and excluded files.
    means: dict[str, dict[str, float]]  # Of each feature, among the new and the earlier pairs. Also their `count`.
    seconds: dict[str, float]  # By step.
    corrections: list[dict[str, Any]] = field(default_factory=list)  # As `answered_corrections` gives them.
    by_closeness: list[ClosenessResult] = field(default_factory=list)
    checksums: dict[str, str | None] = field(default_factory=dict)  # The SHA-256 of each input file.
    dropped_folder: str | None = None
    translations_folder: str | None = None  # It has the `sets`.

    @property
    def configuration(self) -> str:
        """The configuration as text. Like any `Job`, it holds no secret."""
        fields = json.loads(to_json(self.job))
        if self.job.model.pretrained and self.job.model.choose_preset:  # No one chose it, and it seems to be the size.
            del fields["model"]["preset"], fields["model"]["choose_preset"]
        return "\n".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items())

    @property
    def versions(self) -> dict[str, str]:
        return {"Python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


def note_seconds(artifacts: Place, place_in_graph: int, step: str, seconds: float) -> None:
    """Stores how long a step took, in `artifacts`, the run's own folder of artifacts."""
    write_json(artifacts / "seconds" / f"{place_in_graph:03d}-{step}", seconds)


def seconds_by_step(artifacts: Place) -> dict[str, float]:
    noted = (path for path in children(artifacts / "seconds") if not path.name.startswith("."))
    return {path.name.partition("-")[2]: read_json(path, float) for path in noted}
