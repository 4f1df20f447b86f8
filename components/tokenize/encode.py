"""The Beam job that turns parsed pairs into token ids, and the choice of those that fit the model."""

from typing import NamedTuple

import apache_beam as beam
import pyarrow as pa
import pyarrow.compute as pc
from sentencepiece import SentencePieceProcessor

from components.corpus import parts
from components.ingest.selection import Selection
from components.plan.planning import Plan
from components.tables import read_table, write_table
from components.tokenize.cache import vocabulary_digest
from components.tokenize.masking import mask_pair
from model.errors import InputError
from serving.files import place

SIDES = ["source", "target"]


class Tokenized(NamedTuple):
    train: pa.Table  # `source` and `target` as id lists, `weight` and `new`.
    dev: pa.Table  # `source`, `target` and `new`.
    too_long: int  # Training pairs.


class _EncodePart(beam.DoFn):
    def __init__(self, vocabulary: bytes) -> None:
        self._vocabulary = vocabulary

    def setup(self) -> None:
        self._processor = SentencePieceProcessor(model_proto=self._vocabulary)

    def process(self, paths: tuple[str, str]) -> None:
        text, destination = map(place, paths)
        write_table(destination, _encode(read_table(text, SIDES), self._processor))


def tokenize(plan: Plan, selection: Selection, vocabulary: bytes, pipeline: beam.Pipeline) -> Tokenized:
    workspace = plan.workspace
    cache = workspace.tokens / vocabulary_digest(vocabulary)
    folders = [cache / each.digest for each in plan.inputs.train]
    if missing := {folder for folder in folders if not parts.is_complete(folder)}:
        texts = ((part, to) for to in missing for part in parts.parts_of(workspace.pairs / to.name))
        work = [(str(part), str(to / part.name)) for part, to in texts]
        with pipeline as root:
            _ = root | beam.Create(work) | "Encode" >> beam.ParDo(_EncodePart(vocabulary))
        for folder in missing:
            parts.complete(folder)

    chosen = parts.read_rows(folders, SIDES, selection.train["row"].to_numpy())
    chosen = chosen.append_column("weight", selection.train["weight"]).append_column("new", selection.train["new"])
    dev = _encode(selection.dev, SentencePieceProcessor(model_proto=vocabulary))
    max_length = plan.job.model.max_length
    train = _fitting(chosen, max_length)
    if not len(train):
        raise InputError(f"Every training pair is over {max_length} pieces. Split them, or raise model.max_length.")
    dev = _fitting(dev.append_column("new", selection.dev["new"]), max_length)
    return Tokenized(train, dev, len(chosen) - len(train))


def _encode(text: pa.Table, processor: SentencePieceProcessor) -> pa.Table:
    pairs = list(map(mask_pair, *(text[side].to_pylist() for side in SIDES)))
    texts = {side: [pair[index] for pair in pairs] for index, side in enumerate(SIDES)}
    ids: dict[str, list] = {side: processor.encode(texts[side]) if pairs else [] for side in SIDES}
    return pa.table(ids, pa.schema({side: pa.large_list(pa.int32()) for side in SIDES}))


def _fitting(table: pa.Table, max_length: int) -> pa.Table:
    longer = pc.max_element_wise(*(pc.list_value_length(table[side]) for side in SIDES))
    return table.filter(pc.less_equal(longer, max_length))
