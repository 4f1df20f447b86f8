"""Shows what Ingest would make of a corpus. It runs Ingest's own functions, without Beam, in a temporary workspace."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from components.corpus import parts
from components.corpus.cleaning.features import as_arrays, measure
from components.corpus.cleaning.rules import judge
from components.corpus.locate import locate
from components.corpus.readers import Corpus
from components.corpus.split import in_parts
from components.dataset.dropped import EXAMPLES, Example, Named, dropped_pairs
from components.dataset.synced.drafts import Drafts
from components.settings import Job
from components.steps.ingest.cleaned import drop_broken
from components.steps.ingest.describe import with_source_hashes
from components.steps.ingest.pair_filter import PairFilter
from components.tables import no_hashes, write_table
from components.workspace.folders import Workspace
from model.errors import InputError
from serving.files import Place


@dataclass(frozen=True)
class Findings:
    """The counts, warnings and examples that `transloom inspect` prints."""

    pairs: int  # With text on both sides.
    kept: int
    dropped: dict[str, int]
    warnings: list[str]
    left_out: dict[str, int]  # Entries that are not pairs.
    files: list[str]
    examples: dict[str, list[Example]]  # For each reason, and for `kept`.
    layouts: list[str] = field(default_factory=list)  # What was taken for the source and the target, and what was not.


class Inspection:
    """Reads and cleans the first entry of a job's `data.train`."""

    def __init__(self, job: Job) -> None:
        workspace = Workspace(job)
        located = locate(entry := job.data.train[0], workspace)
        if located.troubles:
            raise InputError(located.troubles[0].message)
        if not located.corpora:
            raise InputError(" ".join([f"{entry.path or entry.source} holds no corpus.", *located.notes[:3]]))
        self._files: Named = [(str(corpus), workspace.pairs / str(n)) for n, corpus in enumerate(located.corpora)]
        self._layouts, self._left_out, self._warnings = list[str](), Counter[str](), list(located.notes)
        corpora = map(Drafts(job).left_out_of, located.corpora)
        broken = [self._judged(corpus, folder, job) for corpus, (_, folder) in zip(corpora, self._files, strict=True)]
        self._kept = PairFilter([folder for _, folder in self._files], [1] * len(self._files))
        self._pairs = int(np.count_nonzero(self._kept["shorter"]))
        drop_broken(self._kept, np.concatenate(broken), job, no_hashes())
        if not self._pairs:
            self._warnings.append(f"No pair in {entry.path or entry.source} has both a source and a target.")

    def _judged(self, corpus: Corpus, folder: Place, job: Job) -> np.ndarray:
        """Writes the corpus's pairs to `folder`, and returns the rule that each breaks."""
        features, lines = [], []
        for number, pairs in enumerate(in_parts(corpus, self._left_out, self._layouts)):
            write_table(parts.part_path(folder, number), with_source_hashes(pairs), "lz4")
            features.append(measure(pairs, job.languages))
            lines.append(pairs["line"].to_numpy())
        broken, warnings = judge(str(corpus), as_arrays(pa.concat_tables(features)), np.concatenate(lines), job)
        self._warnings += warnings
        return broken

    def findings(self) -> Findings:
        kept = self._kept
        shown = {reason: rows[:EXAMPLES] for reason, rows in {"kept": kept["row"], **kept.dropped_rows}.items()}
        examples: dict[str, list[Example]] = {reason: [] for reason in shown}
        for reason, example in itertools.islice(dropped_pairs(self._files, shown), sum(map(len, shown.values()))):
            examples[reason].append(example)
        names = [name for name, _ in self._files]
        others, layouts = dict(self._left_out), list(dict.fromkeys(self._layouts))
        return Findings(self._pairs, len(kept), kept.dropped, self._warnings, others, names, examples, layouts)

    def kept_pairs(self) -> Iterator[dict[str, str]]:
        tables = parts.rows_by_part([folder for _, folder in self._files], ["source", "target"], self._kept["row"])
        return (pair for table in tables for pair in table.to_pylist())
