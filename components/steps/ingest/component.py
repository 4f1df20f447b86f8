"""The TFX component."""

import logging

import apache_beam as beam
from tfx.dsl.component.experimental.annotations import BeamComponentParameter, InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import RunPlan, SelectedPairs, folder
from components.release.plan import Plan
from components.steps.ingest.parse import parse_new_inputs
from components.steps.ingest.select import select

log = logging.getLogger("transloom")


@component(use_beam=True)
def Ingest(
    plan: InputArtifact[RunPlan],
    pairs: OutputArtifact[SelectedPairs],
    beam_pipeline: BeamComponentParameter[beam.Pipeline] = None,
) -> None:
    """Processes the new input files with Beam, and selects the training, dev and test pairs."""
    planned = Plan.read(plan.uri)
    parse_new_inputs(planned, beam_pipeline)
    selection = select(planned)
    selection.write(folder(pairs))
    summary = selection.summary
    log.info("Pairs: %s", ", ".join(f"{count:,} {split}" for split, count in summary.pairs.items()))
    if summary.dropped:
        log.info("Not trained on: %s", ", ".join(f"{count:,} {reason}" for reason, count in summary.dropped.items()))
        log.info("They are listed in %s", planned.dropped)
    if summary.held:
        log.info("Held for review: %s", ", ".join(f"{count:,} of {file}" for file, count in summary.held.items()))
    if summary.left_out:
        log.info(
            "Entries that are not pairs: %s",
            ", ".join(f"{count:,} {reason}" for reason, count in summary.left_out.items()),
        )
    if planned.served:
        log.info(f"Against version {planned.baseline}: {summary.new_pairs:,} new, {summary.removed_pairs:,} removed")
