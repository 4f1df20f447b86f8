"""Compares the inputs and settings, by content, with the served version and with the last run. Imports no TensorFlow.

The served version says what is still to be applied. The last run says what has been tried, so that a rejected change
is not tried again and again.
"""

import logging
from dataclasses import replace

import numpy as np

from components.corpus.hashing import distinct, is_among
from components.corpus.word_vectors import check_width
from components.dataset.caches import discard_damaged_caches, discard_damaged_hashes
from components.dataset.inputs import corrections_of, hashes_of, latest_inputs, weights_of_pairs
from components.dataset.intake import read_inputs, require_pairs
from components.dataset.lineage import Lineage, PairWeights
from components.dataset.texts import discard_damaged_texts, hashes_of_texts
from components.presets import with_preset
from components.release.commit import finish_commit
from components.release.memory import served_memory
from components.release.pending import pending_while_unchanged
from components.release.plan import Plan
from components.release.upkeep import migration
from components.release.upkeep.repair import check_lineage_database, check_served_version, ensure_ledger
from components.settings import Job
from components.steps.plan.fingerprint import differing_parts, fingerprint_of
from components.steps.plan.glossary import read_glossary
from components.steps.plan.pretrained import choose_pretrained, ensure_stored
from components.steps.plan.refusals import refuse_a_large_loss, refuse_another_model
from components.steps.plan.second_models import find_second_models, pin
from components.tables import read_hashes, write_hashes
from components.workspace.decisions import EXPORT_PARTS, SETTINGS_PARTS, Changes
from components.workspace.folders import Workspace
from components.workspace.records import (
    FINISHED,
    PUBLISHING,
    VERDICTS,
    Record,
    RunIndex,
    latest_record,
    now,
    write_record,
)
from components.workspace.unused import summary_of
from serving.files import write_json

log = logging.getLogger("transloom")


def make_plan(job: Job, attempt: str, fresh: bool = False, allow_removal: bool = False, reread: bool = False) -> Plan:
    """Reads the inputs, and returns what this run has to do. Raises `InputError` if it must not start.

    reread: files that an earlier release has read are read again.
    """
    workspace, started = Workspace(job), now()
    glossary = read_glossary(job.decoding.glossary, job.languages)
    workspace.create()
    finish_commit(workspace)
    baseline = check_served_version(workspace)
    served = None if baseline is None else workspace.version(baseline).manifest()
    lineage = Lineage() if baseline is None else Lineage.read(workspace.version(baseline).pair_hashes)
    last, index, earlier_inputs = latest_record(workspace, FINISHED), RunIndex.of(workspace), latest_inputs(workspace)
    discard_damaged_hashes(workspace)

    inputs = read_inputs(workspace, fresh or reread)
    inputs = replace(inputs, rules=migration.rules_for(workspace, earlier_inputs, index) or inputs.rules)
    read = distinct(hashes_of(inputs.train, workspace))
    pairs = read[~is_among(read, hashes_of(inputs.exclude, workspace))]
    corrections = corrections_of(inputs, workspace)
    wanted = distinct(pairs, corrections) if len(corrections) else pairs
    pretrained, warnings = choose_pretrained(workspace, served, fresh)
    inputs = replace(inputs, warnings=inputs.warnings + warnings)
    texts, found = hashes_of_texts(inputs.texts, workspace), find_second_models(workspace, fresh)
    second_models = {kind: second.model for kind, second in found.items()}
    if not pretrained:
        if not (job.synthetic.distil and len(texts)):
            require_pairs("data.train", inputs.train, workspace, inputs.warnings)
        kept = None if fresh else served
        job = replace(job, model=with_preset(job.model, job.training, len(pairs) + len(texts), kept, "distil" in found))
    if job.embeddings.file:
        check_width(job.embeddings.file, job.model.shape().width)
    weights = weights_of_pairs(inputs.train, workspace)
    fingerprint = fingerprint_of(job, inputs, pairs, weights, glossary, pretrained, second_models)

    positional = migration.PositionalWeights(workspace, weights, last, earlier_inputs)
    tried = positional.upgraded(last.fingerprint, fingerprint, pairs) if last else {}
    applied = positional.upgraded(served.fingerprint, fingerprint, pairs) if served else {}
    lineage = replace(lineage, weights=positional.weights_in(served.fingerprint if served else {}) or lineage.weights)
    differing = differing_parts(fingerprint, applied)
    changes = _changes(workspace, lineage, wanted, weights, differing) if served else Changes()
    changes = replace(changes, removed_texts=int((~is_among(lineage.texts.hashes, texts)).sum()))
    plan = Plan(
        job=job,
        run=max(index.latest, served.run if served else 0) + 1,
        attempt=attempt,
        started=started,
        fresh=fresh or served is None,
        baseline=baseline,
        last_finished_run=last.run if last else 0,
        inputs=inputs,
        fingerprint=fingerprint,
        changed=differing_parts(fingerprint, tried),
        unchanged_because=None,
        glossary=glossary,
        changes=changes,
        pretrained=pretrained,
        second_models=second_models,
    )
    plan = plan if fresh else _with_scope(plan, tried, applied)
    if served and not fresh and not plan.unchanged_because:
        refuse_another_model(job, served, pretrained)
    if served and served.languages == job.languages and not allow_removal:
        refuse_a_large_loss(workspace, lineage, distinct(read, hashes_of(inputs.corrections, workspace)))
    if not plan.unchanged_because:
        ensure_ledger(workspace, lineage, fresh)
        check_lineage_database(workspace)
        if pretrained:
            log.info("Pretrained model: %s", pretrained)
            ensure_stored(workspace, pretrained)
        for kind in () if plan.export_only else found:
            pin(workspace, kind, found[kind])
        files = [*inputs.trainable, *inputs.evaluated]
        if discard_damaged_caches(workspace, files) or discard_damaged_texts(workspace, inputs.texts):
            return make_plan(workspace.job, attempt, fresh, allow_removal, reread)  # With those files read again.

    write_hashes(workspace.current_pairs, wanted)
    write_json(workspace.current_inputs, inputs)
    if found or workspace.current_second_models.exists():
        write_json(workspace.current_second_models, [model.digest for model in second_models.values()])
    write_json(workspace.latest_attempt, attempt)
    return plan


