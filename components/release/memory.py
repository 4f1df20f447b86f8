"""Which pairs a version's memory holds, and the hashes by which it is checked and hidden."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from components.corpus.entries import entry_hashes, sense_columns, senses_in
from components.corpus.hashing import digest_of, distinct, first_rows, is_among, source_key
from components.tables import no_hashes, read_arrays, strings, write_arrays
from serving.files import Place, read_json, write_json
from serving.memory.choosing import masked_sources, memory_of
from serving.memory.entries import TranslationMemory
from serving.version import Manifest, VersionFolder


@dataclass(frozen=True)
class MemoryHashes:
    """The hashes of a memory's pairs. From `pairs` on, the fields have a value for each entry.

    An entry's own hash is that of its pair XOR that of its sense, which is 0 for none.
    """

    offered: np.ndarray = field(default_factory=no_hashes)  # Every pair that the entries were chosen from.
    corrections: np.ndarray = field(default_factory=no_hashes)  # Entry hashes as they arrived, so one may recur.
    corrected: np.ndarray = field(default_factory=no_hashes)  # The pair of each of the corrections.
    pairs: np.ndarray = field(default_factory=no_hashes)
    keys: np.ndarray = field(default_factory=no_hashes)
    twin_keys: np.ndarray = field(default_factory=no_hashes)
    counts: np.ndarray = field(default_factory=no_hashes)  # How often each pair occurs. Format 2 does not say.
    senses: np.ndarray = field(default_factory=no_hashes)

    @classmethod
    def of(cls, version: VersionFolder | None) -> Self:
        if not version or not version.memory_hashes.exists():
            return cls()
        stored = read_arrays(version.memory_hashes)
        without_senses = {
            "corrected": stored["corrections"],
            "senses": np.zeros_like(stored["pairs"]),
        }  # Until format 4.
        return cls(**without_senses | stored)

    @property
    def entries(self) -> np.ndarray:
        return self.pairs ^ self.senses

    def write(self, path: Place) -> None:
        write_arrays(path, vars(self))

    def has_pairs_of(self, other: Self) -> bool:
        """Whether both have the very same entries, chosen from the same pairs."""
        return all(digest_of(getattr(self, name)) == digest_of(getattr(other, name)) for name in ("entries", "offered"))

    def holds_other_than(self, wanted: np.ndarray | None) -> bool:
        return wanted is not None and not is_among(self.offered, wanted).all()

    @property
    def figures(self) -> dict[str, Any]:
        """The fields of a record whose version has this memory."""
        given = distinct(self.corrections)
        corrections = {"given": len(given), "served": int(is_among(given, self.entries).sum())}
        return {"memory": {"entries": len(self.pairs)}, "corrections": corrections}

    def arrivals(self, given: np.ndarray) -> np.ndarray:
        """Returns the given corrections in their order of arrival: the known ones, and then the others as they stand.

        The ledger cannot tell, since a correction may bring back a translation that was first read long ago.
        """
        rows, known = {pair: row for row, pair in enumerate(given.tolist())}, self.corrections.tolist()
        unplaced, ordered = Counter(given.tolist()), []
        deleted = Counter(known) - unplaced
        for place, pair in enumerate(known):
            others = (other for other in itertools.islice(known, place, None) if other != pair)
            if deleted[pair] and pair in rows and rows[pair] > rows.get(next(others, None), len(given)):
                deleted[pair] -= 1  # Of a repeated pair, a later row is the one that is left.
            elif unplaced[pair]:
                unplaced[pair] -= 1
                ordered.append(pair)
        newer = []
        for pair in given[::-1].tolist():  # And its last rows are the new ones.
            if unplaced[pair]:
                unplaced[pair] -= 1
                newer.append(pair)
        return np.array(ordered + newer[::-1], "uint64")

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

    @classmethod
    def chosen_from(cls, rows: pa.Table, corrections: np.ndarray, kinds: Sequence[str], pattern: str) -> Self:
        """rows: distinct entries in their order of arrival, as `entries_in` has them, with `count` and maybe `key`.

        corrections: as `arrivals` gives them. kinds: as `MemorySettings` has them.
        """
        rows, text, chosen = surviving(rows, corrections, pattern)
        pairs, senses, counts = (rows[name].to_numpy() for name in ("pair", "sense", "count"))
        answering = None if "exact" in kinds else np.flatnonzero(is_among(pairs ^ senses, corrections)[chosen]).tolist()
        has_keys = "key" in rows.column_names
        keys = rows["key"].to_numpy()[chosen] if has_keys else np.fromiter(map(source_key, text.sources), "uint64")
        twins = twin_keys(text.sources, keys, pattern)
        corrected = pairs[pc.index_in(corrections, pa.array(pairs ^ senses)).to_numpy()]
        offered = pairs[first_rows(pairs)]
        hashes = MemoryHashes(
            offered, corrections, corrected, pairs[chosen], keys, twins, counts[chosen], senses[chosen]
        )
        return cls(replace(text, is_fuzzy="fuzzy" in kinds, answering=answering), hashes)

    def write(self, folder: Place) -> None:
        write_json(folder / "entries.json", self.text)
        self.hashes.write(folder / "hashes.npz")

    @classmethod
    def read(cls, folder: Place) -> Self:
        hashes = MemoryHashes(**read_arrays(folder / "hashes.npz"))
        return cls(read_json(folder / "entries.json", TranslationMemory), hashes)


def memory_of_versions(
    versions: Sequence[VersionFolder], manifest: Manifest, wanted: np.ndarray | None = None
) -> VersionMemory:
    """Returns the first version's entries and the last one's corrections as a memory for this manifest.

    wanted: the pairs that it may hold, if not all.
    """
    from serving.savedmodel.replacing import entries_of, senses_of  # Planning must not wait for TensorFlow.

    hashes, tables = list(map(MemoryHashes.of, versions)), []
    for version, own in zip(versions, hashes, strict=True):
        counts = own.counts if len(own.counts) else np.ones(len(own.pairs))
        source, target = (pa.array(side, pa.large_string()) for side in entries_of(version))
        columns = {"source": source, "target": target, **sense_columns(senses_of(version)), "sense": own.senses}
        tables.append(pa.table(columns | {"pair": own.pairs, "key": own.keys, "count": counts.astype("int64")}))

    def is_wanted(pairs: np.ndarray) -> np.ndarray:
        return np.ones(len(pairs), bool) if wanted is None else is_among(pairs, wanted)

    last = hashes[-1]
    corrections, corrected = (values[is_wanted(last.corrected)] for values in (last.corrections, last.corrected))
    tables[1:] = [table.filter(is_among(entry_hashes(table), corrections)) for table in tables[1:]]
    rows, offered = pa.concat_tables(tables), np.concatenate([hashes[0].offered, corrected])
    rows, offered = rows.take(first_rows(entry_hashes(rows))), offered[first_rows(offered)]
    rows = rows.filter(is_wanted(rows["pair"].to_numpy()))
    with_text = corrections[is_among(corrections, entry_hashes(rows))]  # The others have lost to later ones.
    memory = VersionMemory.chosen_from(rows, with_text, kinds_of(manifest), manifest.served_pattern)
    known = {"offered": offered[is_wanted(offered)], "corrections": corrections, "corrected": corrected}
    return replace(memory, hashes=replace(memory.hashes, **known))


def surviving(rows: pa.Table, corrections: np.ndarray, pattern: str) -> tuple[pa.Table, TranslationMemory, np.ndarray]:
    """Returns the rows with the corrections last, the memory of those that none overrules, and each entry's row."""
    rows = rows.take(np.argsort(_latest_places(entry_hashes(rows), corrections), kind="stable"))
    sides, is_correction = (strings(rows["source"]), strings(rows["target"])), is_among(entry_hashes(rows), corrections)
    return rows, *memory_of(*sides, rows["count"].to_numpy(), is_correction, pattern, senses_in(rows))


def kinds_of(manifest: Manifest) -> list[str]:
    return manifest.fingerprint.get("memory", "").split()


def _latest_places(entries: np.ndarray, corrections: np.ndarray) -> np.ndarray:
    """Returns where each entry last stands among the corrections, or else -1."""
    places, found = {entry: place for place, entry in enumerate(corrections.tolist())}, np.full(len(entries), -1)
    is_correction = is_among(entries, corrections)
    found[is_correction] = [places[entry] for entry in entries[is_correction].tolist()]
    return found


def twin_keys(sources: Sequence[str], keys: np.ndarray, pattern: str) -> np.ndarray:
    """Returns a hash that is equal for sources which differ only in their spans, case or punctuation.

    keys: the `source_key` of each source.
    """
    keys, masked = keys.copy(), masked_sources(sources, pattern)
    keys[list(masked)] = np.fromiter((source_key(source.with_one_mark) for source in masked.values()), "uint64")
    return keys
