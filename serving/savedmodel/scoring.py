"""The `score` signature: how probable the model finds a given translation."""

import tensorflow as tf

from model.search.bounds import ABSENT
from model.tokens import END, FIRST_RESERVED, PAD, RESERVED_PIECES, is_span
from serving.savedmodel.graph import TranslationGraph
from serving.text import masking, restoring, strings
from serving.text.labels import plain
from serving.text.marks import BOUNDARY, SYMBOL
from serving.text.number_formats import SEPARATOR

_SPANS_COMPARED = 1_024  # The most spans of a target that are compared. A target with more is too long to score anyway.


def score(graph: TranslationGraph, source: tf.Tensor, target: tf.Tensor) -> dict[str, tf.Tensor]:
    """Returns each target's log-probability and token count. A pair that is too long scores ABSENT.

    source, target: string [batch], each read as one sentence. After a first leg, the source is that leg's English.
    """

    def of_pair(pair: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        (masked, marks), tokenizer = _masked_pair(pair, graph), graph.tokenizer
        read = masked[:1]
        if graph.first_leg:
            in_text = tf.strings.reduce_join(tf.gather(RESERVED_PIECES, marks - FIRST_RESERVED))
            read = graph.first_leg.of_texts(read, in_text[None])
        source = tf.concat([tokenizer.source.encode(read).flat_values, [END]], 0)
        labels = tf.concat([tokenizer.target.encode(masked[1:]).flat_values, [END]], 0)
        if graph.stand_ins:
            source, labels = _with_stand_ins(graph, marks, source, labels)
        fits = tf.maximum(tf.size(source), tf.size(labels)) <= graph.longest + 1
        source = tokenizer.with_prefix(source[None])
        total = tf.cond(fits, lambda: tf.reduce_sum(graph.network.forced(source, labels)), lambda: ABSENT)
        return total, tf.size(labels)

    pairs = strings.valid_utf8(tf.stack([source, target], 1))
    total, count = tf.map_fn(of_pair, pairs, fn_output_signature=(tf.float32, tf.int32), parallel_iterations=1)
    return {"log_probability": total, "token_count": count}


def _masked_pair(pair: tf.Tensor, graph: TranslationGraph) -> tuple[tf.Tensor, tf.Tensor]:
    """Replaces each span that both sides have with a reserved piece, as in training. pair: string [2].

    Also returns the mark of each of those spans as a token, int32 [spans].
    """
    masked, _ = masking.mask(pair, graph.rules, graph.reader.encode)
    ours, theirs = (
        strings.indices_where(masked.rows == side)[:most]
        for side, most in enumerate((len(RESERVED_PIECES), _SPANS_COMPARED))
    )

    def with_occurrence(indices: tf.Tensor) -> tf.Tensor:
        spans = tf.strings.regex_replace(tf.gather(masked.spans, indices), rf"(\d){SEPARATOR}(\d)", r"\1.\2")
        earlier = tf.cast((spans[:, None] == spans) & (indices[:, None] > indices), tf.int32)
        return tf.strings.as_string(tf.reduce_sum(earlier, 1)) + " " + spans

    twins = tf.where(with_occurrence(ours)[:, None] == with_occurrence(theirs))
    indices = tf.concat([tf.gather(ours, twins[:, 0]), tf.gather(theirs, twins[:, 1])], 0)
    pieces = tf.tile(tf.constant(RESERVED_PIECES)[: tf.shape(twins)[0]], [2])
    spans = tf.tensor_scatter_nd_update(masked.spans, indices[:, None], pieces)
    tokens = graph.reader.encode(tf.strings.regex_replace(masked.text[:1], BOUNDARY, SYMBOL)).flat_values
    return restoring.filled(plain(masked.text, True), spans), tf.gather(tokens[is_span(tokens)], twins[:, 0])


def _with_stand_ins(graph: TranslationGraph, marks: tf.Tensor, source: tf.Tensor, labels: tf.Tensor) -> list[tf.Tensor]:
    """source, labels: int32 [length]. A reserved piece that was in the text itself has no stand-in, and is left out."""
    assert graph.stand_ins is not None
    marked = tf.concat([marks, source[~is_span(source)]], 0)
    chosen = graph.stand_ins.chosen(marked[None])
    sides = (graph.stand_ins.applied(side[None], chosen)[0][0] for side in (source, labels))
    return [side[side != PAD] for side in sides]
