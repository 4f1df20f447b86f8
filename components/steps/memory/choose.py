"""The memory of a run's candidate."""

import pyarrow as pa

from components.corpus.parts import read_rows
from components.dataset.inputs import given_corrections
from components.dataset.selection import Selection
from components.release.corrected_memory import require_room
from components.release.manifests import candidate_choice, manifest_of
from components.release.memory import MemoryHashes, VersionMemory
from components.release.plan import Plan, folders_of
from serving.memory.entries import TranslationMemory


def chosen_memory(plan: Plan, selection: Selection) -> VersionMemory:
    """Returns the memory of the run's corrections and approved pairs."""
    approved, settings = selection.approved, plan.job.memory
    if not approved:
        return VersionMemory(TranslationMemory([], [], {}, settings.fuzzy), MemoryHashes())
    require_room(plan.job, len(approved))
    rows = read_rows(folders_of(plan, plan.inputs.trainable), ["source", "target", "key"], approved["row"].to_numpy())
    rows = pa.table({name: table[name] for table in (rows, approved) for name in table.column_names})
    corrections = MemoryHashes.of(plan.base).arrivals(given_corrections(plan.inputs, plan.workspace))
    pattern = manifest_of(plan, selection.summary, candidate_choice(plan, selection.summary)).served_pattern
    return VersionMemory.chosen_from(rows, corrections, settings.kinds, pattern)
