"""What Ingest hands to the later steps."""

from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa

from components.store.decisions import Changes, Decision
from components.store.lineage import Lineage
from components.tables import read_table, write_table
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


@dataclass(frozen=True)
class Selection:
    """The pairs that a run trains, validates and tests on."""

    summary: Summary
    train: pa.Table  # `row` (counted through the plan's trainable inputs), `weight` and `new`, in order of pair hash.
    dev: pa.Table  # `source`, `target` and `new`.
    tests: list[pa.Table]  # `source`, `target`, `pair`, `key` and `masked_key`, for each of the summary's test sets.
    lineage: Lineage  # The candidate's.
    # The distinct pairs that the memory is chosen from, in order of arrival: `row`, `pair`, `count`, `is_correction`.
    approved: pa.Table | None = None

    def write(self, folder: Place) -> None:
        write_json(folder / "summary.json", self.summary)
        tables = {"train": self.train, "dev": self.dev, **{f"test-{n}": table for n, table in enumerate(self.tests)}}
        for name, table in tables.items():
            write_table(folder / f"{name}.parquet", table)
        if self.approved is not None:
            write_table(folder / "approved.parquet", self.approved)
        self.lineage.write(folder / "lineage.npz")

    @classmethod
    def read(cls, folder: Place) -> Self:
        summary = read_json(folder / "summary.json", Summary)
        names = ["train", "dev", *(f"test-{number}" for number in range(len(summary.test_sets)))]
        train, dev, *tests = (read_table(folder / f"{name}.parquet") for name in names)
        approved = read_table(path) if (path := folder / "approved.parquet").exists() else None
        return cls(summary, train, dev, tests, Lineage.read(folder / "lineage.npz"), approved)
