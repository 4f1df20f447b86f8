"""Translates a set with its terms, and times what terms cost: python benchmarks/terms.py VERSION_FOLDER SET [OUT]

SET has a JSON object on each line, with `source`, `target` and `terms`. With OUT, the translations are written there
and nothing is timed.
"""

import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from serving.engines.latency import prefer_low_latency

prefer_low_latency()

from serving.client import segments  # noqa: E402
from serving.engines.loading import load_model  # noqa: E402
from serving.engines.session import LoadedModel  # noqa: E402
from serving.glossary import MAX_TERMS  # noqa: E402
from serving.memory.choosing import memory_of  # noqa: E402
from serving.savedmodel.replacing import entries_of, with_memory  # noqa: E402
from serving.segments import Segment  # noqa: E402
from serving.text.lemmas import lemmas_of  # noqa: E402
from serving.text.python_terms import Terminology  # noqa: E402
from serving.version import VersionFolder  # noqa: E402

BATCH = 32


def with_absent_terms(version: VersionFolder, texts: list[str], path: Path) -> VersionFolder:
    """Returns the version with a full glossary that the texts never use. A term is one to four dictionary words."""
    manifest, rng = version.manifest(), random.Random(1)
    words = sorted({lemma for lemma in lemmas_of(manifest.languages.source).values() if lemma.isalpha()})
    terms = {" ".join(rng.sample(words, rng.choice((1, 1, 2, 2, 3, 4)))): "Begriff" for _ in range(2 * MAX_TERMS)}
    present = set().union(*map(Terminology(terms, manifest.languages).candidates, texts))
    glossary = dict(itertools.islice((entry for entry in terms.items() if entry[0] not in present), MAX_TERMS))
    memory, (sources, targets) = None, entries_of(version)
    if manifest.memory_use != "none":
        ones = np.ones(len(sources), int)
        memory = memory_of(sources, targets, ones, ones < 0, manifest.served_pattern).memory
        memory = replace(memory, is_fuzzy=manifest.memory_use == "fuzzy")
    return with_memory(version, memory, path, glossary)


def seconds(model: LoadedModel, batch: list[Segment]) -> float:
    getattr(model, "recent", {}).clear()
    started = time.perf_counter()
    list(segments(model, batch))
    return time.perf_counter() - started


def main(version: VersionFolder, rows: list[dict], out: Path | None) -> None:
    asked = [Segment(row["source"], terms=row["terms"]) for row in rows]
    model = load_model(version.path)
    if out:
        out.write_text("".join(f"{row.translation}\n" for row in segments(model, asked)), encoding="utf-8")
        return
    with tempfile.TemporaryDirectory() as folder:
        with_glossary = load_model(with_absent_terms(version, [one.text for one in asked], Path(folder, "1")).path)
    for size in (1, BATCH):
        times = list[list[float]]()
        for batch in map(list, itertools.batched(asked * (1 if size == 1 else 3), size)):
            plain = [Segment(one.text) for one in batch]
            # Each way comes first as often, and they take turns, since the machine's speed drifts.
            ways = list(enumerate([(model, plain), (with_glossary, plain), (model, batch)]))
            turn = len(times) % len(ways)
            times.append([taken for _, taken in sorted((n, seconds(*way)) for n, way in ways[turn:] + ways[:turn])])
        without, unused, used = np.sum(times, 0)
        ratios = sorted(with_terms / plain for plain, _, with_terms in times)
        print(
            f"Batches of {size}: {1_000 * without / len(times):.0f} ms. {MAX_TERMS:,} unused terms add "
            f"{unused / without - 1:.1%}. With its terms a batch takes {used / without:.2f} times as long: the median "
            f"is {statistics.median(ratios):.2f}, and {np.mean(np.array(ratios) > 2):.0%} of them take over twice."
        )


if __name__ == "__main__":
    lines = Path(sys.argv[2]).read_text(encoding="utf-8").splitlines()
    main(VersionFolder(Path(sys.argv[1])), list(map(json.loads, lines)), Path(sys.argv[3]) if sys.argv[3:] else None)
