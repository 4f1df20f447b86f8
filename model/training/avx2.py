"""TensorFlow's float32 arithmetic, arranged for a processor whose widest instructions are AVX2."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import tensorflow as tf
from keras import ops

from model.layers.arithmetic import Arithmetic, ReluSide, biased

NEGLIGIBLE_SHARE = 2**-20  # With t5-small, the smaller probabilities add up to about a thousandth.
DENSEST_SPARSE = 0.2  # With a greater share of values kept, the plain product is as fast.
_ROWS_PER_SAMPLE = 16


class Avx2Arithmetic(Arithmetic):
    """Arithmetic whose products read both factors along their rows, and whose norms make few passes over memory.

    oneDNN reads a factor of these sizes where it lies. Going down a column whose step is a power of two then misses
    the cache so often that it pays to transpose first.
    """

    def affine(self, rows: tf.Tensor, kernel: Any, bias: Any, relu: ReluSide = None) -> tf.Tensor:
        @tf.custom_gradient
        def with_gradients(rows: tf.Tensor, kernel: tf.Tensor, *biases: tf.Tensor) -> tuple[tf.Tensor, Any]:
            def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
                by_output = _by_column(upstream)
                of_kernel = _row_by_row(_by_column(rows), by_output)
                return _row_by_row(upstream, kernel), of_kernel, *(tf.reduce_sum(by_output, 1) for _ in biases)

            return biased(_row_by_row(rows, _transposed(kernel)), *biases), gradients

        return with_gradients(rows, *_values_of(kernel, bias))

    def normalised(self, states: tf.Tensor, gamma: Any, beta: Any, epsilon: float) -> tf.Tensor:
        width = states.shape[-1]

        @tf.custom_gradient
        def with_gradients(rows: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor) -> tuple[tf.Tensor, Any]:
            centred = rows - tf.reduce_mean(rows, 1, keepdims=True)
            scale = tf.math.rsqrt(tf.reduce_mean(tf.square(centred), 1, keepdims=True) + epsilon)
            unit = centred * scale

            def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
                along_unit = upstream * unit
                shift, stretch = (_row_by_row(part, gamma[None] / width) for part in (upstream, along_unit))
                of_rows = (upstream * gamma - shift - unit * stretch) * scale
                return of_rows, tf.reduce_sum(along_unit, 0), tf.reduce_sum(upstream, 0)

            return unit * gamma + beta, gradients

        rows = with_gradients(tf.reshape(states, (-1, width)), *_values_of(gamma, beta))
        return tf.reshape(rows, ops.shape(states))


class SparseArithmetic(Avx2Arithmetic):
    """Arithmetic for a large model that is trained already, whose products skip the zeros of one factor.

    t5-small's ReLUs let about one value in twenty through, and nearly all its probabilities are negligible.
    """

    def affine(self, rows: tf.Tensor, kernel: Any, bias: Any, relu: ReluSide = None) -> tf.Tensor:
        if relu is None:
            return super().affine(rows, kernel, bias)
        return biased((_of_sparse_rows if relu == "before" else _with_sparse_gradient)(rows, *_values_of(kernel)), bias)

    def weighted_sum(self, shares: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
        return _SparseMatrix.of(shares, shares > NEGLIGIBLE_SHARE).times(table)


@tf.custom_gradient
def _of_sparse_rows(rows: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Any]:
    sparse = _SparseMatrix.of(rows, rows != 0)

    def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return _row_by_row(upstream, kernel), sparse.transposed_times(upstream)

    return sparse.times(kernel), gradients


@tf.custom_gradient
def _with_sparse_gradient(rows: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Any]:
    by_output = _transposed(kernel)

    def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        sparse = _SparseMatrix.of(upstream, upstream != 0)
        return sparse.times(by_output), _transposed(sparse.transposed_times(rows))

    return _row_by_row(rows, by_output), gradients


@dataclass(frozen=True)
class _SparseMatrix:
    """A matrix that is multiplied in compressed rows if few enough of its values are kept, and otherwise as it is.

    `tf.matmul`'s own sparse product would queue all micro-batches on one thread.
    """

    dense: tf.Tensor
    is_sparse: tf.Tensor  # bool []
    compressed: tf.Tensor

    @classmethod
    def of(cls, dense: tf.Tensor, is_kept: tf.Tensor) -> Self:
        sample = tf.gather(is_kept, tf.range(0, tf.shape(dense)[0], _ROWS_PER_SAMPLE))
        is_sparse = tf.reduce_mean(tf.cast(sample, tf.float32)) < DENSEST_SPARSE
        indices = tf.cond(is_sparse, lambda: tf.where(is_kept), lambda: tf.zeros((0, 2), tf.int64))
        return cls(dense, is_sparse, tf.raw_ops.DenseToCSRSparseMatrix(dense_input=dense, indices=indices))

    def times(self, other: tf.Tensor) -> tf.Tensor:
        return self._product(self.compressed, other, lambda: tf.matmul(self.dense, other))

    def transposed_times(self, other: tf.Tensor) -> tf.Tensor:
        transposed = tf.raw_ops.SparseMatrixTranspose(input=self.compressed, type=tf.float32)
        return self._product(transposed, other, lambda: _row_by_row(_by_column(self.dense), _by_column(other)))

    def _product(self, compressed: tf.Tensor, other: tf.Tensor, plain: Callable[[], tf.Tensor]) -> tf.Tensor:
        product = tf.cond(self.is_sparse, lambda: tf.raw_ops.SparseMatrixMatMul(a=compressed, b=other), plain)
        return tf.ensure_shape(product, (None, other.shape[1]))


def _row_by_row(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """left: [m, k]; right: [n, k]. Returns [m, n]."""
    return tf.matmul(left, right, transpose_b=True)


def _transposed(matrix: tf.Tensor) -> tf.Tensor:
    """Transposes with a third axis, which keeps TensorFlow from folding that into the next product."""
    return tf.squeeze(tf.transpose(tf.expand_dims(matrix, 0), (0, 2, 1)), 0)


def _by_column(matrix: tf.Tensor) -> tf.Tensor:
    """Turns [tokens, width] into [width, tokens], with the tokens in an order that depends only on their number.

    A sum over the tokens may take any order. oneDNN's plain transposition is up to ten times as slow if their number
    is a multiple of 4 but not of 16.
    """
    tokens, width = tf.shape(matrix)[0], matrix.shape[1]
    groups = tf.minimum(tf.bitwise.bitwise_and(tokens, -tokens), 8)  # The greatest common divisor with 8.
    return tf.reshape(tf.transpose(tf.reshape(matrix, (groups, -1, width)), (2, 1, 0)), (width, -1))


def _values_of(*weights: Any) -> list[tf.Tensor]:
    """A function with a gradient of its own takes no variables."""
    return [ops.reshape(weight, weight.shape) for weight in weights if weight is not None]
