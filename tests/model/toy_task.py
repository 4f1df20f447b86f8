"""A toy task of learning to copy or to reverse. Run as a script, it trains on JAX with TensorFlow unimportable."""

import os
import sys
import tempfile
from pathlib import Path

if __name__ == "__main__":
    os.environ["KERAS_BACKEND"] = "jax"
    sys.modules.update(dict.fromkeys(["tensorflow", "tensorflow_text", "keras_nlp", "pydantic"]))

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from model.architecture import Architecture
from model.data.batching import TokenPairs
from model.data.stream import BatchStream, Source
from model.search.beam import BeamSearch
from model.tokens import FIRST_TEXT
from model.training.loop import Training
from model.training.recipes import Recipe
from model.transformer import Transformer
from model.weights import assign_weights

SHAPE = Architecture(1, 1, 48, 96, 4)
VOCABULARY_SIZE = FIRST_TEXT + 12


def toy_table(count, direction, seed):
    random = np.random.default_rng(seed)
    sources = [random.integers(FIRST_TEXT, VOCABULARY_SIZE, random.integers(4, 7)).tolist() for _ in range(count)]
    return pa.table({"source": sources, "target": [ids[::direction] for ids in sources]})


def toy_pairs(count, direction, seed):
    return TokenPairs.from_arrow(toy_table(count, direction, seed))


def toy_training(recipe, dev_sets=()):
    return Training(SHAPE, VOCABULARY_SIZE, recipe, dev_sets)


def train_on_stream(training, direction, on_step=lambda progress: None):
    """Trains from a file of toy pairs, through the packed stream that a real training uses."""
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(toy_table(5_000, direction, seed=0), path := Path(folder, "pairs.parquet"))
        return training.run(BatchStream([Source.measured(path)], training.layout, seed=1), on_step)


def share_right(direction):
    model = Transformer(SHAPE, VOCABULARY_SIZE)
    assign_weights(model, train_on_stream(toy_training(Recipe(450, 384, 1e-2, 100, dropout=0.02)), direction))
    unseen = toy_pairs(50, direction, seed=1).batch(np.arange(50))
    found = BeamSearch(model, unseen.source, *(np.full(50, value, "int32") for value in (2, 1, 9)), alpha=1.0).run()
    best = np.asarray(found.tokens)[:, 0]
    return np.mean(
        [list(np.trim_zeros(a)) == list(np.trim_zeros(b)[:-1]) for a, b in zip(best, unseen.labels, strict=True)]
    )


if __name__ == "__main__":
    print(share_right(direction=1))
