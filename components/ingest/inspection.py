"""What Ingest would make of a corpus, by its own functions, without Beam and in a workspace that is thrown away."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from components.corpus import parts
from components.corpus.locate import locate
from components.corpus.split import split
from components.ingest.cleaned import Named, clean, left_out
from components.ingest.describe import describe
from components.ingest.dropped import EXAMPLES, Example, dropped_pairs
from components.ingest.sieve import Sieve
from components.learnt import no_hashes
from components.settings import Job
from components.workspace import Workspace
from model.errors import InputError


@dataclass(frozen=True)
class Findings:
    pairs: int  # With text on both sides.
    kept: int
    dropped: dict[str, int]
    warnings: list[str]
    left_out: dict[str, int]  # Entries that are no pairs.
    files: list[str]
    examples: dict[str, list[Example]]  # For each reason, and for `kept`.


class Inspection:
    def __init__(self, job: Job) -> None:
        workspace = Workspace(job)
        located = locate(entry := job.data.train[0], workspace)
        if located.troubles:
            raise InputError(located.troubles[0].message)
        if not located.corpora:
            raise InputError(" ".join([f"{entry.path or entry.source} holds no corpus.", *located.notes[:3]]))
        self._files: Named = [(str(each), workspace.pairs / str(n)) for n, each in enumerate(located.corpora)]
        for corpus, (_, folder) in zip(located.corpora, self._files, strict=True):
            for number, _ in enumerate(split(corpus, folder)):
                describe(str(parts.part_path(folder, number)), str(folder), job.languages)
        self._kept = Sieve([folder for _, folder in self._files], [1] * len(self._files))
        self._pairs = int(np.count_nonzero(self._kept["shorter"]))
        self._warnings = located.notes + clean(self._kept, self._files, job, no_hashes())
        if not self._pairs:
            self._warnings.append(f"No pair in {entry.path or entry.source} has both a source and a target.")

    def findings(self) -> Findings:
        kept = self._kept
        shown = {reason: rows[:EXAMPLES] for reason, rows in {"kept": kept["row"], **kept.dropped_rows}.items()}
        examples: dict[str, list[Example]] = {reason: [] for reason in shown}
        for reason, example in itertools.islice(dropped_pairs(self._files, shown), sum(map(len, shown.values()))):
            examples[reason].append(example)
        names = [name for name, _ in self._files]
        return Findings(self._pairs, len(kept), kept.dropped, self._warnings, left_out(self._files), names, examples)

    def kept_pairs(self) -> Iterator[dict[str, str]]:
        tables = parts.rows_by_part([folder for _, folder in self._files], ["source", "target"], self._kept["row"])
        return (pair for table in tables for pair in table.to_pylist())
