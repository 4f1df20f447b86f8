"""The graph's stages as signatures of their own, so that another engine can do the search between them.

What `prepare` knows travels to the other stages as the tensors `state_00` and so on, which only they understand.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from serving.confidence import Calibration
from serving.memory.exact import Senses
from serving.savedmodel import attention, details
from serving.savedmodel.batched_search import SentenceMatches
from serving.savedmodel.graph import Prepared, Provenance, Resolved, Translated, TranslationGraph
from serving.savedmodel.limits import checked_attention_rows, checked_segments
from serving.savedmodel.token_rows import pack_rows
from serving.segments import Segment
from serving.stage_names import ATTENTION, DETAILED, PREPARE, RESTORE, SEARCH, STATE

type Tensors = dict[str, tf.Tensor]


def stage_signatures(graph: TranslationGraph, calibration: Calibration | None) -> dict[str, Callable]:
    example: list[Prepared] = []
    searched = {
        "tokens": (tf.string, 2),
        "scores": (tf.float32, 2),
        "read": (tf.string, 1),
        "row_n_best": (tf.int32, 1),
    }

    def prepare(inputs: Tensors) -> Tensors:
        text = checked_segments(*(inputs[name] for name in Segment._fields))
        example[:] = [prepared := graph.recall(graph.prepare(text, Senses(inputs["context"], inputs["plural_form"])))]
        options, matches = graph.search_options(prepared, inputs["beam_size"], inputs["n_best"]), prepared.matches
        outputs = {"marked": pack_rows(prepared.tokens), "has_match": tf.zeros_like(prepared.rows, tf.bool)}
        if matches and graph.reads_matches:
            outputs |= {"match_targets": pack_rows(matches.tokens), "match_sources": pack_rows(matches.sources)}
        elif matches:  # Only the graph's search can give it a bonus.
            outputs["has_match"] = matches.similarities > 0
        state = {name: tensor for name, tensor in _flattened(prepared).items() if tensor is not None}
        return outputs | options._asdict() | state

    def unflattened(inputs: Tensors) -> Prepared:
        return tf.nest.pack_sequence_as(example[0], [*map(inputs.get, _flattened(example[0]))], expand_composites=True)

    def search(inputs: Tensors) -> Tensors:
        prepared, chosen = unflattened(inputs), inputs["sentences"]
        matches = prepared.matches and SentenceMatches(*(tf.gather(field, chosen) for field in prepared.matches))
        options = (tf.gather(inputs[name], chosen) for name in ("beam_size", "n_best"))
        return graph.search(tf.gather(prepared.tokens, chosen), *options, inputs["width"], matches)._asdict()

    def restored(inputs: Tensors) -> tuple[tf.Tensor, Senses, Translated, Provenance]:
        prepared, resolved = unflattened(inputs), Resolved(*(inputs[name] for name in searched))
        found = graph.restore(prepared, resolved)
        return prepared.text, prepared.senses, found, graph.provenance(prepared, resolved, found)

    def outputs(inputs: Tensors) -> Tensors:
        *_, found, whence = last(inputs)
        return {"translations": found.translations, "scores": found.scores, "origin": whence.origin}

    def attention_maps(inputs: Tensors) -> Tensors:
        *_, found, whence = last(inputs)
        found = found._replace(scores=checked_attention_rows(found.scores[:, 0]))
        return attention.attention(graph, found, whence.matches if graph.reads_matches else None)

    segments = dict.fromkeys(Segment._fields, (tf.string, 1))
    first = _signature(prepare, **segments, beam_size=(tf.int32, 1), n_best=(tf.int32, 1))
    state = {
        name: (tensor.dtype, tensor.shape.rank or 1)
        for name, tensor in first.structured_outputs.items()
        if name.startswith(STATE)
    }
    per_sentence = dict.fromkeys(("sentences", "beam_size", "n_best"), (tf.int32, 1))
    last = _signature(restored, **state, **searched)
    return {
        PREPARE: first,
        SEARCH: _signature(search, **state, **per_sentence, width=(tf.int32, 0)),
        RESTORE: _signature(outputs, **state, **searched),
        DETAILED: _signature(lambda inputs: details.detailed(graph, calibration, *last(inputs)), **state, **searched),
        ATTENTION: _signature(attention_maps, **state, **searched),
    }


def _flattened(prepared: Prepared) -> dict[str, tf.Tensor | None]:
    return {f"{STATE}{n:02d}": tensor for n, tensor in enumerate(tf.nest.flatten(prepared, expand_composites=True))}


def _signature(function: Callable[[Tensors], object], **inputs: tuple[tf.DType, int]) -> Any:
    """Returns the traced function. inputs: each one's type and rank."""
    specs = {name: tf.TensorSpec([None] * rank, dtype, name) for name, (dtype, rank) in inputs.items()}
    return tf.function(function, autograph=False).get_concrete_function(specs)
