"""What Ingest hands to the later steps."""

from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa

from components.ingest.work import Work
from components.learnt import Learnt
from components.tables import read_table, write_table
from serving.files import Place, read_json, write_json


@dataclass(frozen=True)
class TestSet:
    __test__ = False  # Not a test case, whatever its name says to pytest.

    name: str
    is_users: bool


@dataclass(frozen=True)
class Summary:
    work: Work
    pairs: dict[str, int]
    dropped: dict[str, int]
    new_pairs: int
    removed_pairs: int
    test_sets: list[TestSet]
    warnings: list[str]
    left_out: dict[str, int] = field(default_factory=dict)  # Entries that are no pairs.


@dataclass(frozen=True)
class Selection:
    summary: Summary
    train: pa.Table  # `row` (counted through the plan's training inputs), `weight` and `new`, in order of pair hash.
    dev: pa.Table  # `source`, `target` and `new`.
    tests: list[pa.Table]  # `source`, `target`, `pair` and `key`, for each of the summary's test sets.
    learnt: Learnt  # What the candidate will have learnt.

    def write(self, folder: Place) -> None:
        write_json(folder / "summary.json", self.summary)
        tables = {"train": self.train, "dev": self.dev, **{f"test-{n}": table for n, table in enumerate(self.tests)}}
        for name, table in tables.items():
            write_table(folder / f"{name}.parquet", table)
        self.learnt.write(folder / "learnt.npz")

    @classmethod
    def read(cls, folder: Place) -> Self:
        summary = read_json(folder / "summary.json", Summary)
        names = ["train", "dev", *(f"test-{number}" for number in range(len(summary.test_sets)))]
        train, dev, *tests = (read_table(folder / f"{name}.parquet") for name in names)
        return cls(summary, train, dev, tests, Learnt.read(folder / "learnt.npz"))
