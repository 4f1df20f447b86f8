"""The Python API, with examples in docs/python.md. Importing it imports no TensorFlow."""

import os
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from components.settings import Job
from components.workspace.folders import Workspace
from components.workspace.invocation import Invocation
from components.workspace.reachability import open_workspace
from components.workspace.records import Record, public_fields
from model.errors import InputError
from pipeline import local
from pipeline.config import load_job
from pipeline.models import open_model
from pipeline.segments import segment_of
from serving import client
from serving.client import Alternative, Detailed
from serving.segments import Segment

if TYPE_CHECKING:
    from tfx.orchestration.pipeline import Pipeline

    from pipeline.graph import Extension

__all__ = ["Alternative", "Detailed", "InputError", "Result", "Segment", "Translator", "build_pipeline", "run"]

type Config = str | os.PathLike[str] | Job


@dataclass(frozen=True)
class Result:
    """The outcome of a run."""

    status: str  # `published`, `rejected`, `unchanged`, `incomplete` or `waiting`.
    reason: str
    version: int | None  # Served now.
    model_dir: str | None
    bleu: float | None
    report: str
    record: Record  # All the rest.


def run(
    config: Config,
    overrides: Sequence[str] = (),
    fresh: bool = False,
    allow_removal: bool = False,
    extend: "Extension | None" = None,
    reread: bool = False,
) -> Result:
    """Does what `transloom run` does, and returns the outcome. Each override is KEY=VALUE, as for `--set`."""
    job = _job(config, overrides)
    invocation = None if isinstance(config, Job) else Invocation.of(Path(config), overrides, job.workspace)
    record = local.run(job, fresh, allow_removal, extend=extend, reread=reread, invocation=invocation)
    fields = public_fields(Workspace(job), record)
    return Result(
        record.status, record.reason, record.version, fields["model_dir"], record.bleu, fields["report"], record
    )


def build_pipeline(
    config: Config, overrides: Sequence[str] = (), fresh: bool = False, extend: "Extension | None" = None
) -> "Pipeline":
    """Returns the TFX pipeline of one run, for a runner of your own. Nothing locks the workspace while that runs."""
    job = open_workspace(_job(config, overrides)).job
    from pipeline import graph

    return graph.build_pipeline(job, uuid.uuid4().hex[:12], fresh, extend)


class Translator:
    """Translates with the model of a configuration, a SavedModel folder or a server's model URL.

    Several threads may share a translator whose model is local.
    """

    def __init__(self, model: str | os.PathLike[str], overrides: Sequence[str] = ()) -> None:
        self._model = open_model(os.fspath(model), overrides)

    def translate(self, texts: Iterable[str]) -> list[str]:
        return list(client.translate(self._model, _several(texts)))

    def alternatives(self, texts: Iterable[str], n_best: int = 3, beam_size: int = 0) -> list[list[Alternative]]:
        """Returns the `n_best` translations of each text, best first. A beam size of 0 means the model's own."""
        return list(client.alternatives(self._model, _several(texts), beam_size, n_best))

    def detailed(self, texts: Iterable[str]) -> list[Detailed]:
        """Returns each translation with its origin, its confidence and the memory's closest entry."""
        return list(client.detailed(self._model, _several(texts)))

    def segments(self, segments: Iterable[Segment | Mapping[str, Any]]) -> list[Detailed]:
        """Does `detailed` for texts with their context and plural form. A mapping has the fields of a `Segment`."""
        given = (one._asdict() if isinstance(one, Segment) else one for one in segments)
        checked = [segment_of(fields, f"Segment {number}") for number, fields in enumerate(given, 1)]
        return list(client.segments(self._model, checked))


def _several(texts: Iterable[str]) -> Iterable[str]:
    if isinstance(texts, str):
        raise TypeError("Give a list of texts, or each character would be translated on its own.")
    return texts


def _job(config: Config, overrides: Sequence[str]) -> Job:
    if isinstance(config, Job) and overrides:
        raise TypeError("Overrides go with a file. Change a Job with dataclasses.replace.")
    return config if isinstance(config, Job) else load_job(Path(config), overrides)
