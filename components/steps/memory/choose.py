"""The memory of a run's candidate."""

import numpy as np

from components.corpus.entries import entry_hashes
from components.corpus.hashing import is_among
from components.dataset.inputs import excluded_entries, extras_of, hashes_of, usable_corrections
from components.dataset.selection import Selection
from components.release.corrected_memory import entries_of_pairs, require_room
from components.release.manifests import candidate_choice, manifest_of
from components.release.memory import MemoryHashes, VersionMemory
from components.release.plan import Plan
from components.tables import no_hashes


def chosen_memory(plan: Plan, selection: Selection) -> VersionMemory:
    """Returns the memory of the run's corrections and approved pairs."""
    approved, kinds = selection.approved, plan.job.memory.kinds
    require_room(plan.job, len(approved or ()))
    pairs = approved["pair"].to_numpy() if approved and kinds else no_hashes()
    pairs = np.concatenate([pairs, _extras_beside(plan, pairs)]) if kinds else pairs
    given = usable_corrections(plan.inputs, plan.workspace)
    rows = entries_of_pairs(plan.workspace, plan.inputs, pairs, given)
    require_room(plan.job, len(rows))
    pattern = manifest_of(plan, selection.summary, candidate_choice(plan, selection.summary)).served_pattern
    return VersionMemory.chosen_from(rows, MemoryHashes.of(plan.base).arrivals(entry_hashes(given)), kinds, pattern)


def _extras_beside(plan: Plan, approved: np.ndarray) -> np.ndarray:
    """An extra shares the verdict on its pair. A plural form that is no pair shares that on most of its file."""
    workspace, found = plan.workspace, [no_hashes()]
    files = [file for file in plan.inputs.train if len(file.file_hashes(workspace).extras)]
    read = hashes_of(plan.inputs.train if files else [], workspace)
    excluded = excluded_entries(plan.inputs.exclude, workspace)
    for hashes in (file.file_hashes(workspace) for file in files):
        is_sound = 2 * is_among(hashes.hashes, approved).sum() >= (~is_among(hashes.hashes, excluded)).sum()
        found.append(hashes.extras[is_among(hashes.origins, approved) | (~is_among(hashes.origins, read) & is_sound)])
    extras = np.concatenate(found)
    return extras[is_among(extras, extras_of(files, workspace, excluded))]
