"""An input file as a run knows it: by its digest, a snapshot of its bytes and pairs, and the hashes of its pairs."""

from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from components.corpus import parts
from components.corpus.readers import Corpus
from components.corpus.split import LEFT_OUT, split
from components.tables import read_arrays, read_hashes, write_arrays
from components.workspace import Workspace
from serving.files import Place, remove

ERASED = "erased.npz"  # In a folder of parsed pairs: those whose text `prune --removed` blanked.


class Survey(NamedTuple):
    hashes: np.ndarray  # Of every line that is not blank.
    whole: np.ndarray  # bool, for each of them: whether both sides have text.


@dataclass(frozen=True)
class Input:
    corpus: Corpus
    digest: str
    weight: float

    def snapshot(self, workspace: Workspace) -> Corpus:
        """The same corpus, read from the workspace's copy, which no one else writes."""
        folder = workspace.snapshots / self.digest
        streams = (replace(stream, copy=str(folder / str(side))) for side, stream in enumerate(self.corpus.streams))
        return replace(self.corpus, streams=tuple(streams))

    def take_snapshot(self, workspace: Workspace) -> bool:
        """Reads the file once, so that its faults are told before any work starts. False if it has changed."""
        folder, snapshot = workspace.snapshots / self.digest, self.snapshot(workspace)
        try:
            for stream in snapshot.streams:
                stream.make_copy()
            if snapshot.digest() == self.digest:
                found = zip(*map(_survey, split(snapshot, folder)), strict=True)
                write_arrays(workspace.surveys / f"{self.digest}.npz", Survey(*map(np.concatenate, found))._asdict())
                parts.complete(folder)
        finally:
            if not parts.is_complete(folder):
                remove(folder)
        return parts.is_complete(folder)

    def split_snapshot(self, workspace: Workspace) -> Place:
        """The folder of its parts. A snapshot in a workspace of an earlier release holds only the bytes."""
        if not ((folder := workspace.snapshots / self.digest) / LEFT_OUT).exists():
            deque(split(self.snapshot(workspace), folder), 0)
        return folder

    def is_surveyed(self, workspace: Workspace) -> bool:
        return (workspace.surveys / f"{self.digest}.npz").exists()

    def survey(self, workspace: Workspace) -> Survey:
        return Survey(**read_arrays(workspace.surveys / f"{self.digest}.npz"))

    def is_parsed(self, workspace: Workspace, excluded: np.ndarray) -> bool:
        """Not if text was erased that is wanted again."""
        folder = workspace.pairs / self.digest
        return parts.is_complete(folder) and bool(np.isin(read_hashes(folder / ERASED), excluded).all())

    def is_held(self, workspace: Workspace, excluded: np.ndarray) -> bool:
        """Whether a run can do without the file itself."""
        has_text = parts.is_complete(workspace.snapshots / self.digest) or self.is_parsed(workspace, excluded)
        return has_text and self.is_surveyed(workspace)


def _survey(part: pa.Table) -> Survey:
    has_text = np.array([pc.binary_length(part[side]).to_numpy() > 0 for side in ("source", "target")])
    return Survey(part["pair"].to_numpy()[has_text.any(axis=0)], has_text.all(axis=0)[has_text.any(axis=0)])


def hashes_of(inputs: list[Input], workspace: Workspace, whole_only: bool = True) -> np.ndarray:
    surveys = [each.survey(workspace) for each in inputs]
    return np.concatenate([np.empty(0, "uint64"), *(s.hashes[s.whole] if whole_only else s.hashes for s in surveys)])
