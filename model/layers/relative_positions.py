"""T5's positions (Raffel et al. 2020): a bias on the attention scores, learned for each head and distance."""

import keras
import numpy as np
from keras import ops

from model.architecture import Architecture
from model.layers.dot_product_attention import additive
from model.tensor import Tensor


def buckets_by_offset(shape: Architecture, side: str) -> np.ndarray:
    """Returns the bucket of each key position minus query position, from -distance on: int32 [2 * distance + 1].

    Near offsets have a bucket each, and further ones share buckets that grow logarithmically. The encoder spends half
    of its buckets on keys that lie ahead, which the decoder never sees.
    """
    offsets = np.arange(-shape.relative_distance, shape.relative_distance + 1)
    count = shape.relative_buckets // 2 if side == "encoder" else shape.relative_buckets
    distances, near = np.abs(offsets), count // 2
    # In float32, as in the models' own training. Some distances lie exactly on a border between buckets.
    share = np.log(np.maximum(distances, near).astype("float32") / near) / np.float32(np.log(offsets[-1] / near))
    buckets = np.where(distances < near, distances, np.minimum(near + (share * (count - near)).astype(int), count - 1))
    return np.where(offsets > 0, buckets + count if side == "encoder" else 0, buckets).astype("int32")


class RelativePositions(keras.layers.Layer):
    """The bias table that all the layers of the encoder, or of the decoder, share."""

    def __init__(self, shape: Architecture, side: str) -> None:
        super().__init__(name=f"{side}_positions")
        self._buckets, self._distance = buckets_by_offset(shape, side), shape.relative_distance
        with keras.name_scope(self.name):
            self.table = self.add_weight((shape.relative_buckets, shape.heads), "zeros", name="table", autocast=False)
        self.built = True

    def added_to(self, visible: Tensor | None, queries: Tensor, keys: Tensor) -> Tensor:
        """Returns a float32 mask [batch or 1, heads, queries, keys] that holds both the bias and the boolean mask.

        queries, keys: their counts. The queries are the last of the keys. Only distances matter, so this holds for
        packed rows too.
        """
        offsets = ops.arange(keys, dtype="int32") - ops.arange(keys - queries, keys, dtype="int32")[:, None]
        buckets = ops.take(self._buckets, ops.clip(offsets, -self._distance, self._distance) + self._distance, axis=0)
        bias = ops.transpose(ops.take(self.table, buckets, axis=0), (2, 0, 1))[None]
        return bias if visible is None else bias + additive(visible)
