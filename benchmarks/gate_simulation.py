"""How often the gate passes a real gain, and how often an equal system.

python benchmarks/gate_simulation.py PROJECT [PROJECT ...] [--sentences 50] [--trials 2000]

Each PROJECT is a folder in which `transloom run` has adapted a pretrained model, with the same `data.test` and another
`training.seed`. The translations that its gate compared are the population, so their difference is the true gain. A
trial draws test sentences from them with replacement, and asks the gate with its default settings.
"""

import argparse
import itertools
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from components.metrics.results import SetResult
from components.metrics.scoring import bleu_from, sentence_chrf, sentence_statistics
from components.metrics.significance import compare, compare_means
from components.metrics.verdict import decide
from components.settings import GateSettings

COMPARED = "workspace/state/*/artifacts/*/Evaluate/evaluation/*/*-against-pretrained-*/set-0.parquet"


def systems_of(project: Path, language: str) -> list[np.ndarray]:
    """Returns the adapted and the pretrained system, each [sentences, 11]: the statistics for BLEU, and then chrF."""
    if not (found := list(project.glob(COMPARED))):
        sys.exit(f"No run of {project} has compared a trained model with a pretrained one.")
    texts = pq.read_table(max(found, key=lambda path: path.stat().st_mtime)).to_pydict()
    references = [texts["target"]]
    return [
        np.c_[sentence_statistics(texts[side], references, language), sentence_chrf(texts[side], references)]
        for side in ("candidate", "served")
    ]


def passes(candidate: np.ndarray, baseline: np.ndarray) -> list[bool]:
    """Returns whether the gate passes it, and whether it would if it tested BLEU."""
    in_bleu, in_chrf = compare(candidate[:, :-1], baseline[:, :-1]), compare_means(candidate[:, -1], baseline[:, -1])
    result = SetResult("test", len(candidate), in_bleu.candidate, 0, comparison=in_bleu, chrf_comparison=in_chrf)
    return [
        decide([tested], result.bleu, GateSettings(), has_baseline=True, must_improve=True).passes
        for tested in (result, replace(result, chrf_comparison=None))
    ]


def simulated(first: np.ndarray, second: np.ndarray, swaps: bool, sentences: int, trials: int) -> dict[str, float]:
    """swaps: gives each sentence's two outputs to the two systems at random, so that neither is better."""
    random, passed = np.random.default_rng(0), []
    for _ in range(trials):
        rows, swap = random.integers(len(first), size=sentences), swaps & (random.random((sentences, 1)) < 0.5)
        passed.append(passes(np.where(swap, second[rows], first[rows]), np.where(swap, first[rows], second[rows])))
    ours, theirs = first.sum(0), (first if swaps else second).sum(0)
    return {
        "true_bleu": round(float(bleu_from(ours[:-1]) - bleu_from(theirs[:-1])), 2),
        "true_sentence_chrf": round((ours[-1] - theirs[-1]) / len(first), 2),
        **dict(zip(("passes", "passes_by_bleu"), np.mean(passed, 0).round(4).tolist(), strict=True)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", type=Path, nargs="+", metavar="PROJECT")
    parser.add_argument("--sentences", type=int, default=50)
    parser.add_argument("--trials", type=int, default=2_000)
    parser.add_argument("--target", default="de", help="The language of the translations.")
    options = parser.parse_args()

    systems = {project.name: systems_of(project, options.target) for project in options.projects}
    cases = {f"{name} against its pretrained model": (*pair, False) for name, pair in systems.items()}
    cases |= {f"{name} and its pretrained model, swapped": (*pair, True) for name, pair in systems.items()}
    for one, other in itertools.permutations(systems, 2):
        cases[f"{one} against {other}"] = systems[one][0], systems[other][0], False

    print(f"{'':50}  true BLEU  true sentence chrF  passes  by a test of BLEU")
    results = {}
    for name, (first, second, swaps) in cases.items():
        results[name] = simulated(first, second, swaps, options.sentences, options.trials)
        print("{:50}  {:+9.2f}  {:+18.2f}  {:6.1%}  {:17.1%}".format(name, *results[name].values()), flush=True)
    print(json.dumps({"sentences": options.sentences, "trials": options.trials, "cases": results}))


if __name__ == "__main__":
    main()
