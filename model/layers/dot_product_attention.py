"""Scaled dot-product attention (section 3.2.1)."""

from keras import ops

from model.tensor import Tensor

HIDDEN = -1e9  # Finite, so that a row of padding alone gives no NaN.


def scaled_dot_product_attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    """softmax(QKᵀ / √depth) V.

    queries: [batch, heads, queries, depth]; keys, values: [batch, heads, keys, depth];
    mask: bool, broadcast to [batch, heads, queries, keys]. Returns [batch, heads, queries, depth].
    """
    scores = ops.einsum("bhqd,bhkd->bhqk", queries * queries.shape[-1] ** -0.5, keys)
    if mask is not None:
        scores += ops.cast(ops.logical_not(mask), scores.dtype) * HIDDEN
    return ops.matmul(ops.softmax(scores), values)
