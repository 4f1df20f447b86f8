"""A version's memory with today's corrections and removals."""

import itertools

import numpy as np
import pyarrow as pa

from components.corpus.hashing import distinct, is_among
from components.corpus.parts import read_rows
from components.dataset.inputs import Input, Inputs, given_corrections, hashes_of, wanted_pairs
from components.release.memory import MemoryHashes, VersionMemory, kinds_of
from components.release.plan import Plan
from components.settings import Job
from components.workspace.folders import Workspace
from components.workspace.records import Record
from model.errors import InputError
from serving.version import VersionFolder


def require_room(job: Job, offered: int) -> None:
    if offered > (most := job.memory.max_entries):
        raise InputError(
            f"{offered:,} pairs would go into the memory, and memory.max_entries is {most:,}. Raise that if the "
            "server can hold them, or set `memory.exact` and `memory.fuzzy` to false, which keeps only the corrections."
        )


def corrected_memory(workspace: Workspace, inputs: Inputs, base: VersionFolder) -> tuple[VersionMemory, int]:
    """Also returns how many pairs have left it. The pairs that had lost to those can now win."""
    before, kinds, pattern = MemoryHashes.of(base), kinds_of(base.manifest()), base.manifest().served_pattern
    corrections = before.arrivals(given_corrections(inputs, workspace))
    pairs, counts = np.unique(hashes_of(inputs.train if kinds else [], workspace), return_counts=True)
    is_wanted = is_among(before.offered, wanted_pairs(inputs, workspace))
    stays = is_among(before.offered, corrections) | (is_wanted & is_among(before.offered, pairs))
    offered = np.concatenate([before.offered[stays], distinct(corrections[~is_among(corrections, before.offered)])])
    require_room(workspace.job, len(distinct(corrections)))

    rows = _texts_of(workspace, inputs, inputs.trainable, offered)
    places = np.searchsorted(pairs, offered)
    rows = rows.append_column("count", [np.append(counts, 1)[places]])  # A correction's count is never looked at.
    return VersionMemory.chosen_from(rows, corrections, kinds, pattern), int((~stays).sum())


def _texts_of(workspace: Workspace, inputs: Inputs, files: list[Input], pairs: np.ndarray) -> pa.Table:
    """Returns the `source`, `target` and `pair` of each of these pairs, which must be in the files."""
    if not len(pairs):
        return pa.table({"source": pa.array([], pa.utf8()), "target": pa.array([], pa.utf8()), "pair": pairs})
    excluded = hashes_of(inputs.exclude, workspace)
    folders = [file.folder_of_text(workspace, excluded) for file in files]
    found, rows = np.unique(read_rows(folders, ["pair"])["pair"].to_numpy(), return_index=True)
    return read_rows(folders, ["source", "target", "pair"], rows[np.searchsorted(found, pairs)])


def answered_corrections(plan: Plan, record: Record) -> list[dict[str, str]]:
    """Returns the `source` and `target` of each correction as they arrived, with the served version's `answer`."""
    hashes = MemoryHashes.of(plan.workspace.version(record.version or 0))
    pairs = np.array(list(dict.fromkeys(hashes.corrections.tolist())), "uint64")
    rows = (
        _texts_of(plan.workspace, plan.inputs, plan.inputs.corrections, pairs).select(["source", "target"]).to_pylist()
    )
    answers = dict(row.values() for row in itertools.compress(rows, is_among(pairs, hashes.pairs)))
    return [row | {"answer": answers.get(row["source"], "")} for row in rows]
