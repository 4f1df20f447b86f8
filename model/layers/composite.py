"""The base of the layers whose weights all belong to their sub-layers."""

from typing import Any

import keras


class Composite(keras.layers.Layer):
    """A layer that counts as built from the start.

    Keras would otherwise trace it to build its sub-layers, once for each level of nesting.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.built = True
