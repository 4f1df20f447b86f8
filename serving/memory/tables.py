"""The variables that hold a memory. A graph's constants may hold only 2 GB, and could not be replaced."""

from typing import Any

import tensorflow as tf

NO_ENTRY = -1


def table(values: Any, dtype: tf.DType, name: str | None = None) -> tf.Variable:
    """Returns a variable [None], so that a traced graph takes a memory of any size."""
    return tf.Variable(values, trainable=False, name=name, dtype=dtype, shape=[None])


def rows_of(values: tf.Variable, rows: tf.Tensor) -> tf.Tensor:
    """Gathers from a table that may be empty. rows: int32 [count]. NO_ENTRY gives "", 0 or False."""
    places = tf.where(rows != NO_ENTRY)
    found = tf.gather(values, tf.gather_nd(rows, places))
    return tf.tensor_scatter_nd_update(tf.zeros_like(rows, values.dtype), places, found)
