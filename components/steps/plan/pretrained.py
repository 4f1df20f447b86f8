"""Settles which pretrained model a run starts from, and brings it into the workspace."""

import logging
from collections.abc import Callable
from functools import partial

from components.models.pretrained import Choice, StoredPretrained
from components.settings import Job
from components.steps.plan.checkpoint_names import is_asked_for, is_folder, names_to_try, own_model_keys
from components.steps.plan.fetching import FOLDER_ADVICE, MissingError, RefusedError, UnavailableError, fetched
from components.steps.plan.prefixes import other_languages, prefix_for
from components.workspace.folders import Workspace
from model.errors import InputError
from model.origin import Pretrained
from model.pretrained.checkpoint import read_checkpoint
from model.settings import AUTO
from serving.files import DamagedFileError, write_json
from serving.version import Manifest

log = logging.getLogger("transloom")

_OWN_MODEL_ADVICE = "To train from new weights instead, remove model.pretrained."


def choose_pretrained(
    workspace: Workspace, served: Manifest | None, fresh: bool
) -> tuple[Pretrained | None, list[str]]:
    """Returns the run's pretrained model, if it has one, and warnings. Only a new choice needs the network."""
    job = workspace.job
    if not job.model.pretrained:
        return None, []
    if job.model.pretrained != AUTO and (sizes := [key for key in own_model_keys(job) if key != "model.preset"]):
        raise InputError(
            f"A pretrained model has its own size and vocabulary. Remove {', '.join(sizes)}, or model.pretrained."
        )
    if served and not fresh and job.model.pretrained == AUTO and not served.pretrained:
        log.info("The served model began from new weights. `run --fresh` looks for a pretrained one.")
        return None, []
    if served and not fresh and served.pretrained and names_to_try(job) and is_asked_for(job.model, served.pretrained):
        return served.pretrained, []
    asked, earlier = (job.model.pretrained, job.model.prefix, job.languages), Choice.read(workspace)
    if earlier and earlier.asked == asked and not fresh and names_to_try(job):
        return earlier.pretrained, []
    if isinstance(found := first_available(job, partial(_imported, workspace)), str):
        log.info(warning := f"No pretrained model is used, so training starts from new weights: {found}.")
        return None, [warning]
    pretrained, warnings = found
    write_json(workspace.pretrained_choice, Choice(asked, pretrained))
    return pretrained, warnings + [f"{key} has no effect on a pretrained model." for key in own_model_keys(job)]


def ensure_stored(workspace: Workspace, pretrained: Pretrained) -> None:
    """Fetches the same checkpoint again if the workspace's copy is lost or damaged."""
    if (stored := StoredPretrained(workspace, pretrained)).is_whole():
        return
    wanted = pretrained.name if is_folder(pretrained.name) else f"{pretrained.name}@{pretrained.revision}"
    remedy = "Restore it from a backup, or run with --fresh."
    try:
        with fetched(wanted) as found:
            if found.revision != pretrained.revision:
                raise UnavailableError(f"{wanted} has changed since")
            stored.write(read_checkpoint(found.folder.path, pretrained))
    except UnavailableError as error:
        raise DamagedFileError(stored.folder, f"it is not whole, and {error}", remedy) from None


def first_available[T](job: Job, get: Callable[[str], T]) -> T | str:
    """Returns what `get` makes of the best checkpoint that exists, or else the reason for starting from new weights.

    The choice lasts, so it raises `InputError` wherever a later run might be offered a better one.
    """
    failures = list[UnavailableError]()
    for name in names_to_try(job):
        try:
            found = get(name)
        except UnavailableError as error:
            if job.model.pretrained != AUTO:
                raise InputError(f"model.pretrained: {error}. {FOLDER_ADVICE}") from None
            failures.append(error)
            if not isinstance(error, RefusedError):
                break
        else:
            if failures:
                log.info("%s.", ", and ".join(map(str, failures)))
            return found
    why = ", and ".join(map(str, failures))
    if not all(isinstance(failure, MissingError) for failure in failures):
        raise InputError(f"model.pretrained: {why}. The next run tries again. {FOLDER_ADVICE} {_OWN_MODEL_ADVICE}")
    own = own_model_keys(job)
    return f"{' and '.join(own)} describe{'s' * (len(own) == 1)} a model of your own" if own else why


def _imported(workspace: Workspace, wanted: str) -> tuple[Pretrained, list[str]]:
    job = workspace.job
    with fetched(wanted) as (folder, revision, license):
        pretrained = Pretrained(folder.name, revision, license, prefix_for(folder, job.languages, job.model.prefix))
        if not (stored := StoredPretrained(workspace, pretrained)).is_whole():
            stored.write(read_checkpoint(folder.path, pretrained))
        other = other_languages(folder, job.languages)
    return pretrained, [f"{folder.name} says that it translates {other}. Check `languages`."] if other else []
