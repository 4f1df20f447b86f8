"""A worker of train.py: the product's own stream and loop, with its averaging of weights, and without dev sets."""

import json
import os
import sys
from pathlib import Path

import numpy as np
from train_rounds import serve_rounds

from model.architecture import Architecture
from model.bundle import ModelBundle
from model.data.stream import BatchStream, Source
from model.settings import Hardware
from model.training.backends import find_devices
from model.training.recipes import Recipe


class CountingStream(BatchStream):
    """A batch stream that counts the source and target tokens that it has given out."""

    tokens = np.zeros(2, int)

    def __next__(self):
        batch = super().__next__()
        self.tokens = self.tokens + np.array([np.count_nonzero(batch.source), batch.target_tokens])
        return batch


def main(backend: str, device: str, task: dict) -> None:
    os.environ |= {"KERAS_BACKEND": backend, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}  # The peer needs room too.
    from model.training.loop import Training

    devices, recipe = find_devices(Hardware(backend, device)), Recipe(**task["recipe"])
    start = ModelBundle.read(Path(task["model"])).weights if "model" in task else None
    training = Training(Architecture(**task["shape"]), task["vocabulary"], recipe, start=start, devices=devices)
    stream = CountingStream([Source.measured(Path(task["tokens"]))], training.layout, recipe.seed)

    def train(updates: int) -> tuple[int, int]:
        before = stream.tokens
        training.run(stream, until=training.state.step + updates)
        return tuple(stream.tokens - before)

    def warm_up() -> None:
        seen = set()
        while len(seen) < (len(stream.shapes) if devices.compiles else 1):
            batch = next(stream)
            if batch.labels.shape not in seen:
                seen.add(batch.labels.shape)
                training.step.updates([batch, batch])
        train(2)

    serve_rounds(warm_up, train)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]))
