"""Layer normalisation (Ba, Kiros and Hinton 2016)."""

import keras
from keras import ops

from model.layers.arithmetic import arithmetic
from model.tensor import Tensor


class LayerNorm(keras.layers.LayerNormalization):
    """Keras's layer over the last axis, computed with the arithmetic that the back end has chosen."""

    def call(self, inputs: Tensor) -> Tensor:
        """inputs: [..., width]. Returns the same shape."""
        return ops.cast(arithmetic().normalised(inputs, self.gamma, self.beta, self.epsilon), self.compute_dtype)
