"""A version's memory with today's corrections and removals."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from components.corpus.entries import ENTRIES, entries_in, entry_hashes
from components.corpus.hashing import distinct, is_among
from components.dataset.held_corrections import described, use_of
from components.dataset.inputs import (
    Inputs,
    are_broken,
    excluded_entries,
    extras_of,
    hashes_of,
    read_corrections,
    usable_corrections,
)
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


def corrected_memory(
    workspace: Workspace, inputs: Inputs, base: VersionFolder, latest: VersionFolder | None = None
) -> tuple[VersionMemory, int]:
    """Also returns how many pairs have left it. The pairs that had lost to those can now win.

    latest: the version that knows the corrections' order of arrival, if that is not `base`.
    """
    before, kinds, pattern = MemoryHashes.of(base), kinds_of(base.manifest()), base.manifest().served_pattern
    given, excluded = usable_corrections(inputs, workspace), excluded_entries(inputs.exclude, workspace)
    require_room(workspace.job, len(distinct(entry_hashes(given))))
    files = inputs.train if kinds else []
    read = np.concatenate([hashes_of(files, workspace), extras_of(files, workspace, excluded)])
    stays = is_among(before.offered, read) & ~is_among(before.offered, excluded)
    rows = entries_of_pairs(workspace, inputs, before.offered[stays], given)
    stays |= is_among(before.offered, given["pair"])
    arrivals = (MemoryHashes.of(latest) if latest else before).arrivals(entry_hashes(given))
    return VersionMemory.chosen_from(rows, arrivals, kinds, pattern), int((~stays).sum())


def entries_of_pairs(workspace: Workspace, inputs: Inputs, pairs: np.ndarray, corrections: pa.Table) -> pa.Table:
    """Returns these pairs in each sense that a training file gives them, and then the corrections.

    The entries are distinct and in the order of `pairs`, each with its `count`.
    """
    excluded, files = excluded_entries(inputs.exclude, workspace), inputs.train if len(pairs) else []
    tables = [entries_in(file.folder_of_text(workspace, excluded), pairs) for file in files]
    rows = pa.concat_tables([ENTRIES.empty_table(), *tables])
    rows = rows.take(pc.sort_indices(pc.index_in(rows["pair"], pa.array(pairs, pa.uint64()))))
    is_unfit = is_among(rows["origin"], excluded)
    extras = np.flatnonzero(rows["is_extra"].to_numpy())  # Cleaning has not seen these.
    is_unfit[extras] |= are_broken(rows.take(extras))
    rows = pa.concat_tables([rows.filter(~is_unfit), corrections.select(ENTRIES.names)])
    _, firsts, counts = np.unique(entry_hashes(rows), return_index=True, return_counts=True)
    return rows.take(np.sort(firsts)).append_column("count", [counts[np.argsort(firsts)]])


def answered_corrections(plan: Plan, record: Record) -> list[dict[str, Any]]:
    """Returns each distinct correction as they arrived, with the held ones last.

    Each has `source`, `target`, `context`, `plural_form`, `file`, `line`, `is_held`, and the `answer` that the served
    version has from a correction of that sense, or else "".
    """
    hashes = MemoryHashes.of(plan.workspace.version(record.version or 0))
    table = read_corrections(plan.inputs, plan.workspace)
    rows = dict(zip(entry_hashes(table).tolist(), described(table, plan.inputs), strict=True))
    order = dict.fromkeys([*hashes.corrections.tolist(), *(entry for entry, row in rows.items() if row["is_held"])])
    served = hashes.entries[is_among(hashes.entries, hashes.corrections)].tolist()
    answers = {use_of(rows[entry]): rows[entry]["target"] for entry in served if entry in rows}
    return [rows[entry] | {"answer": answers.get(use_of(rows[entry]), "")} for entry in order if entry in rows]
