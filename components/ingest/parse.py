"""The Beam job that turns input files into Parquet."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq

from components.corpus import parts
from components.corpus.hashing import pair_hash, source_key, text_hash
from components.corpus.readers import Corpus, Pair
from components.plan.planning import Plan
from model.errors import InputError

PAIRS_PER_PART = 20_000
_HASHES = [(name, pa.uint64()) for name in ("pair", "key", "source_hash")]
_SCHEMA = pa.schema([("source", pa.large_string()), ("target", pa.large_string()), *_HASHES])


def parse_new_inputs(plan: Plan, pipeline: beam.Pipeline) -> None:
    inputs = {each.digest: each for each in itertools.chain(plan.train, plan.dev, plan.exclude, *plan.tests)}
    folders = {digest: plan.workspace.pairs / digest for digest in inputs}
    work = [(inputs[digest].corpus, folder) for digest, folder in folders.items() if not parts.is_complete(folder)]
    if not work:
        return
    for _, folder in work:
        parts.begin(folder)
    with pipeline as files:
        batches = files | beam.Create(work) | "Read" >> beam.FlatMapTuple(_batches)
        _ = batches | "Hash and write" >> beam.MapTuple(_write_part)
    for corpus, folder in work:
        if corpus.digest() != folder.name:
            raise InputError(f"{corpus} changed while it was being read. Run again once it is whole.")
        if not parts.parts_of(folder):
            _write_part(parts.part_path(folder, 0), ())
        parts.complete(folder)


def _batches(corpus: Corpus, folder: Path) -> Iterator[tuple[Path, tuple]]:
    for number, batch in enumerate(itertools.batched(corpus.pairs(), PAIRS_PER_PART)):
        yield parts.part_path(folder, number), batch


def _write_part(path: Path, pairs: tuple[Pair, ...]) -> None:
    columns = {
        "source": [pair.source for pair in pairs],
        "target": [pair.target for pair in pairs],
        "pair": [pair_hash(pair) for pair in pairs],
        "key": [source_key(pair.source) for pair in pairs],
        "source_hash": [text_hash(pair.source) for pair in pairs],
    }
    pq.write_table(pa.table(columns, _SCHEMA), path, compression="zstd")
