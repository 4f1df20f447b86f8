"""The TFX component."""

import logging

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import MemoryEntries, RunPlan, SelectedPairs, folder
from components.dataset.selection import Selection
from components.release.memory import chosen_memory
from components.release.plan import Plan
from model.errors import InputError

log = logging.getLogger("transloom")


@component
def Memory(
    plan: InputArtifact[RunPlan], pairs: InputArtifact[SelectedPairs], memory: OutputArtifact[MemoryEntries]
) -> None:
    """Writes the candidate's memory, or stops the run before it trains if that would be too large."""
    planned, selection = Plan.read(plan.uri), Selection.read(folder(pairs))
    if (offered := len(selection.approved or ())) > (most := planned.job.memory.max_entries):
        raise InputError(
            f"{offered:,} pairs would go into the memory, and memory.max_entries is {most:,}. Raise that if the "
            "server can hold them, or set `memory.exact` and `memory.fuzzy` to false, which keeps only the corrections."
        )
    chosen = chosen_memory(planned, selection, takes_new_pairs=not planned.export_only)
    chosen.write(folder(memory))
    memory.set_int_custom_property("entries", len(chosen.text))
    log.info("%s entries", f"{len(chosen.text):,}")
