"""How often the gate passes a system that is no better: python benchmarks/gate_simulation.py

Both systems get each word of a generated reference wrong with the same probability, drawn anew in every trial.
"""

import itertools

import numpy as np

from components.metrics.results import SetResult
from components.metrics.scoring import sentence_statistics
from components.metrics.significance import compare
from components.metrics.verdict import decide
from components.settings import GateSettings
from pipeline.demo.project import distinct_pairs

TRIALS, ERROR_RATE = 500, 0.3
REFERENCES = [pair.english for pair in itertools.islice(distinct_pairs(), 500)]
RANDOM = np.random.default_rng(0)


def system(references: list[str]) -> np.ndarray:
    outputs = [" ".join("x" if RANDOM.random() < ERROR_RATE else word for word in line.split()) for line in references]
    return sentence_statistics(outputs, [references], "en")


def passes(sizes: tuple[int, ...], identical: bool) -> bool:
    sets = []
    for size in sizes:
        candidate = system(REFERENCES[:size])
        found = compare(candidate, candidate if identical else system(REFERENCES[:size]))
        sets.append(SetResult("set", size, found.candidate, 0, comparison=found))
    return decide(sets, sets[0].bleu, GateSettings(), has_baseline=True, must_improve=True).passes


if __name__ == "__main__":
    for sizes in ((10,), (500,), (10, 100, 500)):
        equal, same = sum(passes(sizes, False) for _ in range(TRIALS)), sum(passes(sizes, True) for _ in range(50))
        print(f"sets of {sizes}: equally good {equal}/{TRIALS} = {equal / TRIALS:.1%}, identical {same}/50", flush=True)
