"""The `attention` signature: what the model looked at while it translated."""

import tensorflow as tf

from model.tokens import FIRST_RESERVED, PAD, START
from serving.graph import Translated, TranslationGraph, ended, is_span
from serving.network import mask_of
from serving.settings import MAX_ATTENTION_TOKENS


def attention(graph: TranslationGraph, found: Translated) -> dict[str, tf.Tensor]:
    """A row's sentences lie end to end, and attend only to themselves. Those that do not fit are left out and counted.

    The weights are [batch, layers, heads, queries, keys]. A target token's row is the step that produced it.
    """
    batch, labels = tf.shape(found.scores)[0], ended(found.best)
    lengths = tf.stack([tf.reduce_sum(tf.cast(side != PAD, tf.int32), 1) for side in (found.source, labels)], 1)
    before_row = tf.gather(tf.cumsum(lengths, exclusive=True), tf.searchsorted(found.rows, found.rows))
    fits = tf.reduce_all(tf.cumsum(lengths) - before_row <= MAX_ATTENTION_TOKENS, axis=1)

    def by_row(values: tf.Tensor, rows: tf.Tensor) -> tf.RaggedTensor:
        return tf.RaggedTensor.from_value_rowids(values, rows, batch, validate=False)

    def laid_out(tokens: tf.Tensor, side: str) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Returns ids, positions, and sentence numbers from 1, each [batch, length] and padded with 0."""
        sentence, position = tf.unstack(tf.cast(tf.where((tokens != PAD) & fits[:, None]), tf.int32), 2, axis=1)
        ids, rows = tf.gather_nd(tokens, tf.stack([sentence, position], 1)), tf.gather(found.rows, sentence)
        span = tf.where(is_span(ids), tf.gather(found.first_span, sentence) + ids - FIRST_RESERVED, 0)
        texts = tf.where(is_span(ids), tf.gather(tf.concat([found.spans, [""]], 0), span), tf.gather(graph.pieces, ids))
        outputs[f"{side}_tokens"] = by_row(texts, rows).to_tensor("")
        outputs[f"{side}_length"] = by_row(texts, rows).row_lengths()
        # One more column, so that no tensor is empty.
        padded = tf.pad(by_row(tf.stack([ids, position, sentence + 1], 1), rows).to_tensor(0), [(0, 0), (0, 1), (0, 0)])
        return tf.unstack(padded, 3, axis=2)

    outputs = {
        "translation": found.translations[:, 0],
        "spans": by_row(found.spans, found.span_rows).to_tensor(""),
        "sentences_left_out": tf.math.unsorted_segment_sum(tf.cast(~fits, tf.int32), found.rows, batch),
    }
    source, source_positions, in_source = laid_out(found.source, "source")
    labels, positions, in_target = laid_out(labels, "target")

    def sees(queries: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        return ((queries[:, :, None] == keys[:, None]) & (keys[:, None] > 0))[:, None]

    visible = {
        "encoder": sees(in_source, in_source),
        "decoder": sees(in_target, in_target) & (positions[:, None, :, None] >= positions[:, None, None]),
        "cross": sees(in_target, in_source),
    }
    attended, encoder = graph.network.encode(source, source_positions, mask_of(visible["encoder"]))
    prefix = tf.where(positions > 0, tf.roll(labels, 1, 1), START)
    _, _, layers = graph.network.decode(
        prefix, positions, mask_of(visible["decoder"]), attended, mask_of(visible["cross"])
    )
    for name, weights in zip(visible, (encoder, *zip(*layers, strict=True)), strict=True):
        outputs[f"{name}_attention"] = tf.where(visible[name][:, None], tf.stack(weights, 1), 0.0)[..., :-1, :-1]
    return outputs
