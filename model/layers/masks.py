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


def sentence_numbers(tokens: Tensor, is_first: Tensor) -> Tensor:
    """Numbers the sentences packed into each row from 1, and gives padding 0. All tensors are [batch, length]."""
    return ops.where(ops.equal(tokens, PAD), 0, ops.cumsum(ops.cast(is_first, "int32"), axis=1))


def sentence_mask(queries: Tensor, keys: Tensor) -> Tensor:
    """Lets each token see only its own pair. Padding sees everything, since a softmax needs at least one key.

    queries: sentence numbers [batch, queries]; keys: [batch, keys]. Returns [batch, 1, queries, keys].
    """
    queries = queries[:, None, :, None]
    return ops.logical_or(ops.equal(queries, keys[:, None, None, :]), ops.equal(queries, 0))


def places_in_sentence(visible: Tensor) -> Tensor:
    """Returns each token's position in its own sentence, counted from 0.

    visible: a sentence mask [batch, 1, length, length]. Returns int32 [batch, length].
    """
    so_far = ops.logical_and(visible, causal_mask(ops.shape(visible)[2]))
    return ops.sum(ops.cast(so_far, "int32"), axis=(1, 3)) - 1
