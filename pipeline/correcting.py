"""A project's corrections and removals, as the server sees them."""

import sys
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from components.corpus.hashing import is_among, pair_hash
from components.corpus.readers import Pair
from components.dataset.inputs import hashes_of, latest_inputs
from components.release.memory import MemoryHashes
from components.release.stamps import Stamp
from components.tables import no_hashes
from components.workspace.correction_files import CorrectionFiles, is_held, tidy
from serving.corrections import Contents, Correction, Lacking
from serving.files import DamagedFileError
from serving.version import VersionFolder

EXCLUDED = "data.exclude lists this pair, so it is neither served nor trained on."


class StoredCorrections:
    """The `ProjectCorrections` of a configuration."""

    def __init__(self, files: CorrectionFiles, config: Path, overrides: Sequence[str] = ()) -> None:
        self.files, self._config, self._overrides = files, config, overrides

    def store(self, corrections: Sequence[Correction] = (), removals: Sequence[tuple[str, str]] = ()) -> list[str]:
        held = self.files.store(corrections, removals)
        pairs = np.array([pair_hash(Pair(*tidy(correction)[:2])) for correction in corrections], "uint64")
        return [
            why or EXCLUDED * bool(is_out) for why, is_out in zip(held, is_among(pairs, self._excluded()), strict=True)
        ]

    def stamp(self) -> Hashable:
        return self.files.corrections.stamp(), self.files.removals.stamp()

    def contents_of(self, version: VersionFolder) -> Contents:
        return Contents(MemoryHashes.of(version).pairs, Stamp.of(version).stored)

    def lacking_in(self, contents: Contents) -> Lacking:
        lines, removed = self.files.corrections.read(), self.files.removals.read().hashes
        rows = _later_rows(lines.hashes, contents.stored)
        rows = rows[~is_among(lines.hashes[rows], np.append(removed, self._excluded()))]
        stored = list(lines.by_number.values())
        corrections = [stored[row] for row in rows if not is_held(stored[row])]
        return Lacking(corrections, np.flatnonzero(is_among(contents.entries, removed)).tolist())

    def publishing_command(self) -> list[str]:
        overrides = [f"--set={override}" for override in self._overrides]
        return [sys.executable, "-P", "-m", "pipeline.cli", "correct", *overrides, "--", str(self._config)]

    def _excluded(self) -> np.ndarray:
        """Returns the pairs of `data.exclude`, as they were last read."""
        workspace, removals = self.files.workspace, self.files.removals.path.name
        with suppress(DamagedFileError, PermissionError):
            if workspace.job.data.exclude and (inputs := latest_inputs(workspace)):
                files = [file for file in inputs.exclude if Path(file.corpus.paths[0]).name != removals]
                return hashes_of(files, workspace)
        return no_hashes()


def _later_rows(now: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Returns the rows of `now` that `before` lacks. Of a pair that occurs more often now, they are its last ones."""
    if np.array_equal(now[: len(before)], before):
        return np.arange(len(before), len(now))
    left, rows = Counter(before.tolist()), []  # Someone has edited the file.
    for row, pair in enumerate(now.tolist()):
        left[pair] -= 1
        if left[pair] < 0:
            rows.append(row)
    return np.array(rows, int)
