"""Cross-entropy with label smoothing (section 5.4), and R-Drop's penalty (Liang et al. 2021)."""

from typing import Any

import keras
import numpy as np
from keras import ops

from model.data.batching import Batch
from model.layers.arithmetic import arithmetic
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
    states, labels = ops.reshape(states, (-1, output.kernel.shape[1])), ops.reshape(labels, (-1,))
    table, *biases = (ops.convert_to_tensor(weight) for weight in output if weight is not None)

    def wanted(rows: Tensor) -> Tensor:
        """The label's logit and the mean logit are linear in the weights, so they need no pass over all the logits."""
        own = ops.take(rows, labels, axis=0)
        return (1 - smoothing) * own + smoothing * ops.mean(rows, axis=0) if smoothing else own

    wanted_logits = sum(map(wanted, biases), ops.sum(_exact(states) * wanted(table), axis=1))
    log_partition = _log_partition(labels, states, *(ops.cast(weight, states.dtype) for weight in (table, *biases)))
    return _mean_of_real(log_partition - wanted_logits, labels)


def disagreement(first: Tensor, second: Tensor, output: OutputLayer, labels: Tensor) -> Tensor:
    """Returns the mean of KL(p‖q) + KL(q‖p) between two passes' predictions, which is Σ (p - q)(log p - log q).

    first, second: the decoder's outputs [batch, target, width]; labels: int [batch, target]. Returns a scalar.
    """
    ours, theirs = (_exact(output.logits(ops.reshape(states, (-1, states.shape[-1])))) for states in (first, second))
    divergences = ops.sum((ops.softmax(ours) - ops.softmax(theirs)) * (ours - theirs), axis=1)
    return _mean_of_real(divergences, ops.reshape(labels, (-1,)))


def _log_partition(labels: Tensor, *factors: Tensor) -> Tensor:
    """log Σ exp(logits). Returns float32 [tokens].

    factors: the states [tokens, width], the table [vocabulary, width], and any bias [vocabulary].
    The gradient scales the small side of each product, so it makes no pass over the logits and none is kept in float32.
    """
    weighted_sum = arithmetic().weighted_sum

    @ops.custom_gradient
    def with_gradients(states: Tensor, table: Tensor, *biases: Tensor) -> tuple[Tensor, Any]:
        logits = sum(biases, ops.einsum("tw,vw->tv", states, table))
        has_kernel = keras.backend.backend() == "tensorflow" and logits.dtype != "float16"  # Its shares underflow.
        shares, total, result = _by_softmax(logits, labels) if has_kernel else _by_exponentials(logits)

        def gradients(upstream: Tensor) -> tuple[Tensor, ...]:
            scale = ops.cast(upstream[:, None] / total, states.dtype)
            of_biases = (ops.einsum("tv,to->vo", shares, scale)[:, 0] for _ in biases)
            return weighted_sum(shares, table) * scale, ops.einsum("tv,tw->vw", shares, states * scale), *of_biases

        return result[:, 0], gradients

    return with_gradients(*factors)


def _by_exponentials(logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Returns shares [tokens, vocabulary] in proportion to the probabilities, their totals and the log partitions."""
    highest = _exact(ops.amax(logits, axis=1, keepdims=True))
    shares = ops.cast(ops.exp(_exact(logits) - highest), logits.dtype)
    total = ops.sum(_exact(shares), axis=1, keepdims=True)
    return shares, total, highest + ops.log(total)


def _by_softmax(logits: Tensor, labels: Tensor) -> tuple[Tensor, float, Tensor]:
    """Does the same with one op on the logits in place of seven, which TensorFlow would not fuse on a CPU.

    It reads the result off each label's logit and probability, so a token's loss shows as at most 87.
    """
    shares = ops.softmax(logits)
    logit, share = (_exact(ops.take_along_axis(rows, labels[:, None], axis=1)) for rows in (logits, shares))
    return shares, 1.0, logit - ops.log(ops.maximum(share, np.finfo("float32").tiny))


def _exact(values: Tensor) -> Tensor:
    return ops.cast(values, "float32")


def _mean_of_real(losses: Tensor, labels: Tensor) -> Tensor:
    real = ops.cast(ops.not_equal(labels, PAD), losses.dtype)
    return ops.sum(losses * real) / ops.maximum(ops.sum(real), 1)  # A device's part of a batch may be all padding.
