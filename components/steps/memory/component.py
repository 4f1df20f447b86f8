"""The TFX component."""

import logging

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import MemoryEntries, RunPlan, SelectedPairs, folder
from components.dataset.selection import Selection
from components.release.plan import Plan
from components.steps.memory.choose import chosen_memory

log = logging.getLogger("transloom")


@component
def Memory(
    plan: InputArtifact[RunPlan], pairs: InputArtifact[SelectedPairs], memory: OutputArtifact[MemoryEntries]
) -> None:
    """Writes the candidate's memory, or stops the run before it trains if that would be too large."""
    planned, selection = Plan.read(plan.uri), Selection.read(folder(pairs))
    chosen = chosen_memory(planned, selection)
    chosen.write(folder(memory))
    memory.set_int_custom_property("entries", len(chosen.text))
    log.info("%s entries", f"{len(chosen.text):,}")
