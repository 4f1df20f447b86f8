"""The TFX component."""

import json
import logging

import apache_beam as beam
from tfx.dsl.component.experimental.annotations import BeamComponentParameter, InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Examples, Schema

from components.artifacts import RunPlan, SelectedPairs, TokenIds, VocabularyModel, folder, main_file
from components.ingest.selection import Selection
from components.plan import planning
from components.tables import count_rows, read_in_parts, write_in_parts, write_table
from components.tokenize.encode import TRAIN_SCHEMA, dev_tokens, training_tokens
from components.tokenize.sample import SCHEMA, first_of_each_kind, write_samples
from serving.files import write_bytes, written_locally

log = logging.getLogger("transloom")


@component(use_beam=True)
def Tokenize(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    vocabulary: InputArtifact[VocabularyModel],
    tokens: OutputArtifact[TokenIds],
    sample: OutputArtifact[Examples],
    schema: OutputArtifact[Schema],
    beam_pipeline: BeamComponentParameter[beam.Pipeline] = None,
) -> None:
    planned, selection = planning.Plan.read(plan.uri), Selection.read(folder(pairs))
    pieces, train = main_file(vocabulary).read_bytes(), folder(tokens) / "train.parquet"
    write_in_parts(train, TRAIN_SCHEMA, training_tokens(planned, selection, pieces, beam_pipeline))
    write_table(folder(tokens) / "dev.parquet", dev := dev_tokens(planned, selection, pieces))
    too_long = len(selection.train) - count_rows(train)
    tokens.set_int_custom_property("too_long", too_long)
    with written_locally(folder(sample)) as local:
        sample.split_names = json.dumps(write_samples(first_of_each_kind(read_in_parts(train)), local))
    write_bytes(main_file(schema), SCHEMA.read_bytes())
    if too_long:
        log.info(f"Not trained on: {too_long:,} too_long, over {planned.job.model.max_length} pieces")
    if long_dev := len(selection.dev) - len(dev):
        log.info(f"The dev loss leaves out {long_dev:,} pairs of over {planned.job.model.max_length} pieces")
