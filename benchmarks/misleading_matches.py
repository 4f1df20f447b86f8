"""Counts the translations that a close match turns round, with the matches and without.

    python benchmarks/misleading_matches.py VERSION [--cases opposites.tsv] [--set N] [--graph]

VERSION is a version folder of an English to German project with `memory.fuzzy`. Its memory is replaced in a copy, so
its weights have never seen the generated entries.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from opposites import SETS, generated

from serving.client import translate
from serving.engines.latency import prefer_low_latency
from serving.memory.choosing import memory_of
from serving.version import VersionFolder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", type=Path)
    parser.add_argument("--cases", type=Path, help="Sentences in a first column, to print with the version's memory.")
    parser.add_argument("--set", type=int, choices=range(1, len(SETS) + 1), default=1, help="Of opposites.yaml.")
    parser.add_argument("--graph", action="store_true", help="Search as TF Serving does.")
    arguments = parser.parse_args()
    prefer_low_latency()
    from serving.engines.loading import load_model
    from serving.engines.session import LoadedModel
    from serving.savedmodel.replacing import with_memory

    version = VersionFolder(arguments.version)
    model = (LoadedModel if arguments.graph else load_model)(version.path, warm_up=False)

    def with_and_without(texts: list[str]) -> list[list[str]]:
        found = [list(translate(model, texts))]
        model.hide(np.ones(model.manifest.memory_entries, bool))
        return [*found, list(translate(model, texts))]

    if arguments.cases:
        texts = [line.split("\t")[0] for line in arguments.cases.read_text().splitlines()]
        for lines in zip(texts, *with_and_without(texts), strict=True):
            print("{}\n  with:    {}\n  without: {}".format(*lines))

    totals, kinds = np.zeros(2, int), generated(**SETS[arguments.set - 1])
    for cases in kinds:  # Each has a memory of its own, or an entry of another kind could be as close.
        ones, sides = np.ones(len(cases), int), zip(*(case.entry for case in cases), strict=True)
        memory = memory_of(*sides, ones, ones < 0, version.manifest().served_pattern).memory
        with tempfile.TemporaryDirectory(dir=version.path.parents[2]) as folder:
            model.take_memory_of(with_memory(version, replace(memory, is_fuzzy=True), Path(folder)))
        found = with_and_without([case.text for case in cases])
        is_reversed = np.array(
            [[case.is_reversed(text) for case, text in zip(cases, side, strict=True)] for side in found]
        )
        totals += is_reversed.sum(1)
        print(
            f"{cases[0].text}, and so on: {is_reversed[0].sum()} with the matches, {is_reversed[1].sum()} without",
            flush=True,
        )
        for row in np.flatnonzero(is_reversed[0] & ~is_reversed[1]):
            print(f"  {cases[row].text} -> {found[0][row]}")
    print(json.dumps({"opposites": sum(map(len, kinds)), "with": int(totals[0]), "without": int(totals[1])}))


if __name__ == "__main__":
    main()
