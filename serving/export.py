"""Writes a version folder."""

from pathlib import Path

import sentencepiece
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from model.transformer import Transformer
from model.weights import Weights, assign_weights, save_weights
from serving.files import Place, replacing
from serving.graph import TranslationGraph
from serving.version import Manifest, VersionFolder

_WARM_UP_TEXT = ["Warm up.", ""]
_WARM_UP_REQUESTS: dict[str, dict[str, list]] = {
    "serving_default": {"text": _WARM_UP_TEXT},
    "n_best": {"text": _WARM_UP_TEXT, "beam_size": [2, 1], "n_best": [2, 1]},
}


def export(weights: Weights, vocabulary: bytes, manifest: Manifest, path: Path) -> VersionFolder:
    model = Transformer(manifest.shape, sentencepiece.SentencePieceProcessor(model_proto=vocabulary).vocab_size())
    assign_weights(model, weights)
    graph = TranslationGraph(model, vocabulary, manifest)

    text = tf.TensorSpec([None], tf.string, "text")
    options = [tf.TensorSpec([None], tf.int32, name) for name in ("beam_size", "n_best")]
    translate = tf.function(graph.translate, input_signature=[text, *options], autograph=False)

    @tf.function(input_signature=[text], autograph=False)
    def serving_default(text: tf.Tensor) -> dict[str, tf.Tensor]:
        defaults = tf.zeros_like(text, tf.int32)
        return {"translation": translate(text, defaults, defaults)[0][:, 0]}

    @tf.function(input_signature=[text, *options], autograph=False)
    def n_best(text: tf.Tensor, beam_size: tf.Tensor, n_best: tf.Tensor) -> dict[str, tf.Tensor]:
        translations, scores = translate(text, beam_size, n_best)
        return {"translations": translations, "scores": scores}

    # The root tracks the raw variables and never the Keras model. That gives each weight two handles, and TF Serving
    # then loads the model and fails on the first request.
    root = tf.Module()
    root.weights = [variable.value for variable in model.weights]
    root.tokenizer = graph.tokenizer
    signatures = {"serving_default": serving_default, "n_best": n_best}
    tf.saved_model.save(root, str(path), signatures, tf.saved_model.SaveOptions(experimental_custom_gradients=False))

    folder = VersionFolder(path)
    folder.write_manifest(manifest)
    folder.vocabulary.write_bytes(vocabulary)
    with replacing(folder.weights) as file:
        save_weights(weights, file)
    _write_warm_up_requests(folder.warm_up_requests)
    return folder


def _write_warm_up_requests(path: Place) -> None:
    """One per signature, so that a version that cannot answer fails to load and never evicts a good one."""
    with tf.io.TFRecordWriter(str(path)) as writer:
        for signature, inputs in _WARM_UP_REQUESTS.items():
            log = prediction_log_pb2.PredictionLog()
            log.predict_log.request.model_spec.signature_name = signature
            for name, values in inputs.items():
                log.predict_log.request.inputs[name].CopyFrom(tf.make_tensor_proto(values))
            writer.write(log.SerializeToString())
