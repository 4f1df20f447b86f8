"""Cross-entropy with label smoothing (section 5.4), and R-Drop's penalty (Liang et al. 2021)."""

from typing import Any

from keras import ops

from model.layers.embedding import TiedEmbedding
from model.tensor import Tensor
from model.tokens import PAD


def smoothed_cross_entropy(states: Tensor, embedding: TiedEmbedding, labels: Tensor, smoothing: float) -> Tensor:
    """The mean loss of the labels that are not padding, with `smoothing` of each spread over the whole vocabulary.

    states: the decoder's output [batch, target, width]; labels: int [batch, target]. Returns a scalar.
    """
    states, labels = ops.reshape(states, (-1, embedding.width)), ops.reshape(labels, (-1,))
    table = ops.convert_to_tensor(embedding.table)
    # The label's logit and the mean logit are linear in the table, so they need no pass over all the logits.
    wanted = (1 - smoothing) * ops.take(table, labels, axis=0) + smoothing * ops.mean(table, axis=0)
    losses = _log_partition(states, ops.cast(table, states.dtype)) - ops.sum(_exact(states) * wanted, axis=1)
    return _mean_of_real(losses, labels)


def disagreement(first: Tensor, second: Tensor, embedding: TiedEmbedding, labels: Tensor) -> Tensor:
    """The mean of KL(p‖q) + KL(q‖p) between two passes' predictions, which is Σ (p - q)(log p - log q).

    first, second: the decoder's outputs [batch, target, width]; labels: int [batch, target]. Returns a scalar.
    """
    ours, theirs = (_exact(embedding.logits(ops.reshape(each, (-1, embedding.width)))) for each in (first, second))
    divergences = ops.sum((ops.softmax(ours) - ops.softmax(theirs)) * (ours - theirs), axis=1)
    return _mean_of_real(divergences, ops.reshape(labels, (-1,)))


@ops.custom_gradient
def _log_partition(states: Tensor, table: Tensor) -> tuple[Tensor, Any]:
    """log Σ exp(logits). states: [tokens, width]; table: [vocabulary, width]. Returns float32 [tokens].

    The gradient scales the small side of each product, so it makes no pass over the logits and none is kept in float32.
    """
    logits = ops.einsum("tw,vw->tv", states, table)
    highest = _exact(ops.amax(logits, axis=1, keepdims=True))
    shares = ops.cast(ops.exp(_exact(logits) - highest), states.dtype)
    total = ops.sum(_exact(shares), axis=1, keepdims=True)

    def gradients(upstream: Tensor) -> tuple[Tensor, Tensor]:
        scale = ops.cast(upstream[:, None] / total, states.dtype)
        return ops.matmul(shares, table) * scale, ops.einsum("tv,tw->vw", shares, states * scale)

    return (highest + ops.log(total))[:, 0], gradients


def _exact(values: Tensor) -> Tensor:
    return ops.cast(values, "float32")


def _mean_of_real(losses: Tensor, labels: Tensor) -> Tensor:
    real = ops.cast(ops.not_equal(labels, PAD), losses.dtype)
    return ops.sum(losses * real) / ops.maximum(ops.sum(real), 1)  # A device's part of a batch may be all padding.
