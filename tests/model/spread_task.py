"""Makes three updates on a toy task, spread over devices. Arguments: BACKEND LOGICAL_DEVICES DEVICE_TOKENS OUT."""

import itertools
import os
import sys

if __name__ == "__main__":
    os.environ |= {"KERAS_BACKEND": sys.argv[1], "JAX_NUM_CPU_DEVICES": sys.argv[2]}
    if sys.argv[1] == "tensorflow":
        import tensorflow as tf

        cpus = [tf.config.LogicalDeviceConfiguration()] * int(sys.argv[2])
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], cpus)

import numpy as np
import pyarrow as pa

from model.architecture import Architecture
from model.data.batching import TokenPairs
from model.settings import Hardware
from model.training.backends import find_devices
from model.training.loop import Training
from model.training.recipes import Recipe
from model.transformer import Transformer
from model.weights import weights_of

SHAPE, VOCABULARY_SIZE = Architecture(1, 1, 8, 16, 2), 20
# The clip norm is low enough to take effect. The micro-batches have very different numbers of tokens.
RECIPE = Recipe(3, 64, 1e-2, 1, dropout=0.0, clip_norm=0.5)
PAIRS = {"source": [[4 + n] * (1 + n) for n in range(7)], "target": [[5, 6 + n] * n for n in range(7)]}


class SameBatch(itertools.repeat):
    """A stream that never changes, so that every way of spreading it is given the same rows."""

    position = (0, 0)


def outcome(devices):
    """Returns the weights, the losses, and Adam's first moments, which unlike the weights show the gradients' scale."""
    random, names = np.random.default_rng(0), sorted(weights_of(Transformer(SHAPE, VOCABULARY_SIZE)).items())
    start = {name: random.normal(0, 0.3, array.shape).astype("float32") for name, array in names}
    training, losses = Training(SHAPE, VOCABULARY_SIZE, RECIPE, start=start, devices=devices), []
    batch = TokenPairs.from_arrow(pa.table(PAIRS)).batch(np.arange(7))
    weights = training.run(SameBatch(batch), lambda progress: losses.append(progress.loss))
    moments = training.checkpoint().variables[len(start) + 1 :: 2]
    spread = [devices.count, training.accumulation]
    return {
        "spread": spread,
        "losses": losses,
        "moments": np.concatenate([moment.ravel() for moment in moments]),
        **weights,
    }


if __name__ == "__main__":
    np.savez(sys.argv[4], **outcome(find_devices(Hardware(sys.argv[1], "cpu", device_tokens=int(sys.argv[3])))))
