"""The `score` signature: how probable the model finds a given translation."""

import tensorflow as tf

from model.constraints import ABSENT
from model.tokens import END, RESERVED_PIECES, START
from serving.graph import TranslationGraph
from serving.network import mask_of
from serving.text import strings

_SPANS_COMPARED = 1_024  # Of a target. One with more is too long to score anyway.


def score(graph: TranslationGraph, source: tf.Tensor, target: tf.Tensor) -> dict[str, tf.Tensor]:
    """source, target: string [batch], each read as one sentence. A pair that is too long scores ABSENT."""

    def of_pair(pair: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        tokens = graph.tokenizer.tokenize(_masked(pair, graph.protected))
        source, labels = (tf.concat([tokens[side], [END]], 0) for side in (0, 1))
        fits = tf.maximum(tf.size(source), tf.size(labels)) <= graph.longest + 1
        return tf.cond(fits, lambda: _log_probability(graph, source, labels), lambda: ABSENT), tf.size(labels)

    pairs = strings.valid_utf8(tf.stack([source, target], 1))
    total, count = tf.map_fn(of_pair, pairs, fn_output_signature=(tf.float32, tf.int32), parallel_iterations=1)
    return {"log_probability": total, "token_count": count}


def _masked(pair: tf.Tensor, protected: str) -> tf.Tensor:
    """pair: string [2]. As in training, each span that both sides have becomes a reserved piece."""
    parts = strings.around(pair, protected)
    ours, theirs = (
        strings.places((parts.rank % 2 == 1) & (parts.owner == side))[:most]
        for side, most in enumerate((len(RESERVED_PIECES), _SPANS_COMPARED))
    )

    def with_occurrence(places: tf.Tensor) -> tf.Tensor:
        spans = tf.gather(parts.text, places)
        earlier = tf.cast((spans[:, None] == spans) & (places[:, None] > places), tf.int32)
        return tf.strings.as_string(tf.reduce_sum(earlier, 1)) + " " + spans

    twins = tf.where(with_occurrence(ours)[:, None] == with_occurrence(theirs))
    places = tf.concat([tf.gather(ours, twins[:, 0]), tf.gather(theirs, twins[:, 1])], 0)
    pieces = tf.tile(tf.constant(RESERVED_PIECES)[: tf.shape(twins)[0]], [2])
    return strings.join(tf.tensor_scatter_nd_update(parts.text, places[:, None], pieces), parts.owner, 2)


def _log_probability(graph: TranslationGraph, source: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    """source, labels: int32 [length], ending in END."""
    network, positions, everything = graph.network, tf.range(tf.size(labels)), tf.zeros(())
    attended, _ = network.encode(source[None], tf.range(tf.size(source)), everything)
    prefix = tf.concat([[START], labels[:-1]], 0)[None]
    states, _, _ = network.decode(prefix, positions, mask_of(positions[:, None] >= positions), attended, everything)
    scores = tf.nn.log_softmax(network.logits(states, tf.shape(prefix))[0])
    return tf.reduce_sum(tf.gather(scores, labels, batch_dims=1))
