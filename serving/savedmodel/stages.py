"""The graph's stages as signatures of their own, so that another engine can do the search between them.

What `prepare` knows travels to the other stages as the tensors `state_00` and so on, which only they understand.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from serving.memory.exact import Senses
from serving.savedmodel import details
from serving.savedmodel.batches import Prepared, Provenance, Resolved, SearchOptions, Translated, nothing_found
from serving.savedmodel.checked_search import Searched
from serving.savedmodel.graph import TranslationGraph
from serving.savedmodel.limits import checked_attention_rows, checked_segments
from serving.savedmodel.term_search import has_terms, next_search
from serving.savedmodel.token_rows import pack_rows
from serving.segments import Segment
from serving.stage_names import ATTENTION, BEST, DETAILED, IN_MEMORY, PREPARE, RESTORE, REVISE, SEARCH, STATE

type Tensors = dict[str, tf.Tensor]


def stage_signatures(graph: TranslationGraph, attention_of: Callable) -> dict[str, Callable]:
    """attention_of: as `attention.traced` returns it."""
    example: list[tuple[Prepared, SearchOptions]] = []
    searched = {"tokens": (tf.string, 2), "scores": (tf.float32, 2), "read": (tf.string, 1)}
    best = {BEST + name: kind for name, kind in searched.items()}

    def to_search(prepared: Prepared, options: SearchOptions, found: Searched) -> Tensors:
        """The engine must find `n_best` translations of each sentence, and gives up to `pool`."""
        marked, beam_size, pool, width, matches = next_search(prepared, options)
        outputs = {"marked": pack_rows(marked), "beam_size": beam_size, "pool": pool, "width": width}
        outputs |= {"n_best": tf.gather(options.n_best, prepared.pending), "has_terms": has_terms(prepared)}
        outputs |= {"has_match": tf.zeros_like(pool, tf.bool), **dict(zip(best, found, strict=True))}
        if matches and graph.reads_matches:
            outputs |= {"match_targets": pack_rows(matches.tokens), "match_sources": pack_rows(matches.sources)}
        elif matches:  # Only the graph's search can give it a bonus.
            outputs["has_match"] = matches.similarities > 0
        return outputs | {
            name: tensor for name, tensor in _flattened((prepared, options)).items() if tensor is not None
        }

    def prepare(inputs: Tensors) -> Tensors:
        text = checked_segments(*(inputs[name] for name in Segment._fields))
        prepared = graph.to_search(text, Senses(inputs["context"], inputs["plural_form"]), inputs["terms"])
        example[:] = [(prepared, graph.search_options(prepared, inputs["beam_size"], inputs["n_best"]))]
        return to_search(*example[0], nothing_found(*example[0]))

    def unflattened(inputs: Tensors) -> tuple[Prepared, SearchOptions]:
        return tf.nest.pack_sequence_as(example[0], [*map(inputs.get, _flattened(example[0]))], expand_composites=True)

    def search(inputs: Tensors) -> Tensors:
        (*of_sentences, width, matches), chosen = next_search(*unflattened(inputs)), inputs["sentences"]
        of_sentences = [tf.gather(values, chosen) for values in of_sentences]
        return graph.search(*of_sentences, width, matches and matches.of(chosen))._asdict()

    def revise(inputs: Tensors) -> Tensors:
        prepared, options = unflattened(inputs)
        earlier, latest = (Searched(*(inputs[name] for name in names)) for names in (best, searched))
        prepared, found = graph.terms.revised(prepared, options, earlier, latest)
        return to_search(prepared, options, found)

    def restored(inputs: Tensors) -> tuple[tf.Tensor, Senses, Translated, Provenance]:
        prepared, options = unflattened(inputs)
        resolved = Resolved(**{name: inputs[name] for name in searched}, n_best=options.row_n_best)
        found = graph.restore(prepared, resolved)
        return prepared.text, prepared.senses, found, graph.provenance(prepared, resolved, found)

    def outputs(inputs: Tensors) -> Tensors:
        *_, found, whence = last(inputs)
        best = {"translations": found.translations, "scores": found.scores, "origin": whence.origin}
        return best | details.evidence(found, whence)

    def attention_maps(inputs: Tensors) -> Tensors:
        *_, found, whence = last(inputs)
        found = found._replace(scores=checked_attention_rows(found.scores[:, 0]))
        return attention_of(found, whence)

    segments = dict.fromkeys(Segment._fields, (tf.string, 1))
    first = _signature(prepare, **segments, beam_size=(tf.int32, 1), n_best=(tf.int32, 1))
    state = {
        name: (tensor.dtype, 1 if tensor.shape.rank is None else tensor.shape.rank)
        for name, tensor in first.structured_outputs.items()
        if name.startswith(STATE)
    }
    last = _signature(restored, **state, **searched)
    stages = {
        PREPARE: first,
        SEARCH: _signature(search, **state, sentences=(tf.int32, 1)),
        REVISE: _signature(revise, **state, **best, **searched),
        RESTORE: _signature(outputs, **state, **searched),
        DETAILED: _signature(lambda inputs: details.detailed(graph, *last(inputs)), **state, **searched),
        ATTENTION: _signature(attention_maps, **state, **searched),
    }
    if graph.memory and not graph.first_leg:  # A look-up should not wait for the English.
        stages[IN_MEMORY] = _signature(lambda inputs: details.in_memory(graph, unflattened(inputs)[0]), **state)
    return stages


def _flattened(state: tuple[Prepared, SearchOptions]) -> dict[str, tf.Tensor | None]:
    return {f"{STATE}{n:02d}": tensor for n, tensor in enumerate(tf.nest.flatten(state, expand_composites=True))}


def _signature(function: Callable[[Tensors], object], **inputs: tuple[tf.DType, int]) -> Any:
    """Returns the traced function. inputs: each one's type and rank."""
    specs = {name: tf.TensorSpec([None] * rank, dtype, name) for name, (dtype, rank) in inputs.items()}
    return tf.function(function, autograph=False).get_concrete_function(specs)
