"""Removes what neither the server, a rollback nor the next run needs."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from components.corpus.download import download_folder_name, is_url
from components.plan.intake import Inputs, latest_inputs
from components.plan.survey import hashes_of
from components.publish.folders import remove_unfinished, remove_version
from components.records import read_records
from components.tokenize.cache import vocabulary_digest
from components.workspace import Workspace
from serving.files import Place, children, read_json, remove
from serving.version import VersionFolder, versions_in


def prune(workspace: Workspace) -> list[int]:
    """Returns the versions that it removed. Records are small, and all are kept."""
    removed = _prune_versions(workspace)
    _prune_runs(workspace)
    if inputs := latest_inputs(workspace):
        prune_caches(workspace, inputs)
    if isinstance(workspace.state, Path):  # What kills in the middle of a write have left.
        for partial in list(workspace.state.rglob(".*.partial")):
            remove(partial)
    return removed


def _keep_only(folder: Place, names: Collection[str]) -> None:
    for child in children(folder):
        if child.name not in names:
            remove(child)


def _prune_versions(workspace: Workspace) -> list[int]:
    remove_unfinished(workspace.serving)
    versions = list(versions_in(workspace.serving))
    parent = workspace.version(versions[-1]).manifest().parent if versions else None
    removed = [version for version in versions[: -workspace.job.keep.versions] if version != parent]
    for version in removed:
        remove_version(workspace.version(version))
    return removed


def _prune_runs(workspace: Workspace) -> None:
    records, count = read_records(workspace), workspace.job.keep.runs
    kept = [record for record in records if record.status in ("published", "rejected")][-count:]
    failed = [record for record in records if record.status == "failed"][-count:]
    attempts = {record.attempt for record in kept}
    if workspace.latest_attempt.exists():  # An orchestrator may be between two of its tasks.
        attempts.add(read_json(workspace.latest_attempt, str))
    _keep_only(workspace.artifacts, {attempt for attempt in attempts if attempt})
    _keep_only(workspace.candidates, {str(record.run) for record in kept})
    _keep_only(workspace.logs, {f"{record.run:06d}.log" for record in kept + failed})
    _keep_only(workspace.reports, {f"{record.run:06d}.html" for record in kept})
    _keep_only(workspace.dropped, {f"{record.run:06d}" for record in kept + failed})
    _keep_only(workspace.curves, {f"{record.run:06d}" for record in kept + failed})


def prune_caches(workspace: Workspace, inputs: Inputs) -> None:
    with_text = [*inputs.train, *inputs.evaluated]
    digests = {each.digest for each in with_text}
    _keep_only(workspace.surveys, {f"{each.digest}.npz" for each in with_text + inputs.exclude})
    _keep_only(workspace.pairs, digests)
    surveyed = [each for each in inputs.exclude if each.is_surveyed(workspace)]
    excluded = hashes_of(surveyed, workspace)
    unparsed = [each for each in inputs.train if not each.is_parsed(workspace, excluded)]
    unparsed += [each for each in inputs.evaluated if not each.is_parsed(workspace, np.empty(0, "uint64"))]
    _keep_only(workspace.snapshots, {each.digest for each in unparsed})

    newest = map(VersionFolder, list(versions_in(workspace.serving).values())[-1:])
    _keep_only(workspace.tokens, {vocabulary_digest(folder.vocabulary.read_bytes()) for folder in newest})
    for folder in children(workspace.tokens):
        _keep_only(folder, digests)

    data = workspace.job.data
    entries = (*data.train, *data.dev, *data.test, *data.exclude)
    urls = [url for entry in entries for url in (entry.path, entry.source, entry.target) if url and is_url(url)]
    _keep_only(workspace.downloads, set(map(download_folder_name, urls)))
