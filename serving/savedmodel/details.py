"""The `detailed`, `segments` and `in_memory` signatures: where a translation comes from, and what the memory has."""

import tensorflow as tf

from serving.memory.exact import Senses
from serving.memory.tables import NO_ENTRY, rows_of
from serving.savedmodel.batches import Prepared, Provenance, Translated
from serving.savedmodel.graph import TranslationGraph
from serving.savedmodel.token_rows import pack_rows
from serving.segments import DRAFT_CONFIDENCE
from serving.text import strings

ALMOST_EQUAL = 0.99  # The similarity of an entry that has a text's words, and is yet not that text.


def detailed(
    graph: TranslationGraph,
    text: tf.Tensor,
    senses: Senses,
    found: Translated,
    whence: Provenance,
) -> dict[str, tf.Tensor]:
    """Returns the outputs of the `detailed` signature, each [batch].

    Without a calibration, a sentence's confidence is the geometric mean of its pieces' probabilities.
    """
    evidence, fitted = tf.pad(whence.evidence, [(0, 0), (0, 1)], constant_values=1), graph.calibration.value()
    logits = tf.reduce_sum(evidence[:, : tf.size(fitted)] * fitted, 1)
    confidences = tf.where(tf.size(fitted) > 0, tf.sigmoid(logits), tf.exp(evidence[:, 0]))
    least = tf.math.unsorted_segment_min(confidences, found.rows, tf.size(text))
    least = tf.minimum(least, tf.where(whence.has_draft, DRAFT_CONFIDENCE, 1.0))
    return {
        "translation": found.translations[:, 0],
        "origin": whence.origin,
        "confidence": tf.where(found.failed, 0.0, least),
        **_closest_entries(graph, text, senses),
    }


def evidence(found: Translated, whence: Provenance) -> dict[str, tf.Tensor]:
    """Returns each sentence's evidence, float32 [sentences, 4], and its row."""
    return {"evidence": whence.evidence, "rows": found.rows}


def in_memory(graph: TranslationGraph, prepared: Prepared) -> dict[str, tf.Tensor]:
    """Returns each row's closest entry, and a `digest` of all that the memory gives to its translation, or else 0.

    Under the same weights and settings, a row with the same text and digest has the same translation.
    """
    text = prepared.text
    given = tf.where(prepared.is_recalled, "=" + prepared.copies, "")
    if prepared.matches:
        tokens, similarities, sources = prepared.matches
        matches = pack_rows(sources) + tf.strings.as_string(similarities) + pack_rows(tokens)
        matches = tf.where(similarities > 0, matches, "")
        given = tf.tensor_scatter_nd_update(given, prepared.part[:, None], matches)
    given = tf.where(given != "", "\n" + tf.strings.as_string(prepared.parts.rank) + " " + given, "")
    by_row = strings.join(given, prepared.parts.owner, tf.size(text))
    return {"digest": tf.where(by_row != "", strings.hashed(by_row), 0), **_closest_entries(graph, text)}


def _closest_entries(graph: TranslationGraph, text: tf.Tensor, senses: Senses | None = None) -> dict[str, tf.Tensor]:
    """Returns the entry that is closest to each whole row. Without fuzzy matches, only an exact one is found."""
    if not graph.memory:
        nothing = tf.fill(tf.shape(text), "")
        return {"match_source": nothing, "match_target": nothing, "match_score": tf.zeros_like(text, tf.float32)}
    text, tables = strings.valid_utf8(text), graph.memory.tables
    entries = graph.memory.answers(text, senses).entries
    scores = tf.cast(entries != NO_ENTRY, tf.float32)
    if graph.fuzzy:
        matches = graph.fuzzy.find(graph.fuzzy.masked(text))
        scores = tf.maximum(scores, tf.minimum(matches.similarities, ALMOST_EQUAL))
        entries = tf.where(entries != NO_ENTRY, entries, matches.entries)
    with tf.device("CPU"):
        source, target = rows_of(tables.sources, entries), rows_of(tables.targets, entries)
    scores = tf.where((entries != NO_ENTRY) & (source == tf.strings.strip(text)), 1.0, scores)
    return {"match_source": source, "match_target": target, "match_score": scores}
