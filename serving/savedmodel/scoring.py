"""The `score` signature: how probable the model finds a given translation."""

import tensorflow as tf

from model.search.constraints import ABSENT
from model.tokens import END, FIRST_RESERVED, PAD, RESERVED_PIECES, START
from serving.savedmodel.graph import TranslationGraph
from serving.savedmodel.network import mask_of
from serving.text import strings
from serving.text.masking import stand_in_marks
from serving.text.sentences import is_span

_SPANS_COMPARED = 1_024  # The most spans of a target that are compared. A target with more is too long to score anyway.


def score(graph: TranslationGraph, source: tf.Tensor, target: tf.Tensor) -> dict[str, tf.Tensor]:
    """Returns each target's log-probability and token count. A pair that is too long scores ABSENT.

    source, target: string [batch], each read as one sentence.
    """

    def of_pair(pair: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        (masked, spans), tokenizer = _masked_pair(pair, graph.protected), graph.tokenizer
        source = tf.concat([tokenizer.source.encode(masked[:1]).flat_values, [END]], 0)
        labels = tf.concat([tokenizer.target.encode(masked[1:]).flat_values, [END]], 0)
        if graph.stand_ins:
            source, labels = _with_stand_ins(graph, spans, source, labels)
        fits = tf.maximum(tf.size(source), tf.size(labels)) <= graph.longest + 1
        source = tokenizer.with_prefix(source[None])[0]
        return tf.cond(fits, lambda: _log_probability(graph, source, labels), lambda: ABSENT), tf.size(labels)

    pairs = strings.valid_utf8(tf.stack([source, target], 1))
    total, count = tf.map_fn(of_pair, pairs, fn_output_signature=(tf.float32, tf.int32), parallel_iterations=1)
    return {"log_probability": total, "token_count": count}


def mask_shared_spans(pair: tf.Tensor, protected: str) -> tf.Tensor:
    """Replaces each span that both sides have with a reserved piece, as in training. pair: string [2]."""
    return _masked_pair(pair, protected)[0]


def _masked_pair(pair: tf.Tensor, protected: str) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the masked pair, and the spans that its reserved pieces stand for, string [spans]."""
    parts = strings.around(pair, protected)
    ours, theirs = (
        strings.indices_where((parts.rank % 2 == 1) & (parts.owner == side))[:most]
        for side, most in enumerate((len(RESERVED_PIECES), _SPANS_COMPARED))
    )

    def with_occurrence(indices: tf.Tensor) -> tf.Tensor:
        spans = tf.gather(parts.text, indices)
        earlier = tf.cast((spans[:, None] == spans) & (indices[:, None] > indices), tf.int32)
        return tf.strings.as_string(tf.reduce_sum(earlier, 1)) + " " + spans

    twins = tf.where(with_occurrence(ours)[:, None] == with_occurrence(theirs))
    indices = tf.concat([tf.gather(ours, twins[:, 0]), tf.gather(theirs, twins[:, 1])], 0)
    pieces = tf.tile(tf.constant(RESERVED_PIECES)[: tf.shape(twins)[0]], [2])
    masked = strings.join(tf.tensor_scatter_nd_update(parts.text, indices[:, None], pieces), parts.owner, 2)
    return masked, tf.gather(parts.text, tf.gather(ours, twins[:, 0]))


def _with_stand_ins(graph: TranslationGraph, spans: tf.Tensor, source: tf.Tensor, labels: tf.Tensor) -> list[tf.Tensor]:
    """source, labels: int32 [length]. A reserved piece that was in the text itself has no stand-in, and is left out."""
    assert graph.stand_ins is not None
    marks = tf.strings.unicode_decode(stand_in_marks(spans, tf.zeros_like(spans, tf.int32), 1), "UTF-8").flat_values
    marked = tf.concat([marks - ord(RESERVED_PIECES[0]) + FIRST_RESERVED, source[~is_span(source)]], 0)
    chosen = graph.stand_ins.chosen(marked[None])
    sides = (graph.stand_ins.applied(side[None], chosen)[0][0] for side in (source, labels))
    return [side[side != PAD] for side in sides]


def _log_probability(graph: TranslationGraph, source: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    """source, labels: int32 [length], ending in END."""
    network, positions, everything = graph.network, tf.range(tf.size(labels)), tf.zeros(())
    attended, _ = network.encode(source[None], tf.range(tf.size(source)), everything)
    prefix = tf.concat([[START], labels[:-1]], 0)[None]
    states, _, _ = network.decode(prefix, positions, mask_of(positions[:, None] >= positions), attended, everything)
    scores = tf.nn.log_softmax(network.logits(states, tf.shape(prefix))[0])
    return tf.reduce_sum(tf.gather(scores, labels, batch_dims=1))
