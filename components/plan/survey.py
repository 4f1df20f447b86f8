"""Reads each new input once, so that its faults are told, and its pairs known, before any work starts."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from components.corpus.hashing import pair_hash
from components.corpus.readers import Corpus
from serving.stored import replacing


@dataclass(frozen=True)
class Input:
    corpus: Corpus
    digest: str
    weight: float


class Survey(NamedTuple):
    hashes: np.ndarray  # Of every line that is not blank.
    whole: np.ndarray  # bool, for each of them: whether both sides have text.


def survey(source: Input, cache: Path) -> Survey:
    path = cache / f"{source.digest}.npz"
    if not path.exists():
        found = ((pair_hash(pair), all(pair)) for pair in source.corpus.pairs() if any(pair))
        rows = np.fromiter(found, [("hashes", "uint64"), ("whole", "bool")])
        with replacing(path) as file:
            np.savez(file, hashes=rows["hashes"], whole=rows["whole"])
    with np.load(path) as arrays:
        return Survey(**arrays)
