"""Refuses a request from inside the graph."""

import tensorflow as tf


def required(condition: tf.Tensor, message: str, value: tf.Tensor) -> tf.Tensor:
    """Returns `value` once the condition is known to hold. A server answers a failure with status 400."""
    with tf.control_dependencies([tf.raw_ops.Assert(condition=condition, data=[message])]):
        return tf.identity(value)
