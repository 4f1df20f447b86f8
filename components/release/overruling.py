"""Rollback and promotion. They move the weights and the decoding, and today's corrections and removals stay."""

import uuid
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np

from components.dataset.caches import discard_damaged_hashes
from components.dataset.inputs import wanted_pairs
from components.dataset.intake import read_inputs
from components.dataset.lineage import Lineage
from components.release.assembly import prove, write_with_weights_of
from components.release.changes import changes_against
from components.release.commit import commit, finish_commit
from components.release.manifests import as_partial, kept_weights, with_decoding, with_fields
from components.release.memory import MemoryHashes, kinds_of, memory_of_versions
from components.release.parts import IS_SERVED, LACKING, key_of
from components.release.stamps import Stamp, only_amended
from components.release.versions import numbered, with_scores
from components.tables import read_hashes
from components.workspace.decisions import PARTS, Part, PartVerdict
from components.workspace.folders import Workspace
from components.workspace.records import SETTLED, Record, latest_record, next_run_number, now, read_record
from model.errors import InputError
from serving.files import DamagedFileError, children, remove
from serving.version import Manifest, VersionFolder, versions_in


def rollback(workspace: Workspace, to: int | None = None) -> Record:
    """Serves the weights and decoding of version `to` again. The default is the last version in which they differed."""
    finish_commit(workspace)
    if (served := workspace.served_version()) is None:
        raise InputError(f"{workspace.name} has no published version. Run `transloom run` first.")
    if to is None:
        workspace.version(served).manifest()  # If it is damaged, that error says what to do.
    if to is None and (to := earlier_version(workspace, served)) is None:
        raise InputError(
            f"Version {served} has no parent with other weights or decoding to go back to. Name another version with "
            "--to. To take pairs out of the memory, delete or exclude them, and run."
        )
    others = [version for version in versions_in(workspace.serving) if version != served]
    if to not in others:
        state = "is being served already" if to == served else "is not in the workspace"
        raise InputError(f"Version {to} {state}. With --to you can choose: {', '.join(map(str, others)) or 'none'}.")
    (source := workspace.version(to)).check()
    manifest, reason = source.manifest(), f"Restored version {to} in place of version {served}."
    record = Record(next_run_number(workspace), "rolled_back", reason, None, parent=manifest.parent)
    memories = [_with_todays_memory(workspace, manifest) or source]
    return _publish(workspace, source, manifest, memories, _current_pairs(workspace), record)


def earlier_version(workspace: Workspace, number: int) -> int | None:
    """Returns a version's nearest ancestor with other weights or decoding, or else the first that is not kept."""

    def model_of(version: VersionFolder) -> tuple[str, str]:
        return version.weights_digest(), version.manifest().fingerprint["decoding"]

    own, parent = workspace.version(number), None
    with suppress(DamagedFileError):
        parent = own.manifest().parent
        while parent and model_of(workspace.version(parent)) == model_of(own):
            parent = workspace.version(parent).manifest().parent
    return parent


def promote(workspace: Workspace, run: int, reason: str, only: Collection[Part] = ()) -> Record:
    """Serves the parts that a run has rejected or held, or `only` some of them, and returns the promotion's record."""
    finish_commit(workspace)
    record, candidate = read_record(workspace, run), VersionFolder(workspace.candidates / str(run))
    if not record or record.status not in ("rejected", "published") or not candidate.path.exists():
        kept = sorted(int(folder.name) for folder in children(workspace.candidates) if folder.name.isdecimal())
        known = ", ".join(map(str, kept)) or "none"
        raise InputError(f"No rejected candidate of run {run} is kept. The runs that have one: {known}.")
    candidate.check()
    if record.candidate_sets:  # Its figures are those of the version that took the candidate's place.
        sets, first = record.candidate_sets, record.candidate_sets[0]
        record = replace(record, sets=sets, bleu=first.bleu, chrf=first.chrf, samples=[], candidate_sets=[])
        record = replace(record, confidence=None, engine=None, fell_back=False, kept_weights=False)

    moved = [part for part in record.parts_to_promote if not only or part in only]
    if only and len(moved) < len({*only}):
        raise InputError(f"Run {run} has only these parts to promote: {', '.join(record.parts_to_promote) or 'none'}.")
    source, manifest = candidate, candidate.manifest()
    served = _with_todays_memory(workspace, manifest)
    if served and "weights" not in moved:
        source, manifest = served, kept_weights(served, run)
    manifest = with_decoding(manifest, (served if served and "decoding" not in moved else candidate).manifest())
    # Whoever overrules the gate accepts these scores. The earlier best ones would block every later candidate.
    if {*moved} - {"memory"}:
        manifest = replace(with_scores(manifest, record.sets, None), parent=workspace.served_version())
    memories, wanted = [served or candidate], _current_pairs(workspace)
    if "memory" in moved:  # Whoever has looked at the new pairs may have deleted some since.
        memories, wanted = [candidate, *filter(None, [served])], wanted_pairs(read_inputs(workspace), workspace)

    reason, number = f"Promoted the candidate of run {run}: {reason}", next_run_number(workspace)
    record = replace(record, run=number, status="promoted", reason=reason, started=now(), finished=now())
    record = replace(record, report_run=run, unused_files=[], awaits_approval=False)
    return _publish(workspace, source, manifest, memories, wanted, record)


