"""Cross-entropy with label smoothing (section 5.4), and R-Drop's penalty (Liang et al. 2021)."""

from typing import Any

import keras
import numpy as np
from keras import ops

from model.data.batching import Batch
from model.layers.output import OutputLayer
from model.tensor import Tensor
from model.tokens import PAD
from model.transformer import Transformer


def batch_loss(
    model: Transformer, batch: Batch, smoothing: float = 0.0, training: bool = False, rdrop: float = 0.0
) -> Tensor:
    """Returns the loss per target token. A row may hold several pairs.

    rdrop: R-Drop's weight. If it is set, each row is run twice, with different dropout.
    """
    source, prefix, labels = (ops.repeat(ids, 2, axis=0) if rdrop else ids for ids in batch)
    states = model.decode_packed(source, prefix, training)
    loss = smoothed_cross_entropy(states, model.output_layer, labels, smoothing)
    if rdrop:
        passes = ops.unstack(ops.reshape(states, (-1, 2, ops.shape(states)[1], model.shape.width)), 2, axis=1)
        # The paper adds half the weight of this to the sum of both losses, and ours is their mean.
        loss += rdrop / 4 * disagreement(passes[0], passes[1], model.output_layer, batch.labels)
    return loss


def smoothed_cross_entropy(states: Tensor, output: OutputLayer, labels: Tensor, smoothing: float) -> Tensor:
    """Returns the mean loss of the labels that are not padding.

    A share `smoothing` of each label is spread over the whole vocabulary.

    states: the decoder's output [batch, target, width]; labels: int [batch, target]. Returns a scalar.
    """
    (states, table), labels = output.factors(states), ops.reshape(labels, (-1,))
    # The label's logit and the mean logit are linear in the table, so they need no pass over all the logits.
    wanted = ops.take(table, labels, axis=0)
    if smoothing:
        wanted = (1 - smoothing) * wanted + smoothing * ops.mean(table, axis=0)
    table = ops.cast(table, states.dtype)
    log_partition = _by_softmax(states, table, labels) if _has_softmax_kernel(states) else _log_partition(states, table)
    losses = log_partition - ops.sum(_exact(states) * wanted, axis=1)
    return _mean_of_real(losses, labels)


def disagreement(first: Tensor, second: Tensor, output: OutputLayer, labels: Tensor) -> Tensor:
    """Returns the mean of KL(p‖q) + KL(q‖p) between two passes' predictions, which is Σ (p - q)(log p - log q).

    first, second: the decoder's outputs [batch, target, width]; labels: int [batch, target]. Returns a scalar.
    """
    ours, theirs = (_exact(output.logits(ops.reshape(states, (-1, states.shape[-1])))) for states in (first, second))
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


def _has_softmax_kernel(states: Tensor) -> bool:
    return keras.backend.backend() == "tensorflow" and states.dtype == "bfloat16"


def _by_softmax(states: Tensor, table: Tensor, labels: Tensor) -> Tensor:
    """Does `_log_partition` with one op on the logits in place of seven, for a back end that would not fuse those.

    It reads the result off each label's logit and probability, so a token's loss shows as at most 87.
    """

    @ops.custom_gradient
    def log_partition(states: Tensor, table: Tensor) -> tuple[Tensor, Any]:
        logits = ops.einsum("tw,vw->tv", states, table)
        shares = ops.softmax(logits)
        logit, share = (_exact(ops.take_along_axis(rows, labels[:, None], axis=1))[:, 0] for rows in (logits, shares))

        def gradients(upstream: Tensor) -> tuple[Tensor, Tensor]:
            scale = ops.cast(upstream[:, None], states.dtype)
            return ops.matmul(shares, table) * scale, ops.einsum("tv,tw->vw", shares, states * scale)

        return logit - ops.log(ops.maximum(share, np.finfo("float32").tiny)), gradients

    return log_partition(states, table)


def _exact(values: Tensor) -> Tensor:
    return ops.cast(values, "float32")


def _mean_of_real(losses: Tensor, labels: Tensor) -> Tensor:
    real = ops.cast(ops.not_equal(labels, PAD), losses.dtype)
    return ops.sum(losses * real) / ops.maximum(ops.sum(real), 1)  # A device's part of a batch may be all padding.
