"""The Transformer of "Attention Is All You Need", with its training and search, on any Keras 3 back end."""

import os

from model.cuda_libraries import load_cuda_libraries_with_tensorflow

# TensorFlow reads this at import and turns oneDNN on by itself only on some processors. Training is far slower without.
ONEDNN_BY_DEFAULT = "True"  # TensorFlow reads this as 1, and child processes can tell it from a user's own 1.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", ONEDNN_BY_DEFAULT)
# Otherwise TensorFlow takes all of a GPU's memory at once, and leaves none for a training on JAX.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
load_cuda_libraries_with_tensorflow()
