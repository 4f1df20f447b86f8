"""The models that a run starts from or falls back on, and the writing of a model as a version folder."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from components.corpus.hashing import source_key
from components.dataset.lineage import Lineage
from components.models.pretrained import StoredPretrained, as_untrained
from components.release.memory import MemoryHashes, VersionMemory
from components.release.plan import Plan
from components.tables import strings
from components.workspace.decisions import Decision
from model.bundle import ModelBundle
from model.origin import Origin
from model.tokenizer import Tokenizer
from model.weights import Weights
from serving.files import Place, link_file, written_locally
from serving.savedmodel.shortlist import Shortlist
from serving.version import Manifest, VersionFolder

MOST_CALIBRATION_PAIRS = 500


def starting_model(
    plan: Plan, decision: Decision, tokenizer: Tokenizer, embeddings: Weights | None = None
) -> ModelBundle:
    """Returns the served model, the pretrained one or a new one.

    embeddings: the table that a new one starts with, if it is not random.
    """
    if plan.served and decision.start == "served":
        served = plan.served.model()
        origin = Origin(plan.baseline, pretrained=served.origin.pretrained)
        return served if decision.train == "nothing" else replace(served, origin=origin)
    if plan.pretrained:
        return StoredPretrained(plan.workspace, plan.pretrained).model()
    return ModelBundle(plan.job.model.shape(), tokenizer, embeddings or {})


def write_version(
    plan: Plan,
    model: ModelBundle,
    manifest: Manifest,
    lineage: Lineage,
    path: Place,
    shortlist: Shortlist | None = None,
    memory: VersionMemory | None = None,
    dev: pa.Table | None = None,
) -> None:
    """Exports the model as a version folder at `path`, with its lineage and the digests of its files.

    dev: the `source` and `target` of the pairs to calibrate its confidence on.
    """
    # A step that exports nothing should not wait for these.
    from serving.savedmodel.calibrating import DevPairs
    from serving.savedmodel.export import export_model

    pairs = None
    if dev and not manifest.calibration:
        dev = dev.take(np.arange(0, len(dev), max(len(dev) / MOST_CALIBRATION_PAIRS, 1)).astype(int))
        sources, hashes = strings(dev["source"]), memory.hashes if memory else MemoryHashes()
        keyed = dev.append_column("key", pa.array(map(source_key, sources), pa.uint64()))
        pairs = DevPairs(sources, strings(dev["target"]), hashes.entries_for([keyed], manifest.served_pattern))
    with written_locally(path) as local:
        folder = export_model(model, manifest, local, shortlist, memory.text if memory else None, pairs)
        if memory and memory.text:
            memory.hashes.write(folder.memory_hashes)
        lineage.write(folder.pair_hashes)
        folder.write_manifest(replace(folder.manifest(), files=folder.digests()))
        if plan.served:
            _share_unchanged(folder, plan.served)


def _share_unchanged(version: VersionFolder, served: VersionFolder) -> None:
    ours, theirs = version.manifest().files, served.manifest().files
    for name in ours:
        if ours[name] == theirs.get(name) and version.path / name in version.shareable():
            link_file(served.path / name, version.path / name)


def exported_pretrained(plan: Plan, candidate: VersionFolder, evaluation: Place) -> VersionFolder:
    """Returns the pretrained model as a version with the candidate's settings. It is exported on the first call.

    evaluation: the folder of the run's evaluation, which holds it until the run has its verdict.
    """
    assert plan.pretrained is not None
    folder = VersionFolder(pretrained_export_path(evaluation))
    if not (folder.manifest_path.exists() and folder.manifest().files):
        model = StoredPretrained(plan.workspace, plan.pretrained).model()
        write_version(plan, model, as_untrained(candidate.manifest()), Lineage(), folder.path)
    return folder


def pretrained_export_path(evaluation: Place) -> Place:
    return evaluation / "pretrained"


def fallback_path(evaluation: Place) -> Place:
    """Returns the folder of the version that brings the run's memory without the candidate's weights."""
    return evaluation / "fallback"
