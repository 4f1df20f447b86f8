"""The Transformer of "Attention Is All You Need", with its training and search, on any Keras 3 back end."""

import os

# TensorFlow reads this at import and turns oneDNN on by itself only on some processors. Training is far slower without.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
