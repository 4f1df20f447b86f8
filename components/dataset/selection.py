"""What Ingest hands to the later steps."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa

from components.dataset.lineage import Lineage
from components.settings import Synthesis
from components.tables import no_hashes, read_hashes, read_table, write_hashes, write_table
from components.workspace.decisions import Changes, Decision, Part
from components.workspace.unused import UnusedFile
from serving.files import Place, read_json, write_json


@dataclass(frozen=True)
class TestSet:
    __test__ = False  # Not a test case, whatever its name says to pytest.

    name: str
    is_users: bool


@dataclass(frozen=True)
class Summary:
    """The decision, counts and warnings that go with a selection of pairs."""

    decision: Decision
    pairs: dict[str, int]
    dropped: dict[str, int]
    new_pairs: int
    removed_pairs: int
    test_sets: list[TestSet]
    warnings: list[str]
    left_out: dict[str, int] = field(default_factory=dict)  # Entries that are not pairs.
    changes: Changes = field(default_factory=Changes)
    dropped_texts: dict[Synthesis, dict[str, int]] = field(default_factory=dict)
    unused: list[UnusedFile] = field(default_factory=list)  # New files of which cleaning has left no pair.
    built: tuple[Part, ...] = ()  # Those of the weights and the decoding that the run makes and judges.
    held: dict[str, int] = field(default_factory=dict)  # By file: the pairs that wait for a reviewer.


@dataclass(frozen=True)
class ChosenTexts:
    """The texts that the second models translate.

    Each kind's table has `row`, `hash`, `weight`, `new` and `of_a_pair`. With the last, the text is a training pair's
    source and its row is counted through the trainable inputs. Any other is counted through that kind's files.
    """

    rows: dict[Synthesis, pa.Table] = field(default_factory=dict)
    held_out_keys: np.ndarray = field(default_factory=no_hashes)  # Of both sides of every dev and test pair.


@dataclass(frozen=True)
class Selection:
    """The pairs that a run trains, validates and tests on."""

    summary: Summary
    train: pa.Table  # `row` (counted through the plan's trainable inputs), `weight` and `new`, in order of pair hash.
    dev: pa.Table  # `source`, `target` and `new`.
    tests: list[pa.Table]  # `source`, `target`, `pair`, `key` and `masked_key`, for each of the summary's test sets.
    lineage: Lineage  # The candidate's.
    # The distinct pairs that the memory is chosen from, in order of arrival: `row` and `pair`.
    approved: pa.Table | None = None
    texts: ChosenTexts = field(default_factory=ChosenTexts)

    def write(self, folder: Place) -> None:
        write_json(folder / "summary.json", self.summary)
        tables = {"train": self.train, "dev": self.dev, **{f"test-{n}": table for n, table in enumerate(self.tests)}}
        for name, table in tables.items():
            write_table(folder / f"{name}.parquet", table)
        if self.approved is not None:
            write_table(folder / "approved.parquet", self.approved)
        for kind, table in self.texts.rows.items():
            write_table(folder / f"{kind}.parquet", table)
        if self.texts.rows:
            write_hashes(folder / "held_out_keys.npz", self.texts.held_out_keys)
        self.lineage.write(folder / "lineage.npz")

    @classmethod
    def read(cls, folder: Place) -> Self:
        summary = read_json(folder / "summary.json", Summary)
        names = ["train", "dev", *(f"test-{number}" for number in range(len(summary.test_sets)))]
        train, dev, *tests = (read_table(folder / f"{name}.parquet") for name in names)
        approved = read_table(path) if (path := folder / "approved.parquet").exists() else None
        rows = {kind: read_table(folder / f"{kind}.parquet") for kind in summary.dropped_texts}
        texts = ChosenTexts(rows, read_hashes(folder / "held_out_keys.npz"))
        return cls(summary, train, dev, tests, Lineage.read(folder / "lineage.npz"), approved, texts)
