"""The manifest of a version whose parts come from different places. Its fingerprint says what each really has."""

from dataclasses import replace

from components.corpus.hashing import digest_of
from components.dataset.selection import Summary
from components.release.judging import Choice
from components.release.memory import kinds_of
from components.release.parts import CONDITIONS, MADE_FROM, Fingerprint, fields_of
from components.release.plan import Plan
from components.tables import no_hashes
from components.workspace.decisions import AS_PRETRAINED, SERVED_WEIGHTS
from serving.version import Manifest, VersionFolder


def with_fields(manifest: Manifest, other: Fingerprint, names: tuple[str, ...]) -> Manifest:
    """Returns the manifest with these fields of another fingerprint."""
    kept = fields_of(manifest.fingerprint, {*manifest.fingerprint, "approved"} - {*names})
    return replace(manifest, fingerprint=kept | fields_of(other, names))


def with_decoding(manifest: Manifest, other: Manifest) -> Manifest:
    if manifest.fingerprint["decoding"] == other.fingerprint["decoding"]:
        return manifest
    manifest = replace(manifest, decoding=other.decoding, glossary=other.glossary, calibration=None)
    return with_fields(manifest, other.fingerprint, MADE_FROM["decoding"])


def as_partial(manifest: Manifest) -> Manifest:
    """Marks a memory that has only some of the pairs of its key, so that no run takes it for the wanted one."""
    return with_fields(manifest, {"approved": "partial"}, ("approved",)) if kinds_of(manifest) else manifest


def kept_weights(version: VersionFolder, run: int) -> Manifest:
    """Returns the manifest for a later version with these weights. It keeps the parent, which a rollback goes to."""
    return replace(version.manifest(), run=run, weights_digest=version.weights_digest())


def candidate_choice(plan: Plan, summary: Summary) -> Choice:
    """Returns the choice that has everything which the run builds."""
    has_new_decoding = "decoding" in summary.built or not plan.base
    return Choice("new" if "weights" in summary.built else "served", "new" if has_new_decoding else "served")


def manifest_of(plan: Plan, summary: Summary, choice: Choice) -> Manifest:
    job, served = plan.job, plan.served
    trained_on = served.manifest().data_digests if served and summary.decision.start == "served" else []
    manifest = wanted = Manifest(
        name=job.name,
        run=plan.run,
        languages=job.languages,
        shape=job.model.shape(),
        max_length=job.model.max_length,
        vocabulary_ceiling=job.vocabulary_ceiling,
        decoding=job.decoding,
        parent=plan.baseline,
        fingerprint=plan.fingerprint,
        data_digests=sorted({file.digest for file in plan.inputs.trainable}.union(trained_on)),
        glossary=plan.glossary,
        pretrained=plan.pretrained,
    )
    if served and choice.weights == "served":
        manifest = with_fields(kept_weights(served, plan.run), plan.fingerprint, CONDITIONS)
        if summary.decision == SERVED_WEIGHTS and "weights" not in plan.standing:  # Their new key changes no pair.
            manifest = with_fields(manifest, plan.fingerprint, MADE_FROM["weights"])
        if choice.decoding == "new" and plan.changes_decoding:
            manifest = replace(manifest, parent=plan.baseline)
    elif choice.weights == "pretrained" or summary.decision == AS_PRETRAINED:
        nothing = {"train": digest_of(no_hashes()) + job.data.conflicts, "weights": "[]"}
        manifest = replace(with_fields(wanted, nothing, ("train", "weights", "synthetic", "texts")), data_digests=[])
    manifest = with_decoding(manifest, served.manifest() if served and choice.decoding == "served" else wanted)
    return with_fields(manifest, plan.fingerprint, MADE_FROM["memory"])
