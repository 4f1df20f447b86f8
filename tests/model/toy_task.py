"""Learning to copy or to reverse. Run as a script, it does so on JAX with TensorFlow unimportable."""

import os
import sys

if __name__ == "__main__":
    os.environ["KERAS_BACKEND"] = "jax"
    sys.modules.update(dict.fromkeys(["tensorflow", "tensorflow_text", "keras_nlp", "pydantic"]))

import numpy as np
import pyarrow as pa

from model.batching import TokenPairs, endless_batches
from model.search import BeamSearch
from model.settings import Recipe, Shape
from model.tokens import FIRST_TEXT
from model.training import Training
from model.transformer import Transformer
from model.weights import assign_weights

SHAPE = Shape(1, 1, 48, 96, 4)
VOCABULARY_SIZE = FIRST_TEXT + 12


def toy_pairs(count, direction, seed):
    random = np.random.default_rng(seed)
    sources = [random.integers(FIRST_TEXT, VOCABULARY_SIZE, random.integers(4, 7)).tolist() for _ in range(count)]
    return TokenPairs.from_arrow(pa.table({"source": sources, "target": [ids[::direction] for ids in sources]}))


def toy_training(recipe, dev_sets=()):
    return Training(SHAPE, VOCABULARY_SIZE, recipe, dev_sets)


def toy_batches(direction):
    return endless_batches(toy_pairs(5_000, direction, seed=0), np.ones(5_000), batch_tokens=384, seed=1)


def share_right(direction):
    model = Transformer(SHAPE, VOCABULARY_SIZE)
    assign_weights(model, toy_training(Recipe(700, 384, 1e-2, 100, dropout=0.02)).run(toy_batches(direction)))
    unseen = toy_pairs(50, direction, seed=1).batch(np.arange(50))
    found = BeamSearch(model, unseen.source, *(np.full(50, value, "int32") for value in (2, 1, 9)), alpha=1.0).run()
    best = np.asarray(found.tokens)[:, 0]
    return np.mean(
        [list(np.trim_zeros(a)) == list(np.trim_zeros(b)[:-1]) for a, b in zip(best, unseen.labels, strict=True)]
    )


if __name__ == "__main__":
    print(share_right(direction=1))
