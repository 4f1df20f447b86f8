"""A worker of default.py, with only CTranslate2 and SentencePiece: python benchmarks/default_bare.py FOLDER

It reads a list of texts a line, and prints their translations and the seconds that its quickest layout took.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import ctranslate2
import sentencepiece

NAMES = "sentencepiece", "target"  # Of the two sides' vocabularies.
TRIALS = 4  # The first requests of each size are translated in every layout.


def layouts(folder: Path) -> list[Callable[[list[str]], list[str]]]:
    """All cores work on each product, or each has batches of its own, in which the texts are sorted by length."""
    ours, theirs = (sentencepiece.SentencePieceProcessor(str(folder / f"{name}.model")) for name in NAMES)
    prefix, cores = json.loads((folder / "tokenizer.json").read_text())["prefix"], os.cpu_count() or 1

    def translate(model: ctranslate2.Translator, batch: int, texts: list[str]) -> list[str]:
        pieces = ours.encode([prefix + text for text in texts], out_type=str, num_threads=1)
        results = model.translate_batch(pieces, beam_size=5, max_batch_size=batch)
        return [theirs.decode(result.hypotheses[0]) for result in results]

    models = (
        ctranslate2.Translator(str(folder), compute_type="int8", inter_threads=searches, intra_threads=threads)
        for searches, threads in ((1, cores), (cores, 1))
    )
    return [partial(translate, model, batch) for model in models for batch in (4, 8, 32)]


if __name__ == "__main__":
    choices, tried = layouts(Path(sys.argv[1])), dict[bool, list[list[float]]]()
    for texts in map(json.loads, sys.stdin):
        trials, times = tried.setdefault(len(texts) == 1, []), []
        best = min(range(len(choices)), key=lambda index: sum(trial[index] for trial in trials))
        for translate in choices if len(trials) < TRIALS else [choices[best]]:
            started, translations = time.perf_counter(), translate(texts)
            times.append(time.perf_counter() - started)
        trials += [times] * (len(trials) < TRIALS)
        print(json.dumps([translations, min(times)]), flush=True)
