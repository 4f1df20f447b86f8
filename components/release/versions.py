"""Stores a run's verdict together with its version, or with the candidate that it keeps aside."""

from dataclasses import replace

from components.metrics.results import SetResult
from components.release.commit import OvertakenError, commit, finish_commit
from components.release.stamps import Stamp
from components.release.version_folders import highest_number
from components.workspace.folders import Workspace
from components.workspace.records import Record, RunIndex, read_record, write_record
from model.errors import InputError
from serving.files import Place, copy_folder, remove
from serving.version import Manifest, VersionFolder


def store_verdict(
    workspace: Workspace,
    record: Record,
    version: VersionFolder | None,
    aside: VersionFolder | None = None,
    stamp: Stamp | None = None,
) -> Record:
    """Publishes `version`, keeps the candidate `aside` for `promote`, and stores the record. Safe to repeat."""
    finish_commit(workspace)
    stored = read_record(workspace, record.run)
    if stored and stored.attempt == record.attempt and not record.may_replace(stored):
        return stored
    if (served := workspace.served_version()) != record.parent:
        raise OvertakenError(f"Version {served} is served now, and this run's baseline was {record.parent}. Run again.")
    if not record.may_replace(stored):
        raise InputError(f"Another command finished run {record.run} of {workspace.name} first. Run again.")

    remove(kept := workspace.candidates / str(record.run))  # A killed run of the same number may have left one.
    if not version:
        if stored and not stored.is_final:  # The run's only version is that of its corrections.
            record = replace(record, parent=stored.parent, candidate_dir=stored.candidate_dir)
        if not aside:
            return write_record(workspace, replace(record, version=served))
        record = replace(record, version=served, candidate_dir=_relative(workspace, kept))
        return commit(workspace, aside, aside.manifest(), record, served, with_ledger=True)
    if aside:
        copy_folder(aside.path, kept, link=aside.shareable())
    manifest = version.manifest()
    if record.evaluation_seconds is not None:
        manifest = with_scores(manifest, record.sets, workspace.version(served).manifest() if served else None)
    return commit(workspace, version, manifest, numbered(workspace, record), served, with_ledger=True, stamp=stamp)


def next_version_number(workspace: Workspace) -> int:
    """Returns a number that no server has seen."""
    return 1 + max(highest_number(workspace.serving), RunIndex.of(workspace).highest_version)


def numbered(workspace: Workspace, record: Record) -> Record:
    version = next_version_number(workspace)
    return replace(record, version=version, candidate_dir=_relative(workspace, workspace.version(version).path))


def with_scores(manifest: Manifest, sets: list[SetResult], earlier: Manifest | None) -> Manifest:
    """Adds the scores. earlier: the version whose best ones count for its successors too, if there is one."""
    best, own = (dict(earlier.best_bleu), dict(earlier.own_bleu)) if earlier else ({}, {})
    for result in sets:
        if result.digest:
            own[result.digest] = result.comparison.candidate if result.comparison else result.bleu
            best[result.digest] = max(own[result.digest], (earlier and result.best_earlier) or 0)
    scores = {result.name: {"bleu": result.bleu, "chrf": result.chrf, "pairs": result.pairs} for result in sets}
    return replace(manifest, scores=scores, best_bleu=best, own_bleu=own)


def _relative(workspace: Workspace, path: Place) -> str:
    return "/".join(path.parts[len(workspace.root.parts) :])
