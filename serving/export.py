"""Writes a version folder."""

from collections.abc import Callable
from pathlib import Path

import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from model.weights import Weights, save_weights
from serving import attention, scoring
from serving.files import Place, replacing
from serving.graph import Translated, TranslationGraph
from serving.shortlist import Shortlist
from serving.version import Manifest, VersionFolder

_WARM_UP_TEXT = ["Warm up.", ""]
_WARM_UP_REQUESTS: dict[str, dict[str, list]] = {
    "serving_default": {"text": _WARM_UP_TEXT},
    "n_best": {"text": _WARM_UP_TEXT, "beam_size": [2, 1], "n_best": [2, 1]},
    "score": {"source": _WARM_UP_TEXT, "target": _WARM_UP_TEXT},
    "attention": {"text": _WARM_UP_TEXT},
}

type Outputs = dict[str, tf.Tensor]


def export(
    weights: Weights, vocabulary: bytes, manifest: Manifest, path: Path, shortlist: Shortlist | None = None
) -> VersionFolder:
    graph = TranslationGraph(weights, vocabulary, manifest, shortlist)
    # The root tracks raw variables and never a Keras model. That gives each weight two handles, and TF Serving then
    # loads the model and fails on the first request.
    root = tf.Module()
    root.weights = graph.variables
    root.tokenizer = graph.tokenizer
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(root, str(path), _signatures(graph), options)

    folder = VersionFolder(path)
    folder.write_manifest(manifest)
    folder.vocabulary.write_bytes(vocabulary)
    with replacing(folder.weights) as file:
        save_weights(weights, file)
    if shortlist:
        shortlist.write(folder.shortlist)
    _write_warm_up_requests(folder.warm_up_requests)
    return folder


def _signatures(graph: TranslationGraph) -> dict[str, Callable]:
    def traced(function: Callable, signature: str) -> Callable:
        inputs = _WARM_UP_REQUESTS[signature].items()
        specs = [tf.TensorSpec([None], tf.constant(values).dtype, name) for name, values in inputs]
        return tf.function(function, input_signature=specs, autograph=False)

    translate = traced(graph.translate, "n_best")

    def with_defaults(text: tf.Tensor) -> Translated:
        return translate(text, tf.zeros_like(text, tf.int32), tf.zeros_like(text, tf.int32))

    def n_best(text: tf.Tensor, beam_size: tf.Tensor, n_best: tf.Tensor) -> Outputs:
        found = translate(text, beam_size, n_best)
        return {"translations": found.translations, "scores": found.scores}

    functions: dict[str, Callable] = {
        "serving_default": lambda text: {"translation": with_defaults(text).translations[:, 0]},
        "n_best": n_best,
        "score": lambda source, target: scoring.score(graph, source, target),
        "attention": lambda text: attention.attention(graph, with_defaults(text)),
    }
    return {name: traced(function, name) for name, function in functions.items()}


def _write_warm_up_requests(path: Place) -> None:
    """One per signature, so that a version that cannot answer fails to load and never evicts a good one."""
    with tf.io.TFRecordWriter(str(path)) as writer:
        for signature, inputs in _WARM_UP_REQUESTS.items():
            log = prediction_log_pb2.PredictionLog()
            log.predict_log.request.model_spec.signature_name = signature
            for name, values in inputs.items():
                log.predict_log.request.inputs[name].CopyFrom(tf.make_tensor_proto(values))
            writer.write(log.SerializeToString())
