"""Publishes corrections and removals on their own. They need no proof, so they wait for no training and no gate."""

import logging
import uuid
from dataclasses import replace

from components.corpus.hashing import distinct, is_among
from components.dataset.held import counts_by_file, forget_settled
from components.dataset.inputs import Inputs, corrections_of, latest_inputs, wanted_pairs
from components.dataset.stored_inputs import stored_hashes
from components.release.amending import write_corrected
from components.release.assembly import prove, write_with_weights_of
from components.release.commit import finish_commit, with_retries
from components.release.corrected_memory import corrected_memory
from components.release.delivery import deliver
from components.release.footing import Footing
from components.release.manifests import as_partial, kept_weights, with_fields
from components.release.memory import MemoryHashes
from components.release.parts import key_of
from components.release.plan import Plan
from components.release.stamps import Stamp, only_amended
from components.release.verdicts import lacking_of
from components.release.versions import store_verdict
from components.workspace.decisions import PARTS, SERVED_WEIGHTS, Part, PartVerdict
from components.workspace.records import PUBLISHING, VERDICTS, Record, latest_record, recent_records, repeated_figures
from components.workspace.unused import summary_of
from serving.files import remove
from serving.version import VersionFolder

log = logging.getLogger("transloom")

RUNS_SEARCHED = 50  # For the scores of a version that a rollback has restored.


def publish_corrections(plan: Plan, ends_run: bool) -> Plan:
    """Publishes the served version with today's corrections and removals, and returns the plan for the rest."""
    assert plan.base is not None
    workspace, before = plan.workspace, MemoryHashes.of(plan.base)
    manifest = with_fields(kept_weights(plan.base, plan.run), plan.fingerprint, ("corrections",))
    memory, removed = corrected_memory(workspace, plan.inputs, plan.base)
    manifest = as_partial(manifest) if removed else manifest
    remove(path := workspace.artifacts / plan.attempt / "corrected")
    prove(version := write_with_weights_of(plan.base, manifest, memory, path), plan.base)

    arrived = len(distinct(memory.hashes.corrections[~is_among(memory.hashes.corrections, before.corrections)]))
    reason = f"The memory has today's corrections and removals: {arrived:,} new, {removed:,} taken out."
    plan = replace(plan, published_first=PartVerdict(key_of(plan.fingerprint, "memory"), "passed", reason))
    with workspace.publishing():
        record = publish_run(plan, _record(plan, version, reason, ends_run), version)
        Footing.write(plan := replace(plan, baseline=record.version, corrects_memory=False))
    remove(path)
    log.info("%s Version %s is served.", reason, record.version)
    deliver(workspace)
    return plan


def publish_run(
    plan: Plan, record: Record, version: VersionFolder | None, aside: VersionFolder | None = None
) -> Record:
    """Does `store_verdict` for a run, and keeps the corrections and removals that have come since its plan."""
    return with_retries(plan.workspace, lambda: _publish_run(plan, record, version, aside))


def _publish_run(plan: Plan, record: Record, version: VersionFolder | None, aside: VersionFolder | None) -> Record:
    finish_commit(workspace := plan.workspace)
    if not only_amended(workspace, plan.baseline, served := workspace.served_version()):
        return store_verdict(workspace, record, version, aside)  # It has been stored already, or comes too late.
    latest, inputs = None if served is None else workspace.version(served), latest_inputs(workspace) or plan.inputs
    scratch = workspace.staged / uuid.uuid4().hex[:12]
    try:
        if version and _correcting_files(inputs) != _correcting_files(plan.inputs) and plan.job.has_memory:
            version = write_corrected(workspace, inputs, version, scratch, latest)
        if served != plan.baseline or (version and version.path == scratch):
            record = replace(record, parent=served, **MemoryHashes.of(version or latest).figures)
        return store_verdict(workspace, record, version, aside, Stamp(stored_hashes(workspace, inputs)))
    finally:
        remove(scratch)


def _correcting_files(inputs: Inputs) -> list[list[str]]:
    return [[file.digest for file in files] for files in (inputs.corrections, inputs.exclude)]


def verdicts_so_far(plan: Plan) -> dict[Part, PartVerdict]:
    """Returns each part's verdict before the run has built any."""
    parts = {}
    for part in PARTS:
        reason = f"Run {plan.run} has not finished this. The next run takes it up."
        unbuilt = PartVerdict(key_of(plan.fingerprint, part), "held", reason, lacking_of(part, plan), stands=False)
        parts[part] = plan.standing.get(part, unbuilt)
    return parts | ({"memory": plan.published_first} if plan.published_first and parts["memory"].is_served else {})


def still_held(plan: Plan) -> dict[str, int]:
    """Counts the held pairs by file for a run without Ingest. A reviewer may have settled some since the last one."""
    if not (workspace := plan.workspace).held.exists():
        return {}
    wanted, corrections = wanted_pairs(plan.inputs, workspace), corrections_of(plan.inputs, workspace)
    return counts_by_file(forget_settled(workspace, wanted, corrections))


def _record(plan: Plan, version: VersionFolder, reason: str, ends_run: bool) -> Record:
    """The test sets are not translated for it, so it repeats the scores that the served version was published with."""
    own = [scores["bleu"] for scores in version.manifest().scores.values()]
    published = recent_records(plan.workspace, PUBLISHING, RUNS_SEARCHED)[::-1]
    figures = repeated_figures(next((old for old in published if [result.bleu for result in old.sets] == own), None))
    figures["sets"] = [result.alone() for result in figures.get("sets", ())]
    figures["held"] = still_held(plan)
    last = latest_record(plan.workspace, VERDICTS)  # Ingest goes by its files.
    figures["files"] = (last.files if last else {}) | {
        str(file.corpus): file.digest for file in plan.inputs.corrections
    }
    return Record(
        run=plan.run,
        status="published",
        reason=f"{reason} {summary_of(plan.inputs.unused)}".strip(),
        version=None,
        started=plan.started,
        attempt=plan.attempt,
        parent=plan.baseline,
        decision=SERVED_WEIGHTS,
        training={"description": f"Trained nothing, and kept the weights of version {plan.baseline} and its scores."},
        warnings=plan.inputs.warnings,
        fingerprint=plan.fingerprint,
        pretrained=version.manifest().pretrained,
        unused_files=plan.inputs.unused,
        parts=verdicts_so_far(plan),
        is_final=ends_run,
        **figures,
        **MemoryHashes.of(version).figures,
    )
