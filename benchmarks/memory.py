"""What a large memory costs: python benchmarks/memory.py PAIRS.tsv.gz TEST.tsv DIR [--entries N] [--version V]

The entries are the real pairs, and then two of them joined until there are enough. The model is `tiny` with random
weights, and writes 16 pieces. The timed sentences are not in the memory, so every version searches for them. The
entry that is found for each test sentence is compared with the closest of all. With a version that has a fuzzy memory,
that version is timed instead, as it is and with the entries.
"""

import argparse
import itertools
import json
import multiprocessing
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from components.corpus.readers import Corpus
from components.corpus.streams import Stream
from serving.engines.latency import prefer_low_latency

ROUNDS = 20
VERSIONS = ("without", "exact", "fuzzy")


def entries(pairs: list[tuple[str, str]], count: int) -> dict[str, str]:
    chosen, rng = dict(pairs), np.random.default_rng(0)
    while len(chosen) < count:
        for first, second in rng.integers(len(pairs), size=(count - len(chosen), 2)).tolist():
            chosen[f"{pairs[first][0]} {pairs[second][0]}"] = f"{pairs[first][1]} {pairs[second][1]}"
    return dict(itertools.islice(chosen.items(), count))


def export_all(pairs: list[tuple[str, str]], count: int, folder: Path) -> dict[str, float]:
    """Exports the model without a memory and with each kind, and returns the seconds that each step took."""
    import keras

    from components.release.memory import twin_keys
    from components.steps.vocabulary.learn import learn_vocabulary
    from model.bundle import ModelBundle
    from model.tokenizer import Tokenizer
    from model.tokens import END
    from model.training.recipes import PRESETS
    from model.transformer import Transformer
    from model.weights import EMBEDDINGS, weights_of
    from serving.memory.choosing import memory_of
    from serving.savedmodel.export import export_model
    from serving.settings import DecodingSettings, Languages
    from serving.version import Manifest

    shape, size, decoding = (
        PRESETS["tiny"].shape,
        PRESETS["tiny"].vocabulary_size,
        DecodingSettings(max_output_length=16),
    )
    tokenizer = Tokenizer.joint(learn_vocabulary([side for pair in pairs for side in pair], size))
    keras.utils.set_random_seed(0)
    weights = weights_of(Transformer(shape, tokenizer.size))
    weights[EMBEDDINGS][END] = 0
    model, manifest = (
        ModelBundle(shape, tokenizer).trained(weights, {"reads_matches": True}),
        Manifest("m", 1, Languages("en", "de"), shape, 256, size, decoding),
    )
    approved, ones, times = entries(pairs, count), np.ones(count, "uint64"), [time.perf_counter()]

    memory = memory_of(list(approved), list(approved.values()), ones, ones < 1, decoding.span_pattern).memory
    twin_keys(memory.sources, ones, decoding.span_pattern)
    times.append(time.perf_counter())
    for name, given in zip(VERSIONS, (None, memory, replace(memory, is_fuzzy=True)), strict=True):
        export_model(model, manifest, folder / name, memory=given)
        times.append(time.perf_counter())
    steps = ("choosing", *(f"export {name}" for name in VERSIONS))
    return dict(zip(steps, np.diff(times).round(1).tolist(), strict=True))


