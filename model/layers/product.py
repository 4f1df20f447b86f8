"""The matrix product of a linear layer, and a second way to compute it that is faster on some processors."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from keras import ops

from model.tensor import Tensor

_is_along_rows = ContextVar("is_along_rows", default=False)


@contextmanager
def products_along_rows(is_wanted: bool = True) -> Iterator[None]:
    """Makes the products that are traced within it, and their gradients, read both factors along their rows.

    With AVX2, oneDNN reads a factor of these sizes where it lies. Going down a column whose step is a power of two
    then misses the cache so often that it pays to transpose first.
    """
    token = _is_along_rows.set(is_wanted)
    try:
        yield
    finally:
        _is_along_rows.reset(token)


def affine(rows: Tensor, kernel: Tensor, bias: Tensor | None) -> Tensor:
    """rows: [tokens, inputs]; kernel: [inputs, outputs]; bias: [outputs]. Returns [tokens, outputs]."""
    if not _is_along_rows.get():
        return _biased(ops.matmul(rows, kernel), bias)

    @ops.custom_gradient
    def with_gradients(rows: Tensor, kernel: Tensor, *biases: Tensor) -> tuple[Tensor, Any]:
        def gradients(upstream: Tensor) -> tuple[Tensor, ...]:
            by_output = _stored_transposed(upstream)
            of_kernel = _row_by_row(_stored_transposed(rows), by_output)
            return _row_by_row(upstream, kernel), of_kernel, *(ops.sum(by_output, axis=1) for _ in biases)

        return _biased(_row_by_row(rows, _stored_transposed(kernel)), *biases), gradients

    weights = (kernel,) if bias is None else (kernel, bias)
    return with_gradients(rows, *(ops.reshape(weight, weight.shape) for weight in weights))  # It takes no variables.


def _biased(product: Tensor, bias: Tensor | None = None) -> Tensor:
    return product if bias is None else product + bias


def _row_by_row(left: Tensor, right: Tensor) -> Tensor:
    """left: [m, k]; right: [n, k]. Returns [m, n]. TensorFlow folds the transposition into the product."""
    return ops.matmul(left, ops.transpose(right))


def _stored_transposed(matrix: Tensor) -> Tensor:
    """Transposes with a third axis, which keeps TensorFlow from folding it away."""
    return ops.squeeze(ops.transpose(ops.expand_dims(matrix, 0), (0, 2, 1)), 0)
