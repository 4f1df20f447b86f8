"""A memory as a reviewer searches it: a version's entries, and over them the decisions that it lacks."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from serving.corrections import Correction, Lacking
from serving.memory.choosing import memory_of
from serving.segments import Sense
from serving.server.review import Entry

_SENSE = ["source", "context", "plural_form"]
_BATCH = 4_096
SCHEMA = pa.schema(
    [*((name, pa.large_string()) for name in Correction._fields), ("times", pa.int64()), ("is_correction", pa.bool_())]
)


class SearchedMemory:
    """Arrow does all that takes a look at every entry, so Python sees only a page of them."""

    def __init__(self, entries: pa.Table, stands: np.ndarray | None = None, rivals: np.ndarray | None = None) -> None:
        """stands: bool [entries], false for those that a decision has replaced. rivals: the rows that may conflict."""
        self._entries = entries
        self._stands = np.ones(len(entries), bool) if stands is None else stands
        self._rivals = _with_repeated_source(entries) if rivals is None else rivals

    def __len__(self) -> int:
        return int(self._stands.sum())

    def pairs(self) -> Iterator[Correction]:
        batches = self._entries.select(Correction._fields).to_batches(_BATCH)
        rows = (row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True))
        return map(Correction._make, itertools.compress(rows, self._stands))

    def after(self, lacking: Lacking, pattern: str) -> "SearchedMemory":
        """Returns the memory with what its version lacks. pattern: that of the version's protected spans."""
        if not any(lacking):
            return self
        stands = self._stands.copy()
        stands[list(lacking.removed)] = False
        touched = self._rows_of(pair.source for pair in lacking.corrections)
        entries = {entry.pair: entry for entry in self._at(touched[stands[touched]])}
        for pair in lacking.corrections:
            entries.pop(pair, None)  # The order is that of arrival.
            entries[pair] = Entry(pair, 1, True)
        stands[touched], added = False, _standing(list(entries.values()), pattern)
        rivals = np.append(pc.list_flatten(self._conflicts).to_numpy(), len(stands) + np.arange(len(added)))
        stands = np.append(stands, np.ones(len(added), bool))
        return SearchedMemory(pa.concat_tables([self._entries, added]), stands, rivals[stands[rivals]])

    def search(self, query: str, page: slice) -> tuple[int, list[Entry]]:
        """The shortest text that has the query comes first, so a source that is the query leads the list."""
        lengths = self._lengths_with(unicodedata.normalize("NFC", query))
        rows = np.flatnonzero(self._stands & np.isfinite(lengths))
        if not (wanted := min(page.stop, len(rows))):
            return len(rows), []
        near = rows[lengths[rows] <= np.partition(lengths[rows], wanted - 1)[wanted - 1]]  # Only these are sorted.
        keys = _taken(self._entries.select(Correction._fields), near).append_column("length", [lengths[near]])
        order = pc.sort_indices(keys, [(name, "ascending") for name in ("length", *_SENSE, "target")]).to_numpy()
        return len(rows), self._at(near[order[page]])

    def conflicts(self, page: slice) -> tuple[int, list[Correction]]:
        firsts = np.array([rows[0] for rows in self._conflicts[page].to_pylist()], int)
        pairs = [entry.pair for entry in self._at(firsts)]
        return len(self._conflicts), [pair._replace(context=_binding(pair.context)) for pair in pairs]

    def translations(self, pairs: Sequence[Correction]) -> list[list[Entry]]:
        entries = self._at(self._rows_of(pair.source for pair in pairs))

        def of(pair: Correction) -> list[Entry]:
            times = Counter[str]()
            for (source, target, context, form), count, _ in entries:
                if (source, form) == (pair.source, pair.plural_form) and pair.context in (context, _binding(context)):
                    times[target] += count
            return [Entry(pair._replace(target=target), count) for target, count in times.most_common()]

        return list(map(of, pairs))

    @cached_property
    def _conflicts(self) -> pa.ChunkedArray:
        """The rows of each sense with several translations. The most frequent come first, since they matter most."""
        rivals = _taken(self._entries, self._rivals).append_column("row", [self._rivals])
        contexts = pc.if_else(pc.utf8_is_decimal(rivals["context"]), "", rivals["context"])  # As `_binding` does.
        rivals = rivals.drop_columns("context").append_column("context", contexts)
        figures = [("row", "list"), ("times", "sum"), ("target", "min"), ("target", "max")]
        senses = rivals.group_by(_SENSE, use_threads=False).aggregate(figures)
        several = senses.filter(pc.not_equal(senses["target_min"], senses["target_max"]))
        return several.sort_by([("times_sum", "descending"), *((name, "ascending") for name in _SENSE)])["row_list"]

    def _lengths_with(self, query: str) -> np.ndarray:
        """Returns the length of each entry's shortest field with the query, in any case, or infinity if it has none."""
        if not query:
            return np.ones(len(self._entries))
        lengths = np.full(len(self._entries), np.inf)
        for rank, field in enumerate(("source", "target", "context")):
            has = pc.match_substring(self._entries[field], query, ignore_case=True).to_numpy()
            own = pc.binary_length(self._entries[field]).to_numpy() + rank / 3
            lengths = np.where(has, np.minimum(lengths, own), lengths)
        return lengths

    def _rows_of(self, sources: Iterable[str]) -> np.ndarray:
        has_source = pc.is_in(self._entries["source"], pa.array(set(sources), pa.large_string())).to_numpy()
        return np.flatnonzero(has_source & self._stands)

    def _at(self, rows: np.ndarray) -> list[Entry]:
        ascending, places = np.unique(rows, return_inverse=True)
        found = [list(row.values()) for row in _taken(self._entries, ascending).to_pylist()]
        return [Entry(Correction(*found[place][:-2]), *found[place][-2:]) for place in places]


def _with_repeated_source(entries: pa.Table) -> np.ndarray:
    sources = pc.index_in(entries["source"], entries["source"]).to_numpy()  # The first row that has each.
    return np.flatnonzero(np.bincount(sources)[sources] > 1)


def _standing(entries: list[Entry], pattern: str) -> pa.Table:
    """Returns those that no correction among them overrules, by the very rules of a version's memory."""
    sources, targets, contexts, forms = ([entry.pair[field] for entry in entries] for field in range(4))
    times = np.array([entry.times for entry in entries], "int64")
    is_correction = np.array([entry.is_correction for entry in entries], bool)
    kept = memory_of(sources, targets, times, is_correction, pattern, list(map(Sense, contexts, forms))).pairs
    return pa.table([sources, targets, contexts, forms, times, is_correction], schema=SCHEMA).take(kept)


def _binding(context: str) -> str:
    return context * Sense(context).binds


def _taken(table: pa.Table, ascending: np.ndarray) -> pa.Table:
    """Arrow's `take` would first join the table's chunks, which copies all of its text."""
    wanted = np.zeros(len(table), bool)
    wanted[ascending] = True
    return table.filter(wanted)
