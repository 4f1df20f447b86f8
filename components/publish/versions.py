"""The three ways in which a new version appears: a passed gate, a promotion and a rollback."""

from dataclasses import replace

from components.gate.verdict import SetResult
from components.publish.folders import highest_number, put_version
from components.records import Record, next_run, now, read_record, read_records, write_record
from components.workspace import Workspace
from model.errors import InputError
from serving.files import Place, copy_folder, read_json, remove, write_json
from serving.version import Manifest, VersionFolder, versions_in


def conclude(workspace: Workspace, record: Record, candidate: VersionFolder) -> Record:
    """Publishes the candidate or keeps it aside, as the record says, and stores the record. Safe to repeat."""
    settle(workspace)
    stored = read_record(workspace, record.run)
    if stored and stored.status != "failed" and stored.attempt == record.attempt:
        return stored
    if (served := workspace.served_version()) != record.parent:
        raise InputError(f"Version {served} is served now, and this run's baseline was {record.parent}. Run again.")
    if stored and stored.status != "failed":
        raise InputError(f"Another command finished run {record.run} of {workspace.name} first. Run again.")

    if record.status == "rejected":
        kept = workspace.candidates / str(record.run)
        remove(kept)
        copy_folder(candidate.path, kept)
        return write_record(workspace, replace(record, version=served, candidate_dir=_relative(workspace, kept)))
    best = {} if served is None else dict(workspace.version(served).manifest().best_bleu)
    for each in record.sets:
        if each.digest:
            scores = (each.comparison.candidate, each.comparison.baseline) if each.comparison else (each.bleu,)
            best[each.digest] = max(best.get(each.digest, 0), *scores)
    return _publish(workspace, candidate, _scored(candidate.manifest(), record.sets, best), record)


def promote(workspace: Workspace, run: int, reason: str) -> Record:
    settle(workspace)
    records = read_records(workspace)
    rejected = {
        record.run: record
        for record in records
        if record.status == "rejected" and (workspace.candidates / str(record.run)).exists()
    }
    if run not in rejected:
        known = ", ".join(map(str, rejected)) or "none"
        raise InputError(f"No rejected candidate of run {run} is kept. The runs that have one: {known}.")
    record, candidate = rejected[run], VersionFolder(workspace.candidates / str(run))
    # Whoever overrules the gate accepts these scores. The earlier best ones would block every later candidate.
    best = {s.digest: s.comparison.candidate if s.comparison else s.bleu for s in record.sets if s.digest}
    reason = f"Promoted the candidate of run {run}: {reason}"
    promoted = replace(record, run=next_run(records), status="promoted", reason=reason, started=now(), finished=now())
    promoted = replace(promoted, report_run=run)
    return _publish(workspace, candidate, _scored(candidate.manifest(), record.sets, best), promoted)


def rollback(workspace: Workspace, to: int | None = None) -> Record:
    settle(workspace)
    if (served := workspace.served_version()) is None:
        raise InputError(f"{workspace.name} has no published version. Run `transloom run` first.")
    if to is None and (to := workspace.version(served).manifest().parent) is None:
        raise InputError(f"Version {served} has no parent to go back to. Name another version with --to.")
    others = [version for version in versions_in(workspace.serving) if version != served]
    if to not in others:
        state = "is being served already" if to == served else "is not in the workspace"
        raise InputError(f"Version {to} {state}. With --to you can choose: {', '.join(map(str, others)) or 'none'}.")
    manifest = workspace.version(to).manifest()
    reason = f"Restored version {to} in place of version {served}."
    record = Record(next_run(read_records(workspace)), "rolled_back", reason, None, parent=manifest.parent)
    return _publish(workspace, workspace.version(to), manifest, record)


def settle(workspace: Workspace) -> None:
    """If a process died between a version's appearing and its record's being stored, stores the record."""
    if workspace.intent.exists():
        record = read_json(workspace.intent, Record)
        if record.version in versions_in(workspace.serving):
            write_record(workspace, record)
        remove(workspace.intent)


def _publish(workspace: Workspace, source: VersionFolder, manifest: Manifest, record: Record) -> Record:
    version = 1 + max([highest_number(workspace.serving), *(each.version or 0 for each in read_records(workspace))])
    record = replace(record, version=version, candidate_dir=_relative(workspace, workspace.version(version).path))
    write_json(workspace.intent, record)
    put_version(source, manifest, workspace.serving, version)
    settle(workspace)
    return record


def _scored(manifest: Manifest, sets: list[SetResult], best_bleu: dict[str, float]) -> Manifest:
    scores = {each.name: {"bleu": each.bleu, "chrf": each.chrf, "pairs": each.pairs} for each in sets}
    return replace(manifest, scores=scores, best_bleu=best_bleu)


def _relative(workspace: Workspace, path: Place) -> str:
    return "/".join(path.parts[len(workspace.root.parts) :])
