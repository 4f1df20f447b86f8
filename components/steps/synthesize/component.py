"""The TFX component. It is in the graph only where the configuration asks for it."""

import logging

import apache_beam as beam
from tfx.dsl.component.experimental.annotations import BeamComponentParameter, InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import RunPlan, SelectedPairs, SyntheticPairs, folder, main_file
from components.dataset.selection import Selection
from components.release.plan import Plan
from components.steps.synthesize.pairs import write_pairs
from components.steps.synthesize.translating import translate_missing
from serving.files import remove, write_json

log = logging.getLogger("transloom")


@component(use_beam=True)
def Synthesize(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    synthetic: OutputArtifact[SyntheticPairs],
    beam_pipeline: BeamComponentParameter[beam.Pipeline] = None,
) -> None:
    """Translates the texts that Ingest has chosen, unless that is cached, and writes the pairs to train on."""
    planned, selection, out = Plan.read(plan.uri), Selection.read(folder(pairs)), folder(synthetic)
    results = {}
    if selection.summary.decision.train == "nothing":
        log.info("Nothing is trained, so nothing is translated")
    else:
        translated = translate_missing(planned, selection.texts, out / "waiting", beam_pipeline)
        remove(out / "waiting")
        results = write_pairs(planned, selection, translated, out)
    write_json(main_file(synthetic), results)
    for kind, result in results.items():
        log.info("%s: %s", kind, result)
        if result.dropped:
            log.info("Left out: %s", result.left_out)
