"""Which pairs a version's memory holds, and the hashes by which it is checked and hidden."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from components.corpus.hashing import digest_of, distinct, is_among, source_key
from components.tables import no_hashes, read_arrays, strings, write_arrays
from serving.files import Place, read_json, write_json
from serving.memory.choosing import memory_of, rows_with_spans
from serving.memory.entries import MaskedSource, TranslationMemory
from serving.version import Manifest, VersionFolder


@dataclass(frozen=True)
class MemoryHashes:
    """The hashes of a memory's pairs. From `pairs` on, the fields have a value for each entry."""

    offered: np.ndarray = field(default_factory=no_hashes)  # Every pair that the entries were chosen from.
    corrections: np.ndarray = field(default_factory=no_hashes)  # As they arrived, so a pair may occur again.
    pairs: np.ndarray = field(default_factory=no_hashes)
    keys: np.ndarray = field(default_factory=no_hashes)
    twin_keys: np.ndarray = field(default_factory=no_hashes)
    counts: np.ndarray = field(default_factory=no_hashes)  # How often each pair occurs. Format 2 does not say.

    @classmethod
    def of(cls, version: VersionFolder | None) -> Self:
        return cls(**read_arrays(version.memory_hashes)) if version and version.memory_hashes.exists() else cls()

    def write(self, path: Place) -> None:
        write_arrays(path, vars(self))

    def has_pairs_of(self, other: Self) -> bool:
        """Whether both have the very same entries, chosen from the same pairs."""
        return all(digest_of(vars(self)[name]) == digest_of(vars(other)[name]) for name in ("pairs", "offered"))

    def holds_other_than(self, wanted: np.ndarray | None) -> bool:
        return wanted is not None and not is_among(self.offered, wanted).all()

    @property
    def figures(self) -> dict[str, Any]:
        """The fields of a record whose version has this memory."""
        given = distinct(self.corrections)
        corrections = {"given": len(given), "served": int(is_among(given, self.pairs).sum())}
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
        """rows: distinct pairs in their order of arrival, with `source`, `target`, `pair`, `count` and maybe `key`.

        corrections: as `arrivals` gives them. kinds: as `MemorySettings` has them.
        """
        rows = rows.take(np.argsort(latest_places(rows["pair"].to_numpy(), corrections), kind="stable"))
        pairs, counts = rows["pair"].to_numpy(), rows["count"].to_numpy()
        is_correction = is_among(pairs, corrections)
        text, chosen = memory_of(strings(rows["source"]), strings(rows["target"]), counts, is_correction, pattern)
        answering = None if "exact" in kinds else np.flatnonzero(is_correction[chosen]).tolist()
        has_keys = "key" in rows.column_names
        keys = rows["key"].to_numpy()[chosen] if has_keys else np.fromiter(map(source_key, text.sources), "uint64")
        twins = twin_keys(text.sources, keys, pattern)
        hashes = MemoryHashes(pairs, corrections, pairs[chosen], keys, twins, counts[chosen])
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
    from serving.savedmodel.replacing import entries_of  # Planning must not wait for TensorFlow.

    hashes, tables = list(map(MemoryHashes.of, versions)), []
    for version, own in zip(versions, hashes, strict=True):
        counts = own.counts if len(own.counts) else np.ones(len(own.pairs))
        source, target = (pa.array(side, pa.large_string()) for side in entries_of(version))
        columns = [source, target, own.pairs, own.keys, counts.astype("int64")]
        tables.append(pa.table(columns, ["source", "target", "pair", "key", "count"]))

    def kept(pairs: np.ndarray) -> np.ndarray:
        firsts = np.sort(np.unique(pairs, return_index=True)[1])
        return firsts if wanted is None else firsts[is_among(pairs[firsts], wanted)]

    corrections = hashes[-1].corrections
    tables[1:] = [table.filter(is_among(table["pair"].to_numpy(), corrections)) for table in tables[1:]]
    rows, offered = pa.concat_tables(tables), np.concatenate([hashes[0].offered, corrections])
    corrections = corrections if wanted is None else corrections[is_among(corrections, wanted)]
    rows = rows.take(kept(rows["pair"].to_numpy()))
    memory = VersionMemory.chosen_from(rows, corrections, kinds_of(manifest), manifest.served_pattern)
    return replace(memory, hashes=replace(memory.hashes, offered=offered[kept(offered)]))


def kinds_of(manifest: Manifest) -> list[str]:
    return manifest.fingerprint.get("memory", "").split()


def latest_places(pairs: np.ndarray, corrections: np.ndarray) -> np.ndarray:
    """Returns where each pair last stands among the corrections, or else -1."""
    places, found = {pair: place for place, pair in enumerate(corrections.tolist())}, np.full(len(pairs), -1)
    is_correction = is_among(pairs, corrections)
    found[is_correction] = [places[pair] for pair in pairs[is_correction].tolist()]
    return found


def twin_keys(sources: Sequence[str], keys: np.ndarray, pattern: str) -> np.ndarray:
    """Returns a hash that is equal for sources which differ only in their spans, case or punctuation.

    keys: the `source_key` of each source.
    """
    keys, rows = keys.copy(), rows_with_spans(sources, pattern)
    masked = (MaskedSource(sources[row], pattern).with_one_mark for row in rows)
    keys[rows] = np.fromiter(map(source_key, masked), "uint64", len(rows))
    return keys
