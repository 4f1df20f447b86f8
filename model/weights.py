"""A model's weights as plain arrays, under names that depend on neither the Keras version nor the back end."""

from __future__ import annotations

from typing import IO, TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import keras

type Weights = dict[str, np.ndarray]

EMBEDDINGS = "embedding/table"
OUTPUT_BIAS = "logits/bias"
OUTPUT_TABLE = "logits/table"  # Only where it is not the embedding table.
BY_PIECE = (EMBEDDINGS, OUTPUT_TABLE, OUTPUT_BIAS)  # The weights that have a row for each id.
WEIGHTS_FILE = "weights.npz"


def _named_variables(model: keras.Model) -> dict[str, keras.Variable]:
    """Returns the variables under names such as `decoder_0_cross_query/kernel`.

    Each layer that owns weights has a unique name.
    """
    return {"/".join(variable.path.split("/")[-2:]): variable for variable in model.weights}


def weights_of(model: keras.Model) -> Weights:
    return {name: np.array(variable.value, "float32") for name, variable in _named_variables(model).items()}


def weights_on_device(model: keras.Model) -> Weights:
    """Returns the weights as the back end's tensors, which are valid only until the next update."""
    return {name: variable.value for name, variable in _named_variables(model).items()}


def assign_weights(model: keras.Model, weights: Weights) -> None:
    variables = _named_variables(model)
    if variables.keys() != weights.keys():
        raise ValueError(f"The weights are of another model: {sorted(variables.keys() ^ weights.keys())[:3]} differ.")
    for name, variable in variables.items():
        variable.assign(weights[name])


def save_weights(weights: Weights, file: IO[bytes]) -> None:
    np.savez(file, allow_pickle=False, **weights)


def load_weights(file: IO[bytes]) -> Weights:
    return dict(np.load(file))
