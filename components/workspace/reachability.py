"""The places that a configuration names, and the checks that a command makes on those that it uses."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from components.settings import Job
from components.workspace.folders import Workspace
from model.errors import InputError
from serving.object_stores import check_reachable, check_writable, store_problem

log = logging.getLogger("transloom")

DATA_KEYS = ("train", "dev", "test", "exclude", "corrections")

type NamedPlace = tuple[str, str]  # A setting's name, and the path or URI that it gives.


def data_places(job: Job) -> list[NamedPlace]:
    return [
        (f"data.{key}", location)
        for key in DATA_KEYS
        for entry in getattr(job.data, key)
        for location in (entry.path, entry.source, entry.target)
        if location
    ]


def other_input_places(job: Job) -> list[NamedPlace]:
    """Returns the single files that a run reads besides its corpora."""
    places = [("decoding.glossary", job.decoding.glossary), ("embeddings.file", job.embeddings.file)]
    places += [("embeddings.monolingual", location) for location in job.embeddings.monolingual]
    return [(setting, location) for setting, location in places if location]


def synthetic_places(job: Job) -> list[NamedPlace]:
    """Returns the monolingual texts, and the second models that are folders."""
    kinds = job.synthetic.kinds.items()
    texts = [(f"synthetic.{kind}.text", location) for kind, settings in kinds for location in settings.text]
    models = [(f"synthetic.{kind}.model", settings.model) for kind, settings in kinds]
    return texts + [(setting, model) for setting, model in models if model.startswith("/") or "://" in model]


def output_places(job: Job) -> list[NamedPlace]:
    """Returns the folders outside the workspace that a run writes to."""
    places = [("publish.to", job.publish.to), ("training.job_folder", job.training.job_folder)]
    return [(setting, location) for setting, location in places if location]


def open_workspace(job: Job, writing: bool = False) -> Workspace:
    """Returns the workspace once its store has answered. `Workspace.locked` finds a local one's faults."""
    # Names can share a workspace, and credentials may be limited to one name's folders.
    check_reachable("workspace", job.workspace, f"serving/{job.name}")
    workspace = Workspace(job)
    if writing and "://" in job.workspace:
        _warn(check_workspace_writable(job))
    return workspace


def check_workspace_writable(job: Job) -> str | None:
    """Returns a warning if files can be written there but not removed."""
    return check_writable("workspace", job.workspace, f"state/{job.name}")


def open_for_publishing(job: Job) -> Workspace:
    """Also checks `publish.to`, so that a rollback does not change the workspace and then fail to reach the server."""
    workspace = open_workspace(job, writing=True)
    if job.publish.to:
        _warn(check_writable("publish.to", job.publish.to))
    return workspace


def check_inputs(job: Job) -> None:
    for setting, location in (*data_places(job), *other_input_places(job), *synthetic_places(job)):
        check_reachable(setting, location)


def check_outputs(job: Job) -> None:
    """A run calls this before it trains, since it would otherwise find such a fault hours later."""
    for setting, location in output_places(job):
        _warn(check_writable(setting, location))


@contextmanager
def explaining_store_errors(job: Job) -> Iterator[None]:
    """Names the setting if a store fails in the middle of a run, as it does when credentials expire."""
    try:
        yield
    except Exception as error:
        if not (problem := store_problem(error)):
            raise
        # The libraries' errors do not say which place they are about, so ask each again.
        open_workspace(job, writing=True)
        check_inputs(job)
        check_outputs(job)
        raise InputError(f"A request to an object store failed: {problem}") from error


def _warn(warning: str | None) -> None:
    if warning:
        log.warning("Warning: %s", warning)
