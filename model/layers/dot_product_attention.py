"""Scaled dot-product attention (section 3.2.1)."""

import keras
from keras import ops

from model.tensor import Tensor

HIDDEN = -1e9  # Finite, so that a row of padding alone gives no NaN.


def scaled_dot_product_attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    """Returns softmax(QKᵀ / √depth) V.

    queries: [batch, heads, queries, depth]; keys, values: [batch, heads, keys, depth];
    mask: bool, or float to be added to the scores; it is broadcast to [batch, heads, queries, keys].
    Returns [batch, heads, queries, depth].
    """
    is_additive = mask is not None and keras.backend.standardize_dtype(mask.dtype) != "bool"
    if _can_fuse(queries) and not is_additive:
        by_position = (ops.transpose(tensor, (0, 2, 1, 3)) for tensor in (queries, keys, values))
        return ops.transpose(ops.dot_product_attention(*by_position, mask=mask), (0, 2, 1, 3))
    scores = ops.cast(ops.einsum("bhqd,bhkd->bhqk", queries * queries.shape[-1] ** -0.5, keys), "float32")
    if mask is not None:
        scores += ops.cast(mask, scores.dtype) if is_additive else additive(mask)
    return ops.matmul(ops.cast(ops.softmax(scores), values.dtype), values)


def additive(visible: Tensor) -> Tensor:
    """Turns a boolean mask into a float32 one that is added to the scores."""
    return ops.cast(ops.logical_not(visible), "float32") * HIDDEN


def _can_fuse(queries: Tensor) -> bool:
    """On JAX, Keras hands bfloat16 attention to cuDNN, which never stores the scores."""
    return keras.backend.backend() == "jax" and queries.dtype == "bfloat16" and queries.shape[2] % 8 == 0
