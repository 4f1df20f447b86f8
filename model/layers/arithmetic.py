"""The costly operations of a training, which a back end may compute in a way that suits its processor."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from keras import ops

from model.tensor import Tensor

type ReluSide = Literal["before", "after"] | None  # Where a ReLU stands beside a linear layer.


class Arithmetic:
    """The plain operations, which leave every choice to the back end."""

    def affine(self, rows: Tensor, kernel: Tensor, bias: Tensor | None, relu: ReluSide = None) -> Tensor:
        """rows: [tokens, inputs]; kernel: [inputs, outputs]; bias: [outputs]. Returns [tokens, outputs]."""
        return biased(ops.matmul(rows, kernel), bias)

    def weighted_sum(self, shares: Tensor, table: Tensor) -> Tensor:
        """shares: [tokens, vocabulary], at most 1; table: [vocabulary, width]. Returns [tokens, width]."""
        return ops.matmul(shares, table)

    def normalised(self, states: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> Tensor:
        """Layer normalisation. states: [..., width]; gamma, beta: [width]. Returns the shape of states."""
        return ops.layer_normalization(states, gamma, beta, epsilon=epsilon)


_arithmetic = ContextVar[Arithmetic]("arithmetic")


def arithmetic() -> Arithmetic:
    return _arithmetic.get(Arithmetic())


@contextmanager
def computing_with(chosen: Arithmetic) -> Iterator[None]:
    """Makes whatever is traced within it use this arithmetic."""
    token = _arithmetic.set(chosen)
    try:
        yield
    finally:
        _arithmetic.reset(token)


def biased(product: Tensor, bias: Tensor | None = None) -> Tensor:
    return product if bias is None else product + bias
