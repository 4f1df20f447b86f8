"""Loads and runs a SavedModel as TF Serving does: through a Session, with its warm-up requests first."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401  Registers the SentencePiece ops.
from tensorflow_serving.apis import prediction_log_pb2

from model.errors import InputError
from serving.files import Place, read_locally
from serving.rest_json import plain
from serving.version import VersionFolder


class LoadedModel:
    """Safe to call from several threads. Without warm-up, each signature is prepared when it is first run."""

    def __init__(self, path: Place, warm_up: bool = True) -> None:
        self._session = tf.compat.v1.Session(graph=tf.Graph())
        try:
            with read_locally(path) as local, self._session.graph.as_default():
                meta_graph = tf.compat.v1.saved_model.loader.load(self._session, ["serve"], str(local))
                self.signatures = meta_graph.signature_def
                if warm_up:
                    self._warm_up(VersionFolder(local).warm_up_requests)
        except Exception as error:  # A damaged folder can raise almost anything, and must not stop a server.
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"{path} does not load as a SavedModel ({cause}). Copy it again, whole.") from error

    def run(self, signature: str, inputs: Mapping[str, Any], timeout_ms: int = 0) -> dict[str, np.ndarray]:
        definition = self.signatures[signature]
        fetches = {name: tensor.name for name, tensor in definition.outputs.items()}
        feeds = {
            tensor.name: np.asarray(inputs[name], tf.as_dtype(tensor.dtype).as_numpy_dtype)
            for name, tensor in definition.inputs.items()
        }
        return self._session.run(fetches, feeds, options=tf.compat.v1.RunOptions(timeout_in_ms=timeout_ms))

    def predict(self, signature: str, inputs: Mapping[str, list]) -> dict[str, list]:
        """`run` with plain lists, and with text as `str`."""
        return {name: plain(array) for name, array in self.run(signature, inputs).items()}

    def _warm_up(self, requests: Place) -> None:
        for record in tf.compat.v1.io.tf_record_iterator(str(requests)) if requests.exists() else ():
            request = prediction_log_pb2.PredictionLog.FromString(record).predict_log.request
            inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
            self.run(request.model_spec.signature_name, inputs)
