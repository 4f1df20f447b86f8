"""Writes a version folder."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from model.bundle import ModelBundle
from serving.files import Place, written_locally
from serving.heap import give_back_memory, trim_heap
from serving.memory.entries import TranslationMemory, use_of
from serving.memory.exact import Senses
from serving.savedmodel import attention, details, scoring
from serving.savedmodel.batches import Provenance, Translated
from serving.savedmodel.graph import TranslationGraph
from serving.savedmodel.kept_graphs import KeptGraph
from serving.savedmodel.limits import checked_attention_rows, checked_segments
from serving.savedmodel.network import ServedNetwork
from serving.savedmodel.replacing import write_weights
from serving.savedmodel.shortlist import Shortlist
from serving.savedmodel.stages import stage_signatures
from serving.stage_names import EVIDENCE
from serving.text.lemmas import lemmas_of
from serving.variables import WEIGHT_KEYS
from serving.version import TEXT_RULES, Manifest, VersionFolder, has_plain_weights

_WARM_UP_TEXT = ["Warm up.", ""]
# Only the embedded server needs `with_origin`, and it warms that up in the place of `serving_default`.
_WARM_UP_REQUESTS: dict[str, dict[str, list]] = {
    "serving_default": {"text": _WARM_UP_TEXT},
    "n_best": {"text": _WARM_UP_TEXT, "beam_size": [2, 1], "n_best": [2, 1]},
    "score": {"source": _WARM_UP_TEXT, "target": _WARM_UP_TEXT},
    "attention": {"text": _WARM_UP_TEXT},
    "detailed": {"text": _WARM_UP_TEXT},
    "segments": {"text": _WARM_UP_TEXT, "context": ["", ""], "plural_form": ["", ""], "terms": ['{"up": "up"}', ""]},
    "in_memory": {"text": _WARM_UP_TEXT},
}

type Outputs = dict[str, tf.Tensor]


def export_model(
    model: ModelBundle,
    manifest: Manifest,
    path: Path,
    shortlist: Shortlist | None = None,
    memory: TranslationMemory | None = None,
    graphs: Place | None = None,
) -> VersionFolder:
    """Writes the SavedModel to `path`, and beside it all that is needed to read the model back.

    graphs: a folder in which a pretrained model's graph is kept for the next export.
    """
    shortlist = None if has_plain_weights(model) else shortlist
    folder = VersionFolder(path)
    if manifest.decoding.engine != "graph":  # First, so that its copy of the weights is gone before the graph has one.
        from serving.savedmodel.to_ctranslate2 import write_for_the_engine

        with written_locally(folder.ctranslate2) as local:
            write_for_the_engine(model, manifest.decoding, local, shortlist)
    kept = KeptGraph(graphs, model, manifest, memory) if graphs and model.tokenizer.stand_ins else None
    with written_locally(path) as local:
        saved = _save_without_weights(TranslationGraph(model, manifest, shortlist, memory), VersionFolder(local), kept)
        if model.origin.pretrained:
            give_back_memory()
        for network in saved.networks:
            network.refill()
        write_weights(saved.weights, VersionFolder(local))

    manifest = replace(manifest, memory_entries=len(memory or ()), memory_use=use_of(memory), text_rules=TEXT_RULES)
    folder.write_model(model, replace(manifest, files={}))
    if shortlist:
        shortlist.write(folder.shortlist)
    signatures = [name for name in _WARM_UP_REQUESTS if memory is not None or name != "in_memory"]
    _write_warm_up_requests(folder.warm_up_requests, signatures)
    return folder


class _Saved(NamedTuple):
    """What is still needed of a graph once it has been saved."""

    networks: list[ServedNetwork]
    weights: dict[str, tf.Variable]  # By their keys, in the order of their file.


def _save_without_weights(graph: TranslationGraph, folder: VersionFolder, kept: KeptGraph | None) -> _Saved:
    """Tracing and saving take as much memory as a large model's weights, so its variables are empty meanwhile."""
    if graph.stand_ins:  # The graph has its own form of the dictionaries by now.
        lemmas_of.cache_clear()
        give_back_memory()
    networks = [graph.network, *([graph.first_leg.network] if graph.first_leg else [])]
    for network in networks:
        network.empty()
    trim_heap()
    root, shards = _root_of(graph), _WeightsApart()
    if kept and kept.copy_to(folder.graph):
        options = tf.train.CheckpointOptions(experimental_sharding_callback=shards)
        tf.train.Checkpoint(root).write(str(folder.variables_index.with_suffix("")), options)
    else:
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False, experimental_sharding_callback=shards)
        tf.saved_model.save(root, str(folder.path), _signatures(graph), options)
        if kept:
            kept.keep(folder.graph)
    return _Saved(networks, shards.weights)


