"""How searches use the cores. The choices are attributes of the graph, so they hold under any server."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from model.architecture import Architecture

NARROWEST_WORTH_TWO_CORES = 256  # Below it, waking a thread takes longer than half a sublayer.
_IN_ORDER = "SINGLE_THREADED_EXECUTOR"


def head_partitions_for(shape: Architecture) -> int:
    """Returns the number of head partitions, which is how many cores one search can keep busy."""
    return 2 if shape.width >= NARROWEST_WORTH_TWO_CORES and shape.heads % 2 == 0 else 1


def side_by_side[Result](
    function: Callable[[tf.Tensor], Result], shares: Sequence[tf.Tensor], one_thread_each: bool
) -> list[Result]:
    """Calls the function on all shares in parallel.

    It must have no stateful op, or TensorFlow runs the calls one after another.

    shares: of one type, each [None].
    """
    apart = tf.function(function, autograph=False, experimental_attributes={"_noinline": True})
    # Traced for that executor, a loop stays one op. Otherwise each of its tensors costs several ops a step.
    with tf.experimental.function_executor_type(_IN_ORDER):
        traced = apart.get_concrete_function(tf.TensorSpec([None], shares[0].dtype))
    with tf.experimental.function_executor_type(_IN_ORDER if one_thread_each else ""):
        return [traced(share) for share in shares]