def search(approved: dict[str, str], sentences: list[str]) -> dict[str, float]:
    """Returns the seconds that Tokenize spends on matches, and the share of sentences whose match is the closest."""
    import tensorflow as tf

    from components.steps.tokenize.matches import MOST_PAIRS_MATCHED, POSTINGS_PER_PAIR
    from serving.memory.entries import TranslationMemory
    from serving.memory.exact import GraphMemory
    from serving.memory.fuzzy import LEAST_SIMILARITY, LEAST_SIMILARITY_TO_SERVE, FuzzyMatches
    from serving.memory.words import words_of
    from serving.settings import Languages
    from serving.text import patterns
    from serving.text.rules import Rules

    memory, started = TranslationMemory(list(approved), list(approved.values()), {}), time.perf_counter()
    exact = GraphMemory(memory, Rules(patterns.protected(), Languages("en", "de")))
    fuzzy = FuzzyMatches(memory, exact, [patterns.protected()] * 2)
    find = tf.function(lambda texts, **how: fuzzy.find(fuzzy.masked(texts), **how).similarities, autograph=False)
    find(tf.constant(memory.sources[:: max(len(memory) // MOST_PAIRS_MATCHED, 1)]), budget=POSTINGS_PER_PAIR)
    seconds, found = time.perf_counter() - started, find(tf.constant(sentences)).numpy()

    words = words_of(fuzzy.masked(tf.constant([*sentences, *memory.sources])))
    letters = tf.strings.unicode_encode(words.with_values(tf.unique(words.values).idx + 0x10000), "UTF-8").numpy()
    texts = [text.decode() for text in letters]  # A character for each word, which RapidFuzz compares fastest.
    queries, sources = texts[: len(sentences)], texts[len(sentences) :]
    best = np.array(
        [process.extractOne(query, sources, scorer=Levenshtein.normalized_similarity)[1] for query in queries]
    )
    is_closest, has_match = found > best - 1e-6, best >= LEAST_SIMILARITY
    is_usable = (best >= LEAST_SIMILARITY_TO_SERVE) & np.array(list(map(bool, queries)))
    return {
        "seconds for the training pairs' matches": round(seconds, 1),
        "closest": round(float((is_closest | ~has_match).mean()), 3),
        "closest where it is close enough to be used": round(float(is_closest[is_usable].mean()), 3),
    }


def serve_all(sentences: list[str], folder: Path) -> dict[str, float]:
    prefer_low_latency()  # As `transloom serve` does.
    from serving.engines.session import LoadedModel

    models, figures = {}, {}
    for name in VERSIONS:
        before, models[name] = psutil.Process().memory_info().rss, LoadedModel(folder / name)
        figures[f"MB {name}"] = round((psutil.Process().memory_info().rss - before) / 1e6)
    for batch, _, (name, model) in itertools.product((1, 32), range(ROUNDS), models.items()):
        started = time.perf_counter()
        model.run("serving_default", {"text": sentences[:batch]})
        taken, key = round(1e3 * (time.perf_counter() - started), 1), f"ms for {batch} {name}"
        figures[key] = min(taken, figures.get(key, taken))
    return figures


def enlarge(version: Path, approved: dict[str, str], folder: Path) -> None:
    from serving.memory.entries import TranslationMemory
    from serving.savedmodel.replacing import with_memory
    from serving.version import VersionFolder

    with_memory(VersionFolder(version), TranslationMemory(list(approved), list(approved.values()), {}, True), folder)


def serve_both(versions: dict[str, Path], sentences: list[str]) -> dict[str, float]:
    """Returns the mean time of a batch of 32, and that of its stage before the search."""
    prefer_low_latency()
    from serving.engines.loading import load_model

    models, times = {name: load_model(path, for_a_server=True) for name, path in versions.items()}, defaultdict(list)
    for batch, (name, model) in itertools.product(itertools.batched(sentences, 32), models.items()):
        for what, run in {"preparing": model._prepared, "a batch": partial(model.run, "with_origin")}.items():
            started = time.perf_counter()
            run({"text": batch})
            times[f"ms for {what} {name}"].append(time.perf_counter() - started)
    return {key: round(1e3 * np.mean(seconds), 1) for key, seconds in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs")
    parser.add_argument("test")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--version", type=Path)
    given = parser.parse_args()
    pairs, test = (list(Corpus((Stream(path),)).pairs()) for path in (given.pairs, given.test))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:  # Its memory must not count.
        approved, sources = entries(pairs, given.entries), [source for source, _ in test]
        found = apart.submit(search, approved, sources).result()
        if given.version:
            apart.submit(enlarge, given.version, approved, given.folder).result()
            print(json.dumps(found | serve_both({"as it is": given.version, "enlarged": given.folder}, sources)))
            return
        seconds = apart.submit(export_all, pairs, given.entries, given.folder).result()
    sentences = [f"So {source}" for source, _ in pairs if 30 < len(source) < 60 and "." not in source][:32]
    print(json.dumps({"seconds": seconds, **found, **serve_all(sentences, given.folder)}))


if __name__ == "__main__":
    main()
