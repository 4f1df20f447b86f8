"""The Beam job that turns parsed pairs into token ids, and the choice of those that fit the model."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sentencepiece import SentencePieceProcessor

from components.corpus import parts
from components.ingest.dropped import write_dropped
from components.ingest.select import named_folders
from components.ingest.selection import Selection
from components.plan.planning import Plan
from components.runners import running
from components.tables import read_table, write_table
from components.tokenize.cache import vocabulary_digest
from components.tokenize.masking import mask_sides
from components.tokenize.shuffle import rows_in_order
from components.tokenize.words import IDS, encode_by_word
from model.errors import InputError
from model.stream import SIDES
from serving.files import Place, place

_IDS = dict.fromkeys(SIDES, IDS)
TRAIN_SCHEMA = pa.schema({**_IDS, "weight": pa.float32(), "new": pa.bool_()})


class Tokenized(NamedTuple):
    train: pa.Table  # `source` and `target` as id lists, `weight` and `new`.
    dev: pa.Table  # `source`, `target` and `new`.
    too_long: int  # Training pairs.


class _EncodePart(beam.DoFn):
    def __init__(self, vocabulary: bytes) -> None:
        self._vocabulary = vocabulary

    def setup(self) -> None:
        self._processor = SentencePieceProcessor(model_proto=self._vocabulary)

    def start_bundle(self) -> None:
        self._beside, self._parts = ThreadPoolExecutor(2), deque[Future]()

    def process(self, paths: tuple[str, str]) -> None:
        """Two parts at a time, so that one is read or written while the other is encoded."""
        self._parts.append(self._beside.submit(self._encode_part, *map(place, paths)))
        if len(self._parts) > 2:
            self._parts.popleft().result()

    def finish_bundle(self) -> None:
        with self._beside:
            for part in self._parts:
                part.result()

    def _encode_part(self, text: Place, destination: Place) -> None:
        write_table(destination, _encode(read_table(text, SIDES), self._processor), "lz4")


def tokenize(plan: Plan, selection: Selection, vocabulary: bytes, pipeline: beam.Pipeline) -> Tokenized:
    """All at once, in memory."""
    train = pa.concat_tables(training_tokens(plan, selection, vocabulary, pipeline))
    return Tokenized(train, dev_tokens(plan, selection, vocabulary), len(selection.train) - len(train))


def training_tokens(plan: Plan, selection: Selection, vocabulary: bytes, pipeline: beam.Pipeline) -> Iterator[pa.Table]:
    """The pairs that fit the model, in the selection's order, a part at a time."""
    workspace = plan.workspace
    cache = workspace.tokens / vocabulary_digest(vocabulary)
    folders = [cache / each.digest for each in plan.inputs.train]
    if missing := {folder for folder in folders if not parts.is_complete(folder)}:
        texts = ((part, to) for to in missing for part in parts.parts_of(workspace.pairs / to.name))
        work = [(str(part), str(to / part.name)) for part, to in texts]
        with running(pipeline) as root:
            _ = root | beam.Create(work) | "Encode" >> beam.ParDo(_EncodePart(vocabulary))
        for folder in missing:
            parts.complete(folder)

    max_length, read, too_long = plan.job.model.max_length, 0, list[np.ndarray]()
    for table in rows_in_order(folders, SIDES, selection.train["row"].to_numpy()):
        chosen, fits = selection.train.slice(read, len(table)), _fits(table, max_length)
        read, too_long = read + len(table), [*too_long, chosen["row"].to_numpy()[~fits]]
        yield table.append_column("weight", chosen["weight"]).append_column("new", chosen["new"]).filter(fits)
    if len(rows := np.sort(np.concatenate(too_long))):
        write_dropped(named_folders(plan, plan.inputs.train), {"too_long.pieces": rows}, plan.dropped)
    if len(rows) == read:
        raise InputError(f"Every training pair is over {max_length} pieces. Split them, or raise model.max_length.")


def dev_tokens(plan: Plan, selection: Selection, vocabulary: bytes) -> pa.Table:
    dev = _encode(selection.dev, SentencePieceProcessor(model_proto=vocabulary))
    return dev.append_column("new", selection.dev["new"]).filter(_fits(dev, plan.job.model.max_length))


def _encode(text: pa.Table, processor: SentencePieceProcessor) -> pa.Table:
    sides = mask_sides(*(text[side].combine_chunks() for side in SIDES))
    return pa.table([encode_by_word(side, processor) for side in sides], SIDES)


def _fits(table: pa.Table, max_length: int) -> np.ndarray:
    return np.maximum(*(pc.list_value_length(table[side]).to_numpy() for side in SIDES)) <= max_length
