"""Loads and runs a SavedModel as TF Serving does: through a Session, with its warm-up requests first."""

import importlib.util
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.framework.c_api_util import tf_buffer
from tensorflow_serving.apis import prediction_log_pb2

from model.errors import InputError
from serving.client import MissingSignatureError
from serving.engines.pools import BACKGROUND, FOREGROUND, with_two_pools
from serving.engines.restorer import Restorer, Unused
from serving.files import Place, read_locally
from serving.stage_names import STAGES
from serving.version import Manifest, VersionFolder


class GraphSession:
    """Some of the signatures of a SavedModel on this machine, in a session of their own.

    for_a_server: it can also run in the background, on threads that give way to all others.
    """

    def __init__(self, folder: VersionFolder, manifest: Manifest | None, for_a_server: bool, unused: Unused) -> None:
        _register_text_ops(only_sentencepiece=manifest is not None)
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=_config(for_a_server))
        self._for_a_server = for_a_server
        with self._session.graph.as_default():
            self.restorer = Restorer(self._session, folder, manifest, unused)

    def run(
        self, signature: str, inputs: Mapping[str, Any], timeout_ms: int = 0, in_background: bool = False
    ) -> dict[str, np.ndarray]:
        definition, named = self.restorer.signatures[signature], self._session.graph.get_tensor_by_name
        feeds, fetches = (
            {name: named(tensor.name) for name, tensor in side.items()}
            for side in (definition.inputs, definition.outputs)
        )
        values = {tensor.ref(): np.asarray(inputs[name], tensor.dtype.as_numpy_dtype) for name, tensor in feeds.items()}
        pool = BACKGROUND if in_background and self._for_a_server else FOREGROUND
        options = tf.compat.v1.RunOptions(timeout_in_ms=timeout_ms, inter_op_thread_pool=pool)
        with tf_buffer(options.SerializeToString()) as given:
            # The public `run` would take as long to look at a stage's hundred tensors as the stage takes to run.
            arrays = self._session._do_run(None, [], list(fetches.values()), values, given, None)
        return dict(zip(fetches, arrays, strict=True))


class LoadedModel:
    """A SavedModel that is loaded and safe to call from several threads.

    Without warm-up, each signature is prepared when it is first run.

    for_a_server: as a `GraphSession` has it.
    only: the one signature that it loads, if the others are not needed.
    """

    def __init__(self, path: Place, warm_up: bool = True, for_a_server: bool = False, only: str = "") -> None:
        self._for_a_server, self._only = for_a_server, only
        self.manifest: Manifest | None = None  # A SavedModel of another origin has none.
        try:
            with read_locally(path) as local:
                if (folder := VersionFolder(local)).manifest_path.exists():
                    self.manifest = folder.manifest()
                    if self.manifest.files:
                        folder.check()
                self._session = GraphSession(folder, self.manifest, for_a_server, self._unused)
                self._restorer = self._session.restorer
                self._definitions = self._restorer.signatures
                # The stages' tensors have no row for each text, so they are for an engine and not for a client.
                self.signatures = {name: given for name, given in self._definitions.items() if name not in STAGES}
                self._prepare(folder)
                if warm_up:
                    self._warm_up(folder.warm_up_requests)
        except InputError:
            raise
        except Exception as error:  # A damaged folder can raise almost anything, and must not stop a server.
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"{path} does not load as a SavedModel ({cause}). Copy it again, whole.") from error

    def run(
        self, signature: str, inputs: Mapping[str, Any], timeout_ms: int = 0, in_background: bool = False
    ) -> dict[str, np.ndarray]:
        return self._session.run(signature, inputs, timeout_ms, in_background)

    def predict(self, signature: str, inputs: Mapping[str, list]) -> dict[str, list]:
        """Does the same as `run`, but with plain lists, and with text as `str`."""
        if signature not in self.signatures:
            raise MissingSignatureError(signature)
        return {name: plain(array) for name, array in self.run(signature, inputs).items()}

    def with_origin(self, signature: str) -> str:
        """Returns the signature that does this one's work and also tells what the memory answered, if there is one."""
        return "with_origin" if signature == "serving_default" and "with_origin" in self.signatures else signature

    def hide(self, entries: np.ndarray) -> None:
        """Makes this loaded copy answer as if its memory lacked these entries. entries: bool [entries]."""
        self._restorer.hide(entries)

    def take_memory_of(self, version: VersionFolder) -> None:
        """Becomes a version that has the same graph and weights, without preparing its signatures again."""
        self._restorer.take_memory_of(version)
        self.manifest = version.manifest()

    def _unused(self, signatures: Collection[str]) -> Collection[str]:
        """Names those of the signatures that this session never runs."""
        return [name for name in signatures if name != self._only] if self._only else ()

    def _prepare(self, folder: VersionFolder) -> None:
        """Lets another engine load its own files, while the folder is surely on this machine."""

    def _warm_up(self, requests: Place, left_out: Collection[str] = ()) -> None:
        def run(record: bytes) -> None:
            request = prediction_log_pb2.PredictionLog.FromString(record).predict_log.request
            inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
            if (signature := request.model_spec.signature_name) not in left_out:
                self.run(self.with_origin(signature) if self._for_a_server else signature, inputs)

        with ThreadPoolExecutor(2) as threads:  # Preparing a signature takes seconds, on one core.
            list(threads.map(run, tf.compat.v1.io.tf_record_iterator(str(requests)) if requests.exists() else ()))


def _register_text_ops(only_sentencepiece: bool) -> None:
    """Our graphs need no other op of tensorflow-text, whose package would bring in Keras and 400 MB."""
    package = importlib.util.find_spec("tensorflow_text")
    if only_sentencepiece and package and package.origin:
        tf.load_op_library(str(next(Path(package.origin).parent.glob("python/ops/_sentencepiece_tokenizer.*"))))
    else:
        importlib.import_module("tensorflow_text")


def _config(for_a_server: bool) -> "tf.compat.v1.ConfigProto":
    """Leaves out Grappler's pass over each signature, which takes half of a model's loading and saves no time later.

    The search is a function of its own, and TensorFlow still optimizes that.
    """
    config = with_two_pools() if for_a_server else context.context().config
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.do_function_inlining = True  # Or the whole signature is such a function.
    return config


def plain(array: np.ndarray) -> list:
    """Returns an output tensor as nested lists, with text as `str`."""
    if array.dtype == np.float32:
        return array.astype(str).astype(float).tolist()  # The shortest digits that give each float32 back.
    if array.dtype == object:
        return np.vectorize(lambda text: text.decode(errors="replace"), otypes=[object])(array).tolist()
    return array.tolist()
