"""The three ways in which a new version appears: a passed gate, a promotion and a rollback."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from components.gate.verdict import SetResult
from components.records import Record, next_run, now, read_records, write_record
from components.workspace import Workspace
from model.errors import InputError
from serving.version import Manifest, VersionFolder, versions_in


def publish_candidate(
    workspace: Workspace, candidate: VersionFolder, sets: list[SetResult], baseline: int | None
) -> int:
    if (served := workspace.served_version()) != baseline:
        raise InputError(f"Version {served} appeared while the candidate was compared with {baseline}. Run again.")
    best = {} if baseline is None else dict(workspace.version(baseline).manifest().best_bleu)
    for each in sets:
        if each.digest:
            scores = (each.comparison.candidate, each.comparison.baseline) if each.comparison else (each.bleu,)
            best[each.digest] = max(best.get(each.digest, 0), *scores)
    return _publish(workspace, candidate, _scored(candidate.manifest(), sets, best))


def promote(workspace: Workspace, run: int, reason: str) -> Record:
    records = read_records(workspace)
    rejected = {record.run: record for record in records if record.status == "rejected"}
    if run not in rejected:
        known = ", ".join(map(str, list(rejected)[-10:])) or "none"
        raise InputError(f"Run {run} left no rejected candidate. The latest runs that did: {known}.")
    record = rejected[run]
    candidate = VersionFolder(workspace.root / (record.candidate_dir or ""))
    # Whoever overrules the gate accepts these scores. The earlier best ones would block every later candidate.
    best = {s.digest: s.comparison.candidate if s.comparison else s.bleu for s in record.sets if s.digest}
    version = _publish(workspace, candidate, _scored(candidate.manifest(), record.sets, best))
    reason = f"Promoted the candidate of run {run}: {reason}"
    promoted = replace(record, run=next_run(records), status="promoted", reason=reason, version=version)
    return write_record(workspace, replace(promoted, started=now(), finished=now()))


def rollback(workspace: Workspace, to: int | None = None) -> Record:
    if (served := workspace.served_version()) is None:
        raise InputError(f"{workspace.name} has no published version. Run `transloom run` first.")
    if to is None and (to := workspace.version(served).manifest().parent) is None:
        raise InputError(f"Version {served} has no parent to go back to. Name another version with --to.")
    others = [version for version in versions_in(workspace.serving) if version != served]
    if to not in others:
        state = "is being served already" if to == served else "does not exist"
        raise InputError(f"Version {to} {state}. With --to you can choose: {', '.join(map(str, others)) or 'none'}.")
    manifest = workspace.version(to).manifest()
    version = _publish(workspace, workspace.version(to), manifest)
    reason = f"Version {version} is a copy of version {to}, in place of version {served}."
    record = Record(next_run(read_records(workspace)), "rolled_back", reason, version, parent=manifest.parent)
    return write_record(workspace, record)


def _scored(manifest: Manifest, sets: list[SetResult], best_bleu: dict[str, float]) -> Manifest:
    scores = {each.name: {"bleu": each.bleu, "chrf": each.chrf, "pairs": each.pairs} for each in sets}
    return replace(manifest, scores=scores, best_bleu=best_bleu)


def _publish(workspace: Workspace, source: VersionFolder, manifest: Manifest) -> int:
    """By rename, so that a server that polls never sees part of a version."""
    used = [*versions_in(workspace.serving), *(record.version or 0 for record in read_records(workspace))]
    version = max(used, default=0) + 1
    staged = workspace.serving / ".staged"
    shutil.rmtree(staged, ignore_errors=True)
    shutil.copytree(source.path, staged, copy_function=_copy_to_disk)
    VersionFolder(staged).write_manifest(manifest)
    staged.rename(workspace.version(version).path)
    return version


def _copy_to_disk(source: str, destination: str) -> None:
    with Path(shutil.copyfile(source, destination)).open("rb") as file:
        os.fsync(file.fileno())
