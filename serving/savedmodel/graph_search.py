"""Drives the beam step in a TensorFlow graph."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from model.search.beam import BeamSearch, Hypotheses, State


class GraphSearch(BeamSearch):
    """The beam search as a TensorFlow loop, for the exported model."""

    @staticmethod
    def pick(values: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
        return tf.gather(values, indices, axis=1, batch_dims=1)  # One op, where `keras.ops` needs a dozen.

    @staticmethod
    def look_up(table: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
        return tf.gather(table, indices)

    def results(self, longest: tf.Tensor) -> Hypotheses:
        """Like `run`, but a sentence leaves the batch as soon as it is done. Tokens are padded to `longest`."""
        batch = tf.shape(self.start.last)[0]

        def until_one_is_done(state: State, rows: tf.Tensor, found: Hypotheses) -> tuple[State, tf.Tensor, Hypotheses]:
            (state,) = _loop(lambda state: tf.reduce_all(state.going), lambda state: (self.advance(state),), state)
            tokens = tf.pad(state.finished.tokens, [(0, 0), (0, 0), (0, longest - state.position)])
            latest = zip(found, (tokens, state.finished.scores), strict=True)
            found = Hypotheses(*(tf.tensor_scatter_nd_update(old, rows[:, None], new) for old, new in latest))
            kept = tf.where(state.going)[:, 0]
            state, rows = tf.nest.map_structure(lambda x: tf.gather(x, kept) if x.shape.rank else x, (state, rows))
            return state, rows, found

        nothing = Hypotheses(tf.zeros((batch, self._width, longest), tf.int32), self.start.finished.scores)
        return _loop(lambda _, rows, __: tf.size(rows) > 0, until_one_is_done, self.start, tf.range(batch), nothing)[2]


def _loop(going: Callable, advance: Callable, *start: Any) -> Any:
    any_sizes = tf.nest.map_structure(lambda tensor: tf.TensorShape([None] * tensor.shape.rank), start)
    return tf.while_loop(going, advance, start, shape_invariants=any_sizes, parallel_iterations=1)
