"""Attention masks. True marks a key that the query may see."""

from keras import ops

from model.tensor import Tensor
from model.tokens import PAD


def padding_mask(tokens: Tensor) -> Tensor:
    """tokens: int [batch, keys]. Returns [batch, 1, 1, keys]."""
    return ops.not_equal(tokens, PAD)[:, None, None, :]


def causal_mask(length: Tensor) -> Tensor:
    """Returns [1, 1, length, length]. It hides trailing padding too, since that lies in every real token's future."""
    positions = ops.arange(length, dtype="int32")
    return ops.greater_equal(positions[:, None], positions[None, :])[None, None]
