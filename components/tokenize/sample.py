"""A bounded sample of the training pairs as `tf.Example`s, for StatisticsGen."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf

from model.tokens import FIRST_BYTE, FIRST_TEXT

SAMPLED_PAIRS = 5_000
SCHEMA = Path(__file__).with_name("schema.pbtxt")


def first_of_each_kind(tables: Iterable[pa.Table]) -> pa.Table:
    """All of them that `write_samples` reads: the first new and the first earlier pairs."""
    kept, missing = [], dict.fromkeys((True, False), SAMPLED_PAIRS)
    for table in tables:
        for is_new, count in missing.items():
            kept.append(table.take(np.flatnonzero(table["new"].to_numpy() == is_new)[:count]))
            missing[is_new] -= len(kept[-1])
    return pa.concat_tables(kept)


def write_samples(train: pa.Table, folder: Path) -> list[str]:
    """train: in order of hash, so its first rows are a fair sample. Returns the names of the splits written."""
    splits = {"new": train.filter(pc.field("new")), "earlier": train.filter(~pc.field("new"))}
    splits = {name: table for name, table in splits.items() if len(table)}
    for name, table in splits.items():
        (folder / f"Split-{name}").mkdir(parents=True, exist_ok=True)
        with tf.io.TFRecordWriter(str(folder / f"Split-{name}" / "sample.gz"), "GZIP") as writer:
            for row in table.slice(0, SAMPLED_PAIRS).to_pylist():
                writer.write(_example(row["source"], row["target"]).SerializeToString())
    return list(splits)


def _example(source: list[int], target: list[int]) -> tf.train.Example:
    example = tf.train.Example()
    features = example.features.feature
    features["source_length"].int64_list.value.append(len(source))
    features["target_length"].int64_list.value.append(len(target))
    features["length_ratio"].float_list.value.append((len(target) + 1) / (len(source) + 1))
    byte_pieces = sum(FIRST_BYTE <= token < FIRST_TEXT for token in source + target)
    features["byte_share"].float_list.value.append(byte_pieces / max(1, len(source) + len(target)))
    return example
