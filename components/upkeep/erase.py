"""Erases the text of removed and excluded pairs from the workspace. Only their hashes stay."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from components.corpus import parts
from components.corpus.hashing import pair_hash
from components.corpus.readers import Pair
from components.plan.intake import take_in
from components.plan.survey import ERASED, hashes_of
from components.records import read_records, write_record
from components.tables import read_hashes, read_table, write_hashes, write_table
from components.tokenize.cache import forget_tokens
from components.upkeep.prune import prune_caches
from components.workspace import Workspace
from serving.files import Place, remove


def erase_removed(workspace: Workspace) -> list[str]:
    """Goes by the files as they are now. Returns the warnings about them."""
    inputs = take_in(workspace)
    prune_caches(workspace, inputs)
    remove(workspace.artifacts)  # Every run's has its held-out text and its token ids.
    remove(workspace.dropped)
    remove(workspace.reports)

    excluded = hashes_of(inputs.exclude, workspace)
    evaluated = {each.digest for each in inputs.evaluated}  # The user's own sets are never thinned.
    for each in inputs.train:
        unwanted = np.intersect1d(each.survey(workspace).hashes, excluded)
        if len(unwanted) and each.digest not in evaluated:
            remove(workspace.snapshots / each.digest)
            forget_tokens(workspace, each.digest)
            _blank(workspace.pairs / each.digest, unwanted)

    in_training = np.setdiff1d(hashes_of(inputs.train, workspace), excluded)
    wanted = np.concatenate([in_training, hashes_of(inputs.evaluated, workspace, whole_only=False)])
    for record in read_records(workspace):
        hashes = [pair_hash(Pair(sample["source"], sample["reference"])) for sample in record.samples]
        if not (kept := np.isin(np.array(hashes, "uint64"), wanted)).all():
            samples = [sample for sample, keep in zip(record.samples, kept, strict=True) if keep]
            write_record(workspace, replace(record, samples=samples))
    return inputs.warnings


def _blank(folder: Place, unwanted: np.ndarray) -> None:
    """The rows stay, since later steps count them."""
    write_hashes(folder / ERASED, np.union1d(read_hashes(folder / ERASED), unwanted))
    for part in parts.parts_of(folder):
        table = read_table(part)
        if (hit := np.isin(table["pair"], unwanted)).any():
            for side in ("source", "target"):
                table = table.set_column(table.column_names.index(side), side, pc.if_else(hit, "", table[side]))
            write_table(part, table)
