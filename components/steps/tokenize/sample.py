"""A bounded sample of the training pairs as `tf.Example`s, for StatisticsGen."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf

from model.tokens import FIRST_BYTE, FIRST_TEXT, UNKNOWN

SAMPLED_PAIRS = 5_000


def write_samples(tables: Iterable[pa.Table], folder: Path) -> list[str]:
    """Writes a sample of the new and of the earlier pairs, and returns the names of the splits written.

    The tables are in order of hash, so their first rows are a fair sample.
    """
    samples: dict[str, list[dict]] = {"new": [], "earlier": []}
    for table in tables:
        for name, rows in samples.items():
            of_this_kind = table.filter(pc.field("new") == (name == "new"))
            rows += of_this_kind.slice(0, SAMPLED_PAIRS - len(rows)).to_pylist()
    splits = [name for name, rows in samples.items() if rows]
    for name in splits:
        (folder / f"Split-{name}").mkdir(parents=True, exist_ok=True)
        with tf.io.TFRecordWriter(str(folder / f"Split-{name}" / "sample.gz"), "GZIP") as writer:
            for row in samples[name]:
                writer.write(_example(row["source"], row["target"]).SerializeToString())
    return splits


def _example(source: list[int], target: list[int]) -> tf.train.Example:
    example = tf.train.Example()
    features = example.features.feature
    features["source_length"].int64_list.value.append(len(source))
    features["target_length"].int64_list.value.append(len(target))
    features["length_ratio"].float_list.value.append((len(target) + 1) / (len(source) + 1))
    byte_pieces = sum(FIRST_BYTE <= token < FIRST_TEXT or token == UNKNOWN for token in source + target)
    features["byte_share"].float_list.value.append(byte_pieces / max(1, len(source) + len(target)))
    return example
