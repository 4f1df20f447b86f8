"""Cross-entropy with label smoothing (section 5.4)."""

from keras import ops

from model.layers.embedding import TiedEmbedding
from model.tensor import Tensor
from model.tokens import PAD


def smoothed_cross_entropy(states: Tensor, embedding: TiedEmbedding, labels: Tensor, smoothing: float) -> Tensor:
    """The mean loss of the labels that are not padding, with `smoothing` of each spread over the whole vocabulary.

    states: the decoder's output [batch, target, width]; labels: int [batch, target]. Returns a scalar.
    """
    states = ops.reshape(states, (-1, embedding.width))
    labels = ops.reshape(labels, (-1,))
    losses = ops.sparse_categorical_crossentropy(labels, embedding.logits(states), from_logits=True)
    # Smoothing adds the label's logit less the mean logit. Both are linear in the table, so they need no second pass
    # over all the logits, which on a CPU would take as long as the rest of the step.
    from_mean = ops.take(embedding.table, labels, axis=0) - ops.mean(embedding.table, axis=0)
    losses += smoothing * ops.sum(states * from_mean, axis=1)
    real = ops.cast(ops.not_equal(labels, PAD), losses.dtype)
    return ops.sum(losses * real) / ops.sum(real)