def _with_todays_memory(workspace: Workspace, manifest: Manifest) -> VersionFolder | None:
    """Returns the newest whole version for the same languages. That is the served one, unless it is damaged."""
    versions = map(VersionFolder, reversed(versions_in(workspace.serving).values()))
    whole = (version for version in versions if version.is_whole())
    return next((version for version in whole if version.manifest().languages == manifest.languages), None)


def _publish(
    workspace: Workspace,
    source: VersionFolder,
    manifest: Manifest,
    memories: list[VersionFolder],
    wanted: np.ndarray | None,
    record: Record,
) -> Record:
    """memories: the first gives its pairs and the last its corrections, as far as they are `wanted`."""
    served, own, last = workspace.served_version(), MemoryHashes.of(source), MemoryHashes.of(memories[-1])
    manifest = with_fields(manifest, memories[0].manifest().fingerprint, ("memory", "approved"))
    manifest = with_fields(manifest, memories[-1].manifest().fingerprint, ("corrections",))

    has_memory = memories[1:] == [] and own.has_pairs_of(last) and np.array_equal(own.corrections, last.corrections)
    has_memory &= kinds_of(manifest) == kinds_of(source.manifest()) and not own.holds_other_than(wanted)
    scratch = workspace.artifacts / uuid.uuid4().hex[:12]
    try:
        if not has_memory or manifest.fingerprint["decoding"] != source.manifest().fingerprint["decoding"]:
            manifest = as_partial(manifest) if MemoryHashes.of(memories[0]).holds_other_than(wanted) else manifest
            memory = memory_of_versions(memories, manifest, wanted)
            is_used = memory.text or workspace.job.has_memory
            prove(written := write_with_weights_of(source, manifest, memory if is_used else None, scratch), source)
            source, manifest = written, written.manifest()
        record = replace(record, pretrained=manifest.pretrained, **MemoryHashes.of(source).figures)
        record = _with_verdicts(workspace, numbered(workspace, record), manifest, source)
        return commit(
            workspace, source, manifest, record, served, source.path == scratch, Stamp(Stamp.of(memories[-1]).stored)
        )
    finally:
        remove(scratch)


def _current_pairs(workspace: Workspace) -> np.ndarray | None:
    discard_damaged_hashes(workspace)
    return read_hashes(workspace.current_pairs) if workspace.current_pairs.exists() else None


def _with_verdicts(workspace: Workspace, record: Record, manifest: Manifest, source: VersionFolder) -> Record:
    """A part that the files ask for and this choice leaves out counts as rejected, so that no run undoes the choice."""
    last = latest_record(workspace, SETTLED)
    wanted = last.fingerprint if last and last.fingerprint else manifest.fingerprint
    pairs, lineage, weights = _current_pairs(workspace), Lineage.read(source.pair_hashes), source.weights_digest()
    pairs = lineage.train if pairs is None else pairs
    changes = changes_against(workspace, lineage, manifest.fingerprint, wanted, pairs)
    lacking = {"weights": changes.described(), **LACKING}
    reason = f"Version {record.version} was chosen by a rollback or promotion. This is tried again when it changes."
    before = _with_todays_memory(workspace, manifest)
    before = before if last and before and only_amended(workspace, last.version, int(before.path.name)) else None

    def verdict(part: Part) -> PartVerdict:
        key, own, earlier = key_of(wanted, part), key_of(manifest.fingerprint, part), last and last.parts.get(part)
        has_moved = not before or own != key_of(before.manifest().fingerprint, part)
        has_moved |= part == "weights" and before is not None and before.weights_digest() != weights
        if key == own:
            return PartVerdict(key, "passed", record.reason) if has_moved else PartVerdict(key, "unchanged", IS_SERVED)
        if earlier and not has_moved:
            return PartVerdict(key, "unchanged", IS_SERVED) if earlier.is_served else earlier
        if part == "memory":
            return PartVerdict(key, "held", "The next run applies this.", lacking[part], stands=False)
        return PartVerdict(key, "rejected", reason, lacking[part])

    return replace(record, fingerprint=wanted, parts={part: verdict(part) for part in PARTS})
