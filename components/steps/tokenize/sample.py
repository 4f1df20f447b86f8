"""A bounded sample of the training pairs as `tf.Example`s, for StatisticsGen."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf

from model.tokens import FIRST_BYTE, FIRST_TEXT, UNKNOWN

SAMPLED_PAIRS = 5_000


def first_of_each_kind(tables: Iterable[pa.Table]) -> pa.Table:
    """Returns the first new and the first earlier pairs, which are all that `write_samples` needs."""
    kept, missing = [], dict.fromkeys((True, False), SAMPLED_PAIRS)
    for table in tables:
        for is_new, count in missing.items():
            kept.append(table.take(np.flatnonzero(table["new"].to_numpy() == is_new)[:count]))
            missing[is_new] -= len(kept[-1])
    return pa.concat_tables(kept) if kept else pa.table({"new": pa.array([], pa.bool_())})


def write_samples(train: pa.Table, folder: Path) -> list[str]:
    """Writes a sample of the new and of the earlier pairs, and returns the names of the splits written.

    `train` is in order of hash, so its first rows are a fair sample.
    """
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
    byte_pieces = sum(FIRST_BYTE <= token < FIRST_TEXT or token == UNKNOWN for token in source + target)
    features["byte_share"].float_list.value.append(byte_pieces / max(1, len(source) + len(target)))
    return example
