"""A worker of ingest.py: OpusFilter on all cores, with its fastest language identifier, and then SentencePiece.

It has no rule for placeholders, misalignment or held-out pairs, and lists no dropped pair, so it does less.
"""

import itertools
import json
import os
import pickle
import sys
import time
from pathlib import Path

from opusfilter.opusfilter import OpusFilter
from sentencepiece import SentencePieceProcessor

FILTERS = [
    {"LengthFilter": {"unit": "char", "min_length": 1, "max_length": 4_096}},
    {"LengthRatioFilter": {"unit": "char", "threshold": 12}},  # English has about four characters for one of Japanese.
    {"SimilarityFilter": {"threshold": 1, "unit": "char", "lowercase": True}},
    {"Cld2Filter": {"languages": ["ja", "en"], "thresholds": [0, 0]}},
]


def main(corpus: Path, vocabulary: str, folder: Path) -> None:
    split, distinct, clean = ([f"{name}.ja", f"{name}.en"] for name in ("split", "distinct", "clean"))
    steps = {
        "concatenate": {"inputs": sorted(map(str, corpus.glob("part-*"))), "output": "all.tsv"},
        "unzip": {"input": "all.tsv", "outputs": split, "separator": "\t"},
        "remove_duplicates": {"inputs": split, "outputs": distinct},
        "filter": {"inputs": distinct, "outputs": clean, "filters": FILTERS, "n_jobs": os.cpu_count()},
    }
    started = time.perf_counter()
    listed = [{"type": kind, "parameters": parameters} for kind, parameters in steps.items()]
    OpusFilter({"common": {"output_directory": str(folder)}, "steps": listed}).execute_steps()
    pieces, lines = SentencePieceProcessor(model_file=vocabulary), 0
    for name in clean:
        with (folder / name).open(encoding="utf-8") as text, (folder / f"{name}.ids").open("wb") as ids:
            for batch in itertools.batched(text, 20_000):
                pickle.dump(pieces.encode(list(batch)), ids)
                lines += len(batch)
    print(json.dumps({"seconds": time.perf_counter() - started, "kept": lines // 2}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
