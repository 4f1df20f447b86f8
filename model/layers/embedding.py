"""One matrix for the source embeddings, the target embeddings and the output projection (section 3.4)."""

from typing import Any

import keras
from keras import ops

from model.tensor import Tensor


class TiedEmbedding(keras.layers.Layer):
    """The token embeddings, scaled by √width. The output layer reuses their table."""

    def __init__(self, vocabulary_size: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.width = width

    def build(self, input_shape: tuple[int, ...]) -> None:
        # Scaled by √width, these have unit variance, like the positions that are added to them.
        initializer = keras.initializers.RandomNormal(stddev=self.width**-0.5)
        self.table = self.add_weight((self.vocabulary_size, self.width), initializer, name="table", autocast=False)

    def call(self, tokens: Tensor) -> Tensor:
        """tokens: int [...]. Returns [..., width]."""
        return ops.cast(ops.take(self.table, tokens, axis=0) * self.width**0.5, self.compute_dtype)
