"""The steps of the pipeline, and what they build on: the workspace, the corpus readers and the metrics."""

import importlib


def __getattr__(name: str) -> type:
    """Exposes the artifact classes where Kubeflow looks for them. They load on demand, since they import TensorFlow."""
    if not name[0].isupper():
        raise AttributeError(name)
    return getattr(importlib.import_module("components.artifacts"), name)
