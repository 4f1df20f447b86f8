"""The TFX component."""

import json
import logging
from pathlib import Path

import apache_beam as beam
import pyarrow.parquet as pq
from tfx.dsl.component.experimental.annotations import BeamComponentParameter, InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Examples

from components.artifacts import RunPlan, SelectedPairs, TokenIds, VocabularyModel, main_file
from components.ingest.selection import Selection
from components.plan import planning
from components.tokenize.encode import tokenize
from components.tokenize.sample import write_samples

log = logging.getLogger("transloom")


@component(use_beam=True)
def Tokenize(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    vocabulary: InputArtifact[VocabularyModel],
    tokens: OutputArtifact[TokenIds],
    sample: OutputArtifact[Examples],
    beam_pipeline: BeamComponentParameter[beam.Pipeline] = None,
) -> None:
    planned, selection = planning.Plan.read(plan.uri), Selection.read(Path(pairs.uri))
    tokenized = tokenize(planned, selection, main_file(vocabulary).read_bytes(), beam_pipeline)
    pq.write_table(tokenized.train, Path(tokens.uri, "train.parquet"), compression="zstd")
    pq.write_table(tokenized.dev, Path(tokens.uri, "dev.parquet"), compression="zstd")
    tokens.set_int_custom_property("too_long", tokenized.too_long)
    sample.split_names = json.dumps(write_samples(tokenized.train, Path(sample.uri)))
    if tokenized.too_long:
        log.info(f"Not trained on: {tokenized.too_long:,} too_long, over {planned.job.model.max_length} pieces")
    if long_dev := len(selection.dev) - len(tokenized.dev):
        log.info(f"The dev loss leaves out {long_dev:,} pairs of over {planned.job.model.max_length} pieces")