def _changes(
    workspace: Workspace, served: Lineage, pairs: np.ndarray, weights: PairWeights, differing: list[str]
) -> Changes:
    """Returns how the data and settings differ from the served version's.

    Only Ingest knows which new pairs can be trained on, so this counts those that it chose in its latest run.
    """
    selected = read_hashes(workspace.selected_pairs)
    kept = served.train[is_among(served.train, pairs)]
    return Changes(
        new_pairs=int((is_among(selected, pairs) & ~is_among(selected, served.train)).sum()),
        removed_pairs=int((~is_among(served.seen_pairs, pairs)).sum()),
        reweighted_pairs=int((served.weights.of(kept) != weights.of(kept)).sum()),
        settings=tuple(part for part in differing if part in SETTINGS_PARTS),
    )


def _with_scope(plan: Plan, tried: dict[str, str], applied: dict[str, str]) -> Plan:
    """Says whether the run does nothing, applies only what an export can, or tries every change."""
    latest = latest_record(plan.workspace, (*FINISHED, *PUBLISHING))
    if applied == plan.fingerprint and (plan.changed or not latest or latest.version != plan.baseline):
        return replace(plan, unchanged_because=f"The data and the settings are again those of version {plan.baseline}.")
    if not latest or latest.version != plan.baseline:  # The served version was removed or put there by hand.
        return plan
    verdict = latest_record(plan.workspace, VERDICTS)
    if _was_rejected_with_a_training(plan, verdict):
        # Even if there is more to train on. With a bad drop every week, the glossary would otherwise never be served.
        untried = set(plan.changed).intersection(differing_parts(plan.fingerprint, applied)) - {*EXPORT_PARTS}
        return replace(plan, export_only=True, deferred={part: tried.get(part) for part in sorted(untried)})
    if not plan.changed:
        since = verdict.run if verdict else plan.last_finished_run
        return replace(plan, unchanged_because=f"Nothing has changed since run {since}.")
    return replace(plan, export_only={*plan.changed} <= {*EXPORT_PARTS} and plan.baseline is not None)


def _was_rejected_with_a_training(plan: Plan, verdict: Record | None) -> bool:
    """Whether the decoding settings are unapplied only because the gate rejected the weights that came with them."""
    return (
        verdict is not None
        and (verdict.status, verdict.version) == ("rejected", plan.baseline)
        and verdict.work != "export"
        and verdict.fingerprint.get("decoding") == plan.fingerprint["decoding"]
        and "decoding" in plan.changes.settings
        and "model" not in plan.changes.settings
        and plan.job.gate.publish == "automatic"
    )


def record_unchanged(plan: Plan) -> Record:
    """Stores the record of a run without work. It repeats the figures of the last run that had some."""
    assert plan.unchanged_because is not None
    verdict, unused = latest_record(plan.workspace, VERDICTS), plan.inputs.unused
    repeated = ("candidate_dir", "bleu", "chrf", "signature", "pairs", "dropped", "sets", "left_out", "baselines")
    is_tried = verdict is not None and not set(differing_parts(plan.fingerprint, verdict.fingerprint)) - {"gate"}
    record = Record(
        run=plan.run,
        status="incomplete" if unused else "unchanged",
        reason=f"{summary_of(unused)} There is nothing else to do." if unused else plan.unchanged_because,
        version=plan.baseline,
        started=plan.started,
        report_run=verdict.run if verdict else None,
        warnings=plan.inputs.warnings,
        fingerprint=plan.fingerprint,
        pretrained=plan.pretrained,
        unused_files=unused,
        **served_memory(plan).fields,
        pending=pending_while_unchanged(plan.changes, verdict, plan.baseline, is_tried),
        **{name: getattr(verdict, name) for name in repeated if verdict},
    )
    return write_record(plan.workspace, record)
