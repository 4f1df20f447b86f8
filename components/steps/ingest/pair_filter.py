"""Drops training rows by rule, and counts each under the first rule that it breaks."""

import numpy as np
import pyarrow.compute as pc

from components.corpus import parts
from components.tables import no_hashes, read_table
from serving.files import Place

_HASHES = ("pair", "key", "source_hash")
_OTHERS = {"file": "uint32", "weight": "float32", "any_length": "bool"}


class RowFilter:
    """Holds columns of numbers for the rows that are still kept, and none of their text."""

    def __init__(self, columns: dict[str, np.ndarray]) -> None:
        self._columns = columns | {"row": np.arange(len(next(iter(columns.values()))))}
        self.dropped_rows: dict[str, np.ndarray] = {}  # By reason, ascending.

    @property
    def dropped(self) -> dict[str, int]:
        return {reason: len(rows) for reason, rows in self.dropped_rows.items()}

    def __len__(self) -> int:
        return len(self._columns["row"])

    def __getitem__(self, column: str) -> np.ndarray:
        return self._columns[column]

    def __setitem__(self, column: str, values: np.ndarray) -> None:
        self._columns[column] = values

    def drop(self, reason: str, unwanted: np.ndarray) -> None:
        """Drops rows and records them under `reason`. `unwanted` has a bool for each row that is still kept."""
        if unwanted.any():
            rows = self["row"][unwanted]
            self.dropped_rows[reason] = np.sort(np.concatenate([self.dropped_rows.get(reason, rows[:0]), rows]))
            self._columns = {name: values[~unwanted] for name, values in self._columns.items()}

    def keep_highest(self, reason: str, column: str, rank: np.ndarray) -> None:
        """Of rows that are equal in `column`, keeps the first of those with the highest rank."""
        order = np.argsort(-rank, kind="stable")
        unwanted = np.ones(len(self), "bool")
        unwanted[order[np.unique(self[column][order], return_index=True)[1]]] = False
        self.drop(reason, unwanted)


class PairFilter(RowFilter):
    """Holds the hashes and lengths of the pairs that are still kept."""

    def __init__(self, folders: list[Place], weights: list[float]) -> None:
        found = [
            _describe(part, number, weight)
            for number, (folder, weight) in enumerate(zip(folders, weights, strict=True))
            for part in parts.parts_of(folder)
        ]
        nothing = dict.fromkeys((*_HASHES, "sense", "shorter"), no_hashes())
        found = found or [nothing | {name: np.empty(0, kind) for name, kind in _OTHERS.items()}]
        super().__init__({name: np.concatenate([part[name] for part in found]) for name in found[0]})


def _describe(part: Place, file: int, weight: float) -> dict[str, np.ndarray]:
    table = read_table(part)
    lengths = [pc.utf8_length(table[side]).to_numpy() for side in ("source", "target")]
    contexts = table["context"].to_numpy() if "context" in table.column_names else np.uint64(0)
    return {
        **{name: table[name].to_numpy() for name in _HASHES},
        "sense": table["source_hash"].to_numpy() ^ contexts,  # Equal for one source in one context.
        "shorter": np.minimum(*lengths),
        "file": np.full(len(table), file, "uint32"),
        "weight": np.full(len(table), weight, "float32"),
        "any_length": table["any_length"].to_numpy()
        if "any_length" in table.column_names
        else np.zeros(len(table), bool),
    }
