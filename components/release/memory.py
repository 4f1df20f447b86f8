"""Which pairs a version's memory holds, and the hashes by which it is checked and hidden."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa

from components.corpus.hashing import distinct, is_among, source_key
from components.corpus.parts import read_rows
from components.dataset.inputs import corrections_of
from components.dataset.lineage import Lineage
from components.dataset.selection import Selection
from components.metrics.results import MemoryResult
from components.release.plan import Plan, folders_of
from components.tables import no_hashes, read_arrays, read_table, strings, write_arrays, write_table
from serving.files import Place, read_json, write_json
from serving.memory.choosing import memory_of, rows_with_spans
from serving.memory.entries import MaskedSource, Template, TranslationMemory
from serving.version import VersionFolder


@dataclass(frozen=True)
class MemoryHashes:
    """The hashes of a memory's pairs. The last three fields have a value for each entry."""

    offered: np.ndarray = field(default_factory=no_hashes)  # Every pair that the entries were chosen from.
    corrections: np.ndarray = field(default_factory=no_hashes)  # Those among them, in their order of arrival.
    pairs: np.ndarray = field(default_factory=no_hashes)
    keys: np.ndarray = field(default_factory=no_hashes)
    twin_keys: np.ndarray = field(default_factory=no_hashes)

    @classmethod
    def of(cls, version: VersionFolder | None) -> Self:
        return cls(**read_arrays(version.memory_hashes)) if version and version.manifest().memory_entries else cls()

    def write(self, path: Place) -> None:
        write_arrays(path, vars(self))

    def has_entries_of(self, other: Self) -> bool:
        """Whether both have the very same entries."""
        return np.array_equal(np.sort(self.pairs), np.sort(other.pairs))

    def entries_for(self, sets: list[pa.Table], pattern: str) -> np.ndarray:
        """Returns whether each entry is a source of these sets, or differs from one only in spans, case or punctuation.

        sets: have `source` and `key`.
        """
        found = np.zeros(len(self.pairs), bool)
        for table in sets:
            twins = twin_keys(strings(table["source"]), keys := table["key"].to_numpy(), pattern)
            found |= is_among(self.keys, keys) | is_among(self.twin_keys, twins)
        return found


@dataclass(frozen=True)
class VersionMemory:
    """A memory as it goes into a version."""

    text: TranslationMemory
    hashes: MemoryHashes

    def write(self, folder: Place) -> None:
        templates = [{"entry": entry, **template._asdict()} for entry, template in self.text.templates.items()]
        sides = [pa.array(side, pa.large_string()) for side in (self.text.sources, self.text.targets)]
        write_table(folder / "entries.parquet", pa.table(sides, ["source", "target"]), "lz4")
        write_table(folder / "templates.parquet", pa.Table.from_pylist(templates), "lz4")
        write_json(folder / "use.json", {"is_fuzzy": self.text.is_fuzzy, "answering": self.text.answering})
        self.hashes.write(folder / "hashes.npz")

    @classmethod
    def read(cls, folder: Place) -> Self:
        entries, rows = read_table(folder / "entries.parquet"), read_table(folder / "templates.parquet").to_pylist()
        templates = {row["entry"]: Template(row["key"], row["target"]) for row in rows}
        use = read_json(folder / "use.json", dict)
        text = TranslationMemory(strings(entries["source"]), strings(entries["target"]), templates, **use)
        return cls(text, MemoryHashes(**read_arrays(folder / "hashes.npz")))


def twin_keys(sources: Sequence[str], keys: np.ndarray, pattern: str) -> np.ndarray:
    """Returns a hash that is equal for sources which differ only in their spans, case or punctuation.

    keys: the `source_key` of each source.
    """
    keys, rows = keys.copy(), rows_with_spans(sources, pattern)
    masked = (MaskedSource(sources[row], pattern).with_one_mark for row in rows)
    keys[rows] = np.fromiter(map(source_key, masked), "uint64", len(rows))
    return keys


def chosen_memory(plan: Plan, selection: Selection, takes_new_pairs: bool) -> VersionMemory:
    """Returns the memory of the run's corrections and approved pairs.

    takes_new_pairs: otherwise it leaves out the pairs that have not yet passed the gate.
    """
    approved, pattern = selection.approved, plan.job.decoding.served_pattern(plan.job.languages)
    if approved is not None and not takes_new_pairs:
        approved = approved.filter(
            approved["is_correction"].to_numpy() | _have_passed(plan, approved["pair"].to_numpy())
        )
    if not approved:
        return VersionMemory(TranslationMemory([], [], {}), MemoryHashes())
    rows, pairs, counts, is_correction = (
        approved[name].to_numpy() for name in ("row", "pair", "count", "is_correction")
    )
    table = read_rows(folders_of(plan, plan.inputs.trainable), ["source", "target", "key"], rows)
    memory, chosen = memory_of(strings(table["source"]), strings(table["target"]), counts, is_correction, pattern)
    answering = None if plan.job.memory.exact else np.flatnonzero(is_correction[chosen]).tolist()
    memory = replace(memory, is_fuzzy=plan.job.memory.fuzzy, answering=answering)
    keys = table["key"].to_numpy()[chosen]
    return VersionMemory(
        memory, MemoryHashes(pairs, pairs[is_correction], pairs[chosen], keys, twin_keys(memory.sources, keys, pattern))
    )


def _have_passed(plan: Plan, pairs: np.ndarray) -> np.ndarray:
    if not plan.served:
        return np.zeros(len(pairs), bool)
    if plan.served.manifest().fingerprint.get("train") == plan.fingerprint["train"]:
        return np.ones(len(pairs), bool)
    lineage = Lineage.read(plan.served.pair_hashes)
    return is_among(pairs, distinct(lineage.train, lineage.held_out, MemoryHashes.of(plan.served).offered))


def served_memory(plan: Plan) -> MemoryResult:
    """Returns the figures of the memory that was served when the run began, going by its hashes."""
    given, entries = corrections_of(plan.inputs, plan.workspace), MemoryHashes.of(plan.served).pairs
    return MemoryResult(len(entries), len(given), int(is_among(given, entries).sum()))
