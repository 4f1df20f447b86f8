"""Twenty small drops in a row on the demo corpus: python benchmarks/drops.py DIR [KEY=VALUE ...]

For each drop: the verdict, BLEU on a fixed test set, the evaluation's time and the workspace's size. Fails if a source
that was ever held out is trained on.
"""

import itertools
import sys
from functools import partial
from pathlib import Path

import numpy as np

from components.dataset.ledger import Ledger, Split
from components.dataset.lineage import Lineage
from components.workspace.folders import Workspace
from pipeline import local
from pipeline.config import load_job
from pipeline.demo.project import PAIRS, distinct_pairs, write_pairs, write_project
from pipeline.screen import chatter_to
from serving.version import VersionFolder

DROPS, PAIRS_PER_DROP, TEST_PAIRS = 20, 100, 500


def main(folder: Path, overrides: list[str]) -> None:
    config = write_project(folder)
    further = itertools.islice(distinct_pairs(), PAIRS, None)
    write_pairs(folder / "test.tsv", itertools.islice(further, TEST_PAIRS))
    job = load_job(config, [f"data.test={folder / 'test.tsv'}", "data.settle_seconds=0", *overrides])
    workspace = Workspace(job)
    held_out = np.empty(0, "uint64")

    print("drop  status     served BLEU  evaluated pairs  evaluation s  workspace MB  records and lineage MB")
    for drop in range(DROPS + 1):
        if drop:
            write_pairs(folder / f"corpus/drop-{drop:02d}.tsv", itertools.islice(further, PAIRS_PER_DROP))
        record = local.run(job, logging_to=partial(chatter_to, verbose=False))

        ledger = Ledger.read(workspace.ledger)
        held_out = np.union1d(held_out, ledger.key[ledger.split != Split.TRAIN])
        candidate = VersionFolder(workspace.root / str(record.candidate_dir))
        if np.isin(Lineage.read(candidate.pair_hashes).seen_keys, held_out).any():
            sys.exit(f"Drop {drop} trained on a held-out source.")
        sizes = {file: file.stat().st_size / 1e6 for file in (folder / "workspace").rglob("*") if file.is_file()}
        lasting = sum(size for file, size in sizes.items() if file == workspace.metadata or file.parent.name == "runs")
        bleu = workspace.version(record.version or 0).manifest().scores["test.tsv"]["bleu"]
        print(
            f"{drop:4}  {record.status:9}  {bleu:11.2f}  {sum(test_set.pairs for test_set in record.sets):15}  "
            f"{record.evaluation_seconds:12.1f}  {sum(sizes.values()):12.1f}  {lasting:22.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2:])
