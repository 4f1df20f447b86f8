"""The three ways in which a new version appears: a passed gate, a promotion and a rollback."""

from dataclasses import replace

from components.metrics.results import SetResult
from components.release.commit import commit, finish_commit
from components.release.version_folders import highest_number
from components.workspace.folders import Workspace
from components.workspace.records import Record, RunIndex, next_run_number, now, read_record
from model.errors import InputError
from serving.files import Place, children, copy_folder, remove
from serving.version import Manifest, VersionFolder, versions_in


def store_verdict(workspace: Workspace, record: Record, candidate: VersionFolder) -> Record:
    """Publishes the candidate or keeps it aside, as the record says, and stores the record. Safe to repeat."""
    finish_commit(workspace)
    stored = read_record(workspace, record.run)
    if stored and stored.status != "failed" and stored.attempt == record.attempt:
        return stored
    if (served := workspace.served_version()) != record.parent:
        raise InputError(f"Version {served} is served now, and this run's baseline was {record.parent}. Run again.")
    if stored and stored.status != "failed":
        raise InputError(f"Another command finished run {record.run} of {workspace.name} first. Run again.")

    if record.status == "rejected":
        kept = replace(
            record, version=served, candidate_dir=_relative(workspace, workspace.candidates / str(record.run))
        )
        return commit(workspace, candidate, candidate.manifest(), kept, served, with_ledger=True)
    best = {} if served is None else dict(workspace.version(served).manifest().best_bleu)
    for result in record.sets:
        if result.digest:
            scores = (result.comparison.candidate, result.comparison.baseline) if result.comparison else (result.bleu,)
            best[result.digest] = max(best.get(result.digest, 0), *scores)
    manifest = _scored(candidate.manifest(), record.sets, best)
    return commit(workspace, candidate, manifest, _numbered(workspace, record), served, with_ledger=True)


def keep_for_promotion(workspace: Workspace, run: int, candidate: VersionFolder) -> None:
    """Keeps a candidate in whose place another version is published. It counts once the run has its record."""
    remove(kept := workspace.candidates / str(run))
    copy_folder(candidate.path, kept, link=candidate.shareable())


def promote(workspace: Workspace, run: int, reason: str) -> Record:
    """Publishes the rejected candidate of a run as a new version, and returns the promotion's record."""
    finish_commit(workspace)
    served, candidate = workspace.served_version(), VersionFolder(workspace.candidates / str(run))
    record = read_record(workspace, run)
    if not record or not (record.status == "rejected" or record.fell_back) or not candidate.path.exists():
        kept = sorted(int(folder.name) for folder in children(workspace.candidates) if folder.name.isdecimal())
        known = ", ".join(map(str, kept)) or "none"
        raise InputError(f"No rejected candidate of run {run} is kept. The runs that have one: {known}.")
    candidate.check()
    if record.fell_back:  # Its figures are those of the version that took the candidate's place.
        sets, first = record.candidate_sets, record.candidate_sets[0]
        record = replace(record, sets=sets, bleu=first.bleu, chrf=first.chrf, samples=[], candidate_sets=[])
        record = replace(record, confidence=None, engine=None)
    memory = {"entries": candidate.manifest().memory_entries}
    record = replace(record, fell_back=False, kept_weights=False, memory=memory, corrections={})
    # Whoever overrules the gate accepts these scores. The earlier best ones would block every later candidate.
    best = {
        result.digest: result.comparison.candidate if result.comparison else result.bleu
        for result in record.sets
        if result.digest
    }
    reason = f"Promoted the candidate of run {run}: {reason}"
    promoted = replace(
        record, run=next_run_number(workspace), status="promoted", reason=reason, started=now(), finished=now()
    )
    promoted = _numbered(workspace, replace(promoted, report_run=run, pending=[], unused_files=[]))
    return commit(workspace, candidate, _scored(candidate.manifest(), record.sets, best), promoted, served)


def rollback(workspace: Workspace, to: int | None = None) -> Record:
    """Publishes a copy of version `to` as a new version. The default is the served version's parent."""
    finish_commit(workspace)
    if (served := workspace.served_version()) is None:
        raise InputError(f"{workspace.name} has no published version. Run `transloom run` first.")
    if to is None and (to := workspace.version(served).manifest().parent) is None:
        raise InputError(f"Version {served} has no parent to go back to. Name another version with --to.")
    others = [version for version in versions_in(workspace.serving) if version != served]
    if to not in others:
        state = "is being served already" if to == served else "is not in the workspace"
        raise InputError(f"Version {to} {state}. With --to you can choose: {', '.join(map(str, others)) or 'none'}.")
    workspace.version(to).check()
    manifest = workspace.version(to).manifest()
    reason = f"Restored version {to} in place of version {served}."
    record = Record(
        next_run_number(workspace), "rolled_back", reason, None, parent=manifest.parent, pretrained=manifest.pretrained
    )
    return commit(workspace, workspace.version(to), manifest, _numbered(workspace, record), served)


def _numbered(workspace: Workspace, record: Record) -> Record:
    """Gives the record a version number that no server has seen."""
    version = 1 + max(highest_number(workspace.serving), RunIndex.of(workspace).highest_version)
    return replace(record, version=version, candidate_dir=_relative(workspace, workspace.version(version).path))


def _scored(manifest: Manifest, sets: list[SetResult], best_bleu: dict[str, float]) -> Manifest:
    scores = {result.name: {"bleu": result.bleu, "chrf": result.chrf, "pairs": result.pairs} for result in sets}
    return replace(manifest, scores=scores, best_bleu=best_bleu)


def _relative(workspace: Workspace, path: Place) -> str:
    return "/".join(path.parts[len(workspace.root.parts) :])
