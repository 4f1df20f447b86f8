"""A training's curves, for TensorBoard."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import tensorflow as tf

from model.training.checkpoint import Progress

_TAGS = {
    "train/loss": "loss",
    "train/tokens_per_second": "tokens_per_second",
    "dev/loss": "dev_loss",
    "dev/bleu": "dev_bleu",
}


@contextmanager
def writing_curves(folder: Path) -> Iterator[Callable[[Progress], None]]:
    """Yields a function that adds a point to the curves.

    It writes the event records itself, since `tf.summary.scalar` needs TensorBoard to be installed.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with tf.io.TFRecordWriter(str(folder / f"events.out.tfevents.{int(time.time())}.transloom")) as writer:

        def add(point: Progress) -> None:
            event = tf.compat.v1.Event(wall_time=time.time(), step=point.step)
            for tag, field in _TAGS.items():
                if (value := getattr(point, field)) is not None:
                    event.summary.value.add(tag=tag, simple_value=value)
            writer.write(event.SerializeToString())
            writer.flush()

        writer.write(tf.compat.v1.Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
        yield add
