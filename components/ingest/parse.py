"""The Beam job that turns input files into Parquet."""

import itertools
from collections.abc import Iterator

import apache_beam as beam
import pyarrow as pa

from components.corpus import parts
from components.corpus.hashing import pair_hash, source_key, text_hash
from components.corpus.readers import Corpus, Pair
from components.plan.planning import Plan
from components.plan.survey import hashes_of
from components.tables import write_table
from components.tokenize.cache import forget_tokens
from serving.files import place, remove

PAIRS_PER_PART = 20_000
_HASHES = [(name, pa.uint64()) for name in ("pair", "key", "source_hash")]
_SCHEMA = pa.schema([("source", pa.large_string()), ("target", pa.large_string()), *_HASHES])


def parse_new_inputs(plan: Plan, pipeline: beam.Pipeline) -> None:
    """Reads the snapshots that Plan took, never the files, which may have changed since."""
    workspace, inputs = plan.workspace, plan.inputs
    excluded = hashes_of(inputs.exclude, workspace)
    unparsed = [each for each in inputs.train if not each.is_parsed(workspace, excluded)]
    unparsed += [each for each in inputs.evaluated if not each.is_parsed(workspace, excluded[:0])]
    work = {each.digest: (each.snapshot(workspace), str(workspace.pairs / each.digest)) for each in unparsed}
    if not work:
        return
    for digest in work:
        remove(workspace.pairs / digest)
        forget_tokens(workspace, digest)
    with pipeline as files:
        batches = files | beam.Create(list(work.values())) | "Read" >> beam.FlatMapTuple(_batches)
        _ = batches | "Hash and write" >> beam.MapTuple(_write_part)
    for folder in (workspace.pairs / digest for digest in work):
        if not parts.parts_of(folder):
            _write_part(str(parts.part_path(folder, 0)), ())
        parts.complete(folder)


def _batches(corpus: Corpus, folder: str) -> Iterator[tuple[str, tuple]]:
    for number, batch in enumerate(itertools.batched(corpus.pairs(), PAIRS_PER_PART)):
        yield str(parts.part_path(place(folder), number)), batch


def _write_part(path: str, pairs: tuple[Pair, ...]) -> None:
    columns = {
        "source": [pair.source for pair in pairs],
        "target": [pair.target for pair in pairs],
        "pair": [pair_hash(pair) for pair in pairs],
        "key": [source_key(pair.source) for pair in pairs],
        "source_hash": [text_hash(pair.source) for pair in pairs],
    }
    write_table(place(path), pa.table(columns, _SCHEMA))
