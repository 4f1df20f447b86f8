"""The candidate's manifest and folder."""

from typing import Any

from components.ingest.selection import Selection
from components.ingest.work import Work
from components.plan.planning import Plan
from model.weights import Weights
from serving.export import export
from serving.files import Place, written_locally
from serving.shortlist import Shortlist
from serving.version import Manifest

_PARTS_IN_THE_WEIGHTS = ("train", "training", "weights", "finetuning", "cleaning")


def export_candidate(
    plan: Plan,
    selection: Selection,
    weights: Weights,
    vocabulary: bytes,
    recipe: dict[str, Any],
    path: Place,
    shortlist: Shortlist | None = None,
) -> None:
    job, work = plan.job, selection.summary.work
    fingerprint, digests = plan.fingerprint, {each.digest for each in plan.inputs.train}
    if plan.served and work == Work.FINETUNE:
        digests |= set(plan.served.manifest().data_digests)
    elif plan.served and work == Work.EXPORT:
        served = plan.served.manifest()
        fingerprint = {part: value for part, value in fingerprint.items() if part not in _PARTS_IN_THE_WEIGHTS}
        fingerprint |= {part: value for part, value in served.fingerprint.items() if part in _PARTS_IN_THE_WEIGHTS}
        digests = set(served.data_digests)
    manifest = Manifest(
        name=job.name,
        run=plan.run,
        languages=job.languages,
        shape=job.model.shape(),
        max_length=job.model.max_length,
        vocabulary_ceiling=job.vocabulary_ceiling,
        decoding=job.decoding,
        training=recipe,
        parent=plan.baseline,
        fingerprint=fingerprint,
        data_digests=sorted(digests),
        glossary=plan.glossary,
    )
    with written_locally(path) as local:
        selection.learnt.write(export(weights, vocabulary, manifest, local, shortlist).pair_hashes)
