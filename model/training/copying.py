"""Starting weights from which a new model soon learns to copy from a fuzzy match."""

import numpy as np

from model.architecture import Architecture
from model.weights import Weights

GAIN = 3.0


def copying_weights(shape: Architecture, seed: int) -> Weights:
    """Returns two maps of the last cross-attention whose product is a multiple of the identity.

    With tied embeddings, whatever piece it attends to then becomes more probable (after Trockman and Kolter 2023).
    """
    rotation = np.linalg.qr(np.random.default_rng(seed).normal(size=(shape.width, shape.width))).Q
    kernel, name = (GAIN**0.5 * rotation).astype("float32"), f"decoder_{shape.decoder_layers - 1}_cross"
    return {f"{name}_value/kernel": kernel, f"{name}_output/kernel": kernel.T}
