"""The TFX component."""

import json
import logging

import apache_beam as beam
from tfx.dsl.component.experimental.annotations import BeamComponentParameter, InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Examples, Schema

from components.artifacts import (
    SCHEMA,
    MemoryEntries,
    RunPlan,
    SelectedPairs,
    TokenIds,
    VocabularyModel,
    folder,
    main_file,
)
from components.steps.tokenize.encode import MATCH, TRAIN_SCHEMA, dev_tokens, training_tokens
from components.steps.tokenize.matches import MatchFinder
from components.steps.tokenize.sample import first_of_each_kind, write_samples
from components.store.memory import VersionMemory
from components.store.plan import Plan
from components.store.selection import Selection
from components.tables import count_rows, count_true, read_in_parts, write_in_parts, write_table
from model.tokenizer import Tokenizer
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
    memory: InputArtifact[MemoryEntries] = None,
) -> None:
    """Writes the token ids of the training and dev pairs and of their fuzzy matches, and a sample for StatisticsGen."""
    planned, selection = Plan.read(plan.uri), Selection.read(folder(pairs))
    tokenizer, train = Tokenizer.read(folder(vocabulary)), folder(tokens) / "train.parquet"
    finder = None
    if memory and planned.job.memory.fuzzy and selection.summary.decision.train != "nothing":
        finder = MatchFinder(planned, selection, tokenizer, VersionMemory.read(folder(memory)))
    columns = TRAIN_SCHEMA.append(MATCH) if finder else TRAIN_SCHEMA
    write_in_parts(train, columns, training_tokens(planned, selection, tokenizer, beam_pipeline, finder))
    write_table(folder(tokens) / "dev.parquet", dev := dev_tokens(planned, selection, tokenizer, finder))
    too_long = len(selection.train) - count_rows(train)
    tokens.set_int_custom_property("too_long", too_long)
    tokens.set_int_custom_property("new_pairs_kept", count_true(train, "new"))
    with written_locally(folder(sample)) as local:
        sample.split_names = json.dumps(write_samples(first_of_each_kind(read_in_parts(train)), local))
    write_bytes(main_file(schema), SCHEMA.read_bytes())
    if too_long:
        log.info(f"Not trained on: {too_long:,} too_long, over {planned.job.model.max_length} pieces")
    if long_dev := len(selection.dev) - len(dev):
        log.info(f"The dev loss leaves out {long_dev:,} pairs of over {planned.job.model.max_length} pieces")
