"""The configuration, the graph of components, its runner and the command line."""

import gc
import os

import model  # noqa: F401  Sets TensorFlow's environment before anything imports it.

os.environ["KERAS_BACKEND"] = "tensorflow"  # The export is a TensorFlow graph, whatever ~/.keras says.
os.environ["TF_USE_LEGACY_KERAS"] = "0"  # Or importing TFX sets it to 1.
gc.set_threshold(100_000)  # Importing TFX makes millions of objects, and the default would scan them again and again.
