"""Erases the text of removed and excluded pairs from the workspace. Only their hashes stay."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from components.corpus import parts
from components.corpus.entries import erase_extras
from components.corpus.hashing import distinct, is_among, pair_hash
from components.corpus.readers import Pair
from components.dataset.caches import discard_damaged_caches, forget_tokens
from components.dataset.held import forget_settled
from components.dataset.inputs import ERASED, corrections_of, excluded_entries, hashes_of, wanted_pairs
from components.dataset.intake import read_inputs
from components.dataset.texts import hashes_of_texts
from components.models.second_models import erase_texts
from components.release.memory import MemoryHashes
from components.release.upkeep.kubeflow import erase_kubeflow
from components.release.upkeep.prune import prune_caches
from components.tables import read_hashes, read_table, write_hashes, write_table
from components.workspace.folders import Workspace
from components.workspace.records import read_records, write_record
from serving.files import DamagedFileError, Place, children, remove
from serving.version import VersionFolder, versions_in


def erase_removed(workspace: Workspace) -> list[str]:
    """Erases the text of the pairs that the input files now lack or exclude. Returns any warnings."""
    inputs = read_inputs(workspace)
    if discard_damaged_caches(workspace, [*inputs.trainable, *inputs.evaluated]):
        inputs = read_inputs(workspace)
    prune_caches(workspace, inputs)
    remove(workspace.artifacts)  # Every run's artifacts hold its held-out text and its token ids.
    remove(workspace.dropped)
    remove(workspace.translations)
    remove(workspace.reports)

    excluded = excluded_entries(inputs.exclude, workspace)
    evaluated = {file.digest for file in inputs.evaluated}  # No pair is ever dropped from the user's own sets.
    for file in inputs.trainable:
        own = file.file_hashes(workspace)
        unwanted = np.intersect1d(np.concatenate([own.hashes, own.extras]), excluded)
        if len(unwanted) and file.digest not in evaluated:
            remove(workspace.snapshots / file.digest)
            forget_tokens(workspace, file.digest)
            _blank(workspace.pairs / file.digest, unwanted)

    in_training = wanted_pairs(inputs, workspace)
    forget_settled(workspace, in_training, corrections_of(inputs, workspace))
    if children(workspace.second_models):
        erase_texts(workspace, distinct(hashes_of_texts(inputs.texts, workspace), *_sources(workspace, in_training)))
    wanted = np.concatenate([in_training, hashes_of(inputs.evaluated, workspace, whole_only=False)])
    for record in read_records(workspace):
        hashes = [pair_hash(Pair(sample["source"], sample["reference"])) for sample in record.samples]
        if not (kept := np.isin(np.array(hashes, "uint64"), wanted)).all():
            samples = [sample for sample, keep in zip(record.samples, kept, strict=True) if keep]
            write_record(workspace, replace(record, samples=samples))
    return inputs.warnings + erase_kubeflow(workspace)


def _sources(workspace: Workspace, pairs: np.ndarray) -> Iterator[np.ndarray]:
    """Yields the hashes of the sources of these pairs, as far as they have been parsed."""
    for part in (part for folder in children(workspace.pairs) for part in parts.parts_of(folder)):
        table = read_table(part, ["pair", "source_hash"])
        yield table["source_hash"].to_numpy()[is_among(table["pair"].to_numpy(), pairs)]


def holding_removed_text(workspace: Workspace) -> list[VersionFolder]:
    """Returns the versions and kept candidates whose memory has a pair that the input files now lack or exclude."""
    wanted = wanted_pairs(read_inputs(workspace), workspace)

    def holds_some(folder: VersionFolder) -> bool:
        try:
            return not is_among(MemoryHashes.of(folder).pairs, wanted).all()
        except DamagedFileError:  # It cannot be shown to hold none.
            return folder.memory_hashes.exists()

    kept = [*versions_in(workspace.serving).values(), *children(workspace.candidates)]
    return list(filter(holds_some, map(VersionFolder, kept)))


def _blank(folder: Place, unwanted: np.ndarray) -> None:
    """Replaces the text of these pairs with empty strings. The rows stay, since later steps count them."""
    write_hashes(folder / ERASED, np.union1d(read_hashes(folder / ERASED), unwanted))
    erase_extras(folder, unwanted)
    for part in parts.parts_of(folder):
        table = read_table(part)
        if (hit := np.isin(table["pair"], unwanted)).any():
            for side in ("source", "target"):
                table = table.set_column(table.column_names.index(side), side, pc.if_else(hit, "", table[side]))
            write_table(part, table)
