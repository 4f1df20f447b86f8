"""Runs a part of the graph on one thread, op after op.

TensorFlow's usual executor hands ops from thread to thread, which costs more than most of a search's ops do.
"""

from collections.abc import Callable, Sequence

import tensorflow as tf


def side_by_side[Result](function: Callable[[tf.Tensor], Result], shares: Sequence[tf.Tensor]) -> list[Result]:
    """Calls it for each share, on a thread each. The executor is an attribute of the call, so any server uses it.

    shares: of one type, each [None]. function: has no stateful op, or TensorFlow would keep the calls in order.
    """
    signature = [tf.TensorSpec([None], shares[0].dtype)]
    apart = tf.function(function, signature, autograph=False, experimental_attributes={"_noinline": True})
    with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
        return [apart(share) for share in shares]
