"""The manifest of a run's candidate."""

from components.models.pretrained import as_untrained
from components.release.plan import Plan
from components.workspace.decisions import AS_PRETRAINED, EXPORT_PARTS, Decision
from serving.version import Manifest

_PARTS_OUTSIDE_THE_WEIGHTS = (*EXPORT_PARTS, "gate", "dev", "test", "finetuning", "cleaning")


def candidate_manifest(plan: Plan, decision: Decision) -> Manifest:
    """Returns the manifest of a run's candidate. Its fingerprint says what the candidate has really applied."""
    job, served = plan.job, plan.served.manifest() if plan.served and decision.start == "served" else None
    fingerprint, max_length = plan.fingerprint, job.model.max_length
    digests = {file.digest for file in plan.inputs.trainable}
    calibration = None
    if served and decision.train == "nothing":
        calibration = served.calibration if served.decoding == job.decoding else None
        applied = EXPORT_PARTS if plan.export_only else _PARTS_OUTSIDE_THE_WEIGHTS
        kept = {part: value for part, value in served.fingerprint.items() if part not in applied}
        fingerprint = kept | {part: value for part, value in fingerprint.items() if part in applied}
        digests, max_length = set(), served.max_length
    manifest = Manifest(
        name=job.name,
        run=plan.run,
        languages=job.languages,
        shape=job.model.shape(),
        max_length=max_length,
        vocabulary_ceiling=job.vocabulary_ceiling,
        decoding=job.decoding,
        parent=plan.baseline,
        fingerprint=fingerprint,
        data_digests=sorted(digests.union(served.data_digests if served else ())),
        glossary=plan.glossary,
        pretrained=plan.pretrained,
        calibration=calibration,
    )
    return as_untrained(manifest) if decision == AS_PRETRAINED else manifest
