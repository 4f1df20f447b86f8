"""TensorFlow's settings for a process that only translates."""

import os

import model


def prefer_low_latency() -> None:
    """Sets TensorFlow up for translating. Call it before TensorFlow is imported.

    It turns oneDNN off. oneDNN speeds up training, but its cost per op halves a search's speed.
    """
    if os.environ.get("TF_ENABLE_ONEDNN_OPTS") == model.ONEDNN_BY_DEFAULT:
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
    # The graph spreads its own work over the cores. Splitting each op as well only makes threads wait for each other.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
