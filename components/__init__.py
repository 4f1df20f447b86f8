"""The steps of the pipeline: each a thin TFX component over plain functions."""

import importlib


def __getattr__(name: str) -> type:
    """The artifact classes, where Kubeflow looks for them. On demand, since they import TensorFlow."""
    if not name[0].isupper():
        raise AttributeError(name)
    return getattr(importlib.import_module("components.artifacts"), name)
