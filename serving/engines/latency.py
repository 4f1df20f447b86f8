"""TensorFlow's settings for a process that only translates."""

import importlib
import os
import sys

import model

# TensorFlow imports these if it finds them. They take more time than it does itself, and 300 MB.
_NOT_FOR_TRANSLATING = ("keras", "jax", "pandas", "scipy", "h5py")


def prefer_low_latency() -> None:
    """Imports TensorFlow as translating needs it. Call it before anything else has imported TensorFlow.

    It turns oneDNN off. oneDNN speeds up training, but its cost per op halves a search's speed.
    """
    if os.environ.get("TF_ENABLE_ONEDNN_OPTS") == model.ONEDNN_BY_DEFAULT:
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
    # The graph spreads its own work over the cores. Splitting each op as well only makes threads wait for each other.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")

    hidden = [name for name in _NOT_FOR_TRANSLATING if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None makes an import fail.
    try:
        importlib.import_module("tensorflow")
    finally:
        for name in hidden:
            del sys.modules[name]
