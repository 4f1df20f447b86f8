"""How many wrong pairs a run lets in, and how many good ones it holds: python benchmarks/held_pairs.py CONFIG PAIRS

CONFIG's folder must hold its corpus and workspace, and is copied. PAIRS is a TSV file of good pairs, which may be
gzipped, and which the project must not have. Plan and Ingest run as they do in a run, and nothing is trained.

Half of the wrong drops are in the file's order. The others are sorted by source as a compiled catalogue is, so that
neighbours resemble each other. Every fifth is a slip in the middle of a good file.
"""

import argparse
import gzip
import json
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

import apache_beam as beam

from components.corpus.hashing import pair_hash
from components.corpus.readers import Pair, tidied
from components.dataset.held import read_held
from components.steps.ingest.parse import parse_new_inputs
from components.steps.ingest.select import select
from components.steps.plan.planning import make_plan
from pipeline.config import load_job
from pipeline.demo.project import write_pairs

KINDS = ("slipped", "shuffled", "slipped", "shuffled", "in the middle")
LONGEST_DROP, AROUND = 50, 25  # The second is the good rows on each side of a slip in the middle.
ROWS_FOR_A_DROP = LONGEST_DROP + 2 * AROUND


def read_pairs(path: Path) -> list[Pair]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [Pair(*map(tidied, line.rstrip("\n").split("\t")[:2])) for line in file]


def spoilt(rows: list[Pair], kind: str, chance: random.Random) -> list[Pair]:
    """Returns a drop with 10 to 50 wrong rows."""
    start, stop = AROUND, AROUND + chance.randint(10, LONGEST_DROP)
    slip = chance.choice([-1, 1, -1, 1, -2, 2, 3])
    others = chance.sample(rows[start:stop], stop - start) if kind == "shuffled" else rows[start + slip : stop + slip]
    wrong = [Pair(row.source, other.target) for row, other in zip(rows[start:stop], others, strict=True)]
    return [*rows[:start], *wrong, *rows[stop:]] if kind == "in the middle" else wrong


def wrong_drops(pairs: list[Pair], count: int, chance: random.Random) -> dict[str, list[Pair]]:
    half = len(pairs) // 2
    orders, drops = {"as given": pairs[:half], "sorted": sorted(pairs[half:])}, {}
    for number in range(count):
        order, kind = list(orders)[number % 2], KINDS[number // 2 % len(KINDS)]
        start = number // 2 * (half // -(-count // 2))
        drops[f"{number:02d} {kind}, {order}"] = spoilt(orders[order][start : start + ROWS_FOR_A_DROP], kind, chance)
    return drops


def ingested(config: Path, drops: dict[str, list[Pair]]) -> tuple[set[int], set[int], float]:
    """Returns the hashes of the pairs that would be served and of those that are held, and the seconds of choosing."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = shutil.copytree(config.parent, Path(temporary, "project"), ignore=shutil.ignore_patterns("artifacts"))
        for name, pairs in drops.items():
            write_pairs(folder / "corpus" / f"{name}.tsv", pairs)
        plan = make_plan(load_job(folder / config.name, ["data.settle_seconds=0"]), "benchmark")
        parse_new_inputs(plan, beam.Pipeline("FnApiRunner"))
        started, approved = time.monotonic(), select(plan).approved
        if approved is None:
            sys.exit(f"{config} has no memory. Give it `memory: {{exact: true}}`.")
        held = {pair.hash for pair in read_held(plan.workspace)}
        return set(approved["pair"].to_pylist()), held, time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("config", type=Path)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--skip", type=int, default=0, help="rows at the start of PAIRS that are not used")
    parser.add_argument("--good", type=int, default=5_000, help="good pairs, half of them in drops of 10 to 50")
    parser.add_argument("--drops", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    pairs, chance = read_pairs(options.pairs)[options.skip :], random.Random(options.seed)
    if len(pairs) < (needed := options.good + (options.drops + 1) * ROWS_FOR_A_DROP):
        sys.exit(f"{options.pairs} has {len(pairs):,} pairs to use, and {needed:,} are needed.")
    good, drops = pairs[: options.good], wrong_drops(pairs[options.good :], options.drops, chance)
    good_drops, start = {"good": good[: len(good) // 2]}, len(good) // 2
    while start < len(good):
        good_drops[f"good {start}"] = good[start : (start := start + chance.randint(10, LONGEST_DROP))]
    served, held, seconds = ingested(options.config.absolute(), drops | good_drops)

    true, wrong = set(map(pair_hash, pairs)), set[int]()
    for name, drop in drops.items():
        wrong |= (own := set(map(pair_hash, drop)) - true)  # A shuffle may leave a row in its place.
        print(f"{name:28}{len(own):3} wrong, {len(own & held):3} held, {len(own & served):3} served")
    falsely = [pair for pair in good if pair_hash(pair) in held]
    for pair in falsely:
        print(f"Held, though good: {pair.source} → {pair.target}")
    figures = {"wrong": len(wrong), "wrong_served": len(wrong & served), "good": len(good), "good_held": len(falsely)}
    print(json.dumps(figures | {"seconds": round(seconds, 1)}))


if __name__ == "__main__":
    main()
