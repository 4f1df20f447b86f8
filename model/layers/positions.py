"""Sinusoidal positional encoding (section 3.5)."""

import keras
import numpy as np
from keras import ops

from model.tensor import Tensor


def sinusoids(count: int, width: int) -> np.ndarray:
    """The first positions' encodings [count, width]."""
    return ops.convert_to_numpy(SinusoidalPositions()(np.zeros((count, width), "float32"), np.arange(count)))


class SinusoidalPositions(keras.layers.Layer):
    def call(self, embeddings: Tensor, positions: Tensor) -> Tensor:
        """Adds a sine to each even dimension and a cosine to each odd one.

        embeddings: [batch, length, width]; positions: int [length], or [1] for the same one throughout.
        """
        width = embeddings.shape[-1]
        frequencies = (10_000 ** (-np.arange(0, width, 2) / width)).astype("float32")
        angles = ops.cast(positions, "float32")[:, None] * frequencies
        encoding = ops.reshape(ops.stack([ops.sin(angles), ops.cos(angles)], axis=-1), (-1, width))
        return embeddings + ops.cast(encoding, embeddings.dtype)
