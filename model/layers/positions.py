"""Positional encodings (section 3.5)."""

import keras
import numpy as np
from keras import ops

from model.tensor import Tensor

LEARNED_POSITIONS = 1_025  # The longest training sentence, with its END.


def sinusoids(count: int, width: int) -> np.ndarray:
    """Returns the encodings of the first `count` positions, [count, width]."""
    return ops.convert_to_numpy(SinusoidalPositions()(np.zeros((count, width), "float32"), np.arange(count)))


class SinusoidalPositions(keras.layers.Layer):
    """The paper's fixed positional encodings."""

    def call(self, embeddings: Tensor, positions: Tensor) -> Tensor:
        """Adds a sine to each even dimension and a cosine to each odd one.

        embeddings: [batch, length, width]; positions: int [length], [1] for the same one throughout, or
        [batch, length] with each below the length.
        """
        width, by_row = embeddings.shape[-1], len(positions.shape) == 2
        distinct = ops.arange(ops.shape(positions)[1], dtype="int32") if by_row else positions
        frequencies = (10_000 ** (-np.arange(0, width, 2) / width)).astype("float32")
        angles = ops.cast(distinct, "float32")[:, None] * frequencies
        encoding = ops.reshape(ops.stack([ops.sin(angles), ops.cos(angles)], axis=-1), (-1, width))
        return embeddings + ops.cast(ops.take(encoding, positions, axis=0) if by_row else encoding, embeddings.dtype)


class LearnedPositions(keras.layers.Layer):
    """Positional encodings that are trained as a table."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        initializer = keras.initializers.RandomNormal(stddev=input_shape[-1] ** -0.5)
        self.table = self.add_weight((LEARNED_POSITIONS, input_shape[-1]), initializer, name="table", autocast=False)

    def call(self, embeddings: Tensor, positions: Tensor) -> Tensor:
        """Adds each position's row, with the shapes of `SinusoidalPositions`.

        Positions past the table share its last row.
        """
        encoding = ops.take(self.table, ops.minimum(positions, LEARNED_POSITIONS - 1), axis=0)
        return embeddings + ops.cast(encoding, embeddings.dtype)
