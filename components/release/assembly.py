"""Writes a version folder from its three parts, and traces its graph only if no folder has that graph already."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from components.corpus.hashing import source_key
from components.dataset.lineage import Lineage
from components.release.memory import MemoryHashes, VersionMemory
from components.tables import strings
from model.bundle import ModelBundle
from serving.confidence import FEWEST_SENTENCES
from serving.files import Place, link_file, written_locally
from serving.heap import give_back_memory
from serving.savedmodel.shortlist import Shortlist
from serving.version import Manifest, VersionFolder

MOST_CALIBRATION_PAIRS = 500
_SET_BY_THE_EXPORT = (
    *("shape", "training", "weights_from", "pretrained", "calibration"),
    *("format_version", "text_rules", "memory_use", "memory_entries"),
)


def write_version(
    model: ModelBundle,
    lineage: Lineage,
    manifest: Manifest,
    memory: VersionMemory | None,
    path: Place,
    shortlist: Shortlist | None = None,
    dev: pa.Table | None = None,
    graphs: Place | None = None,
) -> VersionFolder:
    """Exports the model into a version folder.

    dev: the `source` and `target` of the pairs to calibrate it on. graphs: the workspace's folder of traced graphs.
    """
    from serving.savedmodel.export import export_model  # A step that exports nothing should not wait for it.

    with written_locally(path) as local:
        folder = export_model(model, manifest, local, shortlist, memory.text if memory else None, graphs)
        _calibrate(folder, memory, dev)
        lineage.write(folder.pair_hashes)
        _seal(folder, manifest, memory)
    if model.origin.pretrained:
        give_back_memory()
    return VersionFolder(path)


def write_with_weights_of(
    source: VersionFolder,
    manifest: Manifest,
    memory: VersionMemory | None,
    path: Place,
    shortlist: Shortlist | None = None,
    dev: pa.Table | None = None,
    graphs: Place | None = None,
) -> VersionFolder:
    """Writes a version that shares the weights' files with `source`. shortlist: for a source that has none."""
    from serving.savedmodel.replacing import with_memory

    text, theirs = memory.text if memory else None, source.manifest()
    manifest = replace(manifest, weights_digest=source.weights_digest())
    if keeps_graph(source, manifest, memory):
        _calibrate(version := with_memory(source, text, path, manifest.glossary), memory, dev)
        return _seal(version, manifest, memory)

    shortlist = (Shortlist.read(source.shortlist) or shortlist) if manifest.decoding.shortlist else None
    lineage = Lineage.read(source.pair_hashes)
    version = write_version(source.model(), lineage, manifest, memory, path, shortlist, dev, graphs)
    ours = version.manifest().files
    for file in version.shareable():
        if ours[name := "/".join(file.parts[len(path.parts) :])] == theirs.files.get(name):
            link_file(source.path / name, file)
    return version


def keeps_graph(source: VersionFolder, manifest: Manifest, memory: VersionMemory | None) -> bool:
    """Whether a version with the weights of `source` can take its graph too, so that nothing need be exported."""
    from serving.savedmodel.replacing import takes

    theirs = source.manifest()
    has_decoding = manifest.fingerprint["decoding"] == theirs.fingerprint["decoding"]
    has_decoding |= replace(manifest.decoding, glossary=None) == replace(theirs.decoding, glossary=None)
    return has_decoding and takes(source, memory.text if memory else None)


def needs_calibration(version: VersionFolder, dev: pa.Table | None) -> bool:
    """Whether it has none, and there are enough pairs to fit one. Fitting loads the model."""
    return len(dev or ()) >= FEWEST_SENTENCES and not version.manifest().calibration


def has_graph_of(version: VersionFolder, other: VersionFolder | None) -> bool:
    name = version.graph.name
    return other is not None and version.manifest().files.get(name, "") == other.manifest().files.get(name)


def prove(version: VersionFolder, proven: VersionFolder | None) -> None:
    """Has every signature answer, unless the graph is that of a version which has done so."""
    if not has_graph_of(version, proven):
        from serving.engines.loading import load_model

        load_model(version.path, warm_up=True)
        give_back_memory()


def _calibrate(version: VersionFolder, memory: VersionMemory | None, dev: pa.Table | None) -> None:
    if dev is None or not needs_calibration(version, dev):
        return
    from serving.engines.calibrating import DevPairs, calibrate

    dev = dev.take(np.arange(0, len(dev), max(len(dev) / MOST_CALIBRATION_PAIRS, 1)).astype(int))
    sources, hashes = strings(dev["source"]), memory.hashes if memory else MemoryHashes()
    keyed = dev.append_column("key", pa.array(map(source_key, sources), pa.uint64()))
    own_entries = hashes.entries_for([keyed], version.manifest().served_pattern)
    calibrate(version, DevPairs(sources, strings(dev["target"]), own_entries))


def _seal(folder: VersionFolder, manifest: Manifest, memory: VersionMemory | None) -> VersionFolder:
    if memory:
        memory.hashes.write(folder.memory_hashes)
    written = folder.manifest()
    manifest = replace(manifest, files=folder.digests(), **{key: getattr(written, key) for key in _SET_BY_THE_EXPORT})
    folder.write_manifest(manifest)
    folder.write_manifest(replace(manifest, weights_digest=folder.weights_digest()))
    return folder