def _root_of(graph: TranslationGraph) -> tf.Module:
    """It tracks raw variables and never a Keras model.

    A Keras model would give each weight two handles, and TF Serving would then load it but fail on the first request.
    """
    root = tf.Module()
    # Versions for other languages share a pretrained model's weights, so the lemmas lie in the other file there.
    lemmas = graph.terms.finder.lemma_rows
    root.weights, root.lemmas = (graph.variables, lemmas) if graph.stand_ins else (graph.variables + lemmas, [])
    if graph.network.named:
        root.model = graph.network.named  # `VersionFolder.model` reads them back from here.
    root.tokenizer, root.target_tokenizer = graph.tokenizer.source.sentencepiece, graph.tokenizer.target.sentencepiece
    if graph.first_leg:
        root.first_leg, root.first_tokenizers = graph.first_leg.network.named, graph.first_leg.tracked
    root.spellings = graph.gaps.variables if graph.gaps else []
    root.memory = graph.look_ups.variables  # `replacing` knows these three by their names.
    root.glossary, root.calibration = graph.terms.finder.variables, graph.calibration
    return root


class _WeightsApart(tf.train.experimental.ShardingCallback):
    """Saves the weights in a file of their own, which versions that differ only in their memory can then share."""

    description = "The weights, and the rest"

    def __init__(self) -> None:
        self.weights: dict[str, tf.Variable] = {}

    def __call__(self, shardable_tensors: Sequence[tf.train.experimental.ShardableTensor]) -> list[dict]:
        weights, rest = dict[str, dict](), dict[str, dict]()
        for saved in shardable_tensors:
            if is_weight := saved.checkpoint_key.startswith(WEIGHT_KEYS):
                self.weights[saved.checkpoint_key] = saved.trackable
            shard = weights if is_weight else rest
            shard.setdefault(saved.checkpoint_key, {})[saved.slice_spec] = saved.tensor
        return [weights, rest]


def _traced(function: Callable, signature: str) -> Callable:
    """Traces it now. Saving would trace anew, and store a second time, each function that it shares with a stage."""
    inputs = _WARM_UP_REQUESTS.get(signature, _WARM_UP_REQUESTS["serving_default"]).items()
    specs = [tf.TensorSpec([None], tf.constant(values).dtype, name) for name, values in inputs]
    return tf.function(function, input_signature=specs, autograph=False).get_concrete_function()


def _traced_translation(graph: TranslationGraph) -> Callable:
    texts, numbers = tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)
    specs = [texts, numbers, numbers, Senses(texts, texts), texts]
    return tf.function(graph.with_provenance, input_signature=specs, autograph=False)


def _with_defaults(
    translate: Callable, text: tf.Tensor, senses: Senses | None = None, terms: tf.Tensor | None = None
) -> tuple[Translated, Provenance]:
    defaults = tf.zeros_like(text, tf.int32)
    return translate(
        text, defaults, defaults, senses or Senses.none_for(text), tf.zeros_like(text) if terms is None else terms
    )


def _signatures(graph: TranslationGraph) -> dict[str, Callable]:
    translate, attention_of = _traced_translation(graph), attention.traced(graph)  # Once for all signatures.
    with_defaults = partial(_with_defaults, translate)

    def n_best(text: tf.Tensor, beam_size: tf.Tensor, n_best: tf.Tensor) -> Outputs:
        found, _ = translate(text, beam_size, n_best, Senses.none_for(text), tf.zeros_like(text))
        return {"translations": found.translations, "scores": found.scores}

    def with_origin(text: tf.Tensor) -> Outputs:
        found, whence = with_defaults(text)
        return {"translation": found.translations[:, 0], "origin": whence.origin}

    def detailed(text: tf.Tensor, senses: Senses, terms: tf.Tensor | None = None) -> Outputs:
        return details.detailed(graph, text, senses, *with_defaults(text, senses, terms))

    def segments(text: tf.Tensor, context: tf.Tensor, plural_form: tf.Tensor, terms: tf.Tensor) -> Outputs:
        return detailed(checked_segments(text, context, plural_form, terms), Senses(context, plural_form), terms)

    def attention_maps(text: tf.Tensor) -> Outputs:
        found, whence = with_defaults(checked_attention_rows(text))
        return attention_of(found, whence)

    def evidence(text: tf.Tensor) -> Outputs:
        found, whence = with_defaults(text)
        return {"translation": found.translations[:, 0], **details.evidence(found, whence)}

    functions: dict[str, Callable] = {
        "serving_default": lambda text: {"translation": with_defaults(text)[0].translations[:, 0]},
        "n_best": n_best,
        "score": lambda source, target: scoring.score(graph, source, target),
        "attention": attention_maps,
        "detailed": lambda text: detailed(text, Senses.none_for(text)),
        "segments": segments,
        EVIDENCE: evidence,
    }
    if graph.memory:
        functions["in_memory"] = lambda text: details.in_memory(graph, graph.recall(graph.prepare(text)))
        functions["with_origin"] = with_origin
    signatures = {name: _traced(function, name) for name, function in functions.items()}
    return signatures | (stage_signatures(graph, attention_of) if graph.manifest.decoding.engine != "graph" else {})


def _write_warm_up_requests(path: Place, signatures: Iterable[str]) -> None:
    """Writes a request per signature, so that a version that cannot answer fails to load and evicts no good one."""
    with tf.io.TFRecordWriter(str(path)) as writer:
        for signature in signatures:
            log = prediction_log_pb2.PredictionLog()
            log.predict_log.request.model_spec.signature_name = signature
            for name, values in _WARM_UP_REQUESTS[signature].items():
                log.predict_log.request.inputs[name].CopyFrom(tf.make_tensor_proto(values))
            writer.write(log.SerializeToString())
