"""Dropout (section 5.4) whose random bits are a hash of each element's index."""

import math

import keras
import numpy as np
from keras import ops

from model.tensor import Tensor


def _scrambled(values: Tensor) -> Tensor:
    """Hashes uint32 values with MurmurHash3's finaliser.

    Its last shift is left out, since it does not change the high bits.
    """
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        values = ops.bitwise_xor(values, ops.right_shift(values, np.uint32(shift))) * np.uint32(factor)
    return values


class Dropout(keras.layers.Dropout):
    """Dropout with a hashed mask, which is so cheap that XLA never has to store it.

    A general random generator would cost ten times the arithmetic.
    """

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training or not self.rate:
            return inputs
        seed = ops.cast(self.seed_generator.next(), "uint32")
        shape = ops.shape(inputs)
        indices = ops.reshape(ops.cast(ops.arange(math.prod(shape), dtype="int32"), "uint32"), shape)
        bits = _scrambled(indices + _scrambled(seed[0] + _scrambled(seed[1])))
        return inputs * (ops.cast(bits >= np.uint32(self.rate * 2**32), inputs.dtype) * (1 / (1 - self.rate)))
