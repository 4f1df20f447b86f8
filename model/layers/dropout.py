"""Dropout (section 5.4) whose random bits are a hash of each element's index."""

import math

import keras
import numpy as np
from keras import ops

from model.tensor import Tensor


def _scrambled(values: Tensor) -> Tensor:
    """MurmurHash3's finaliser, less its last shift, which leaves the high bits as they are. values: uint32."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        values = ops.bitwise_xor(values, ops.right_shift(values, np.uint32(shift))) * np.uint32(factor)
    return values


class Dropout(keras.layers.Dropout):
    """A general generator costs ten times the arithmetic. This mask is so cheap that XLA never has to store it."""

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training or not self.rate:
            return inputs
        seed = ops.cast(self.seed_generator.next(), "uint32")
        shape = ops.shape(inputs)
        indices = ops.reshape(ops.cast(ops.arange(math.prod(shape), dtype="int32"), "uint32"), shape)
        bits = _scrambled(indices + _scrambled(seed[0] + _scrambled(seed[1])))
        return inputs * (ops.cast(bits >= np.uint32(self.rate * 2**32), inputs.dtype) * (1 / (1 - self.rate)))
