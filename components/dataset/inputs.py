"""An input file as a run knows it: by its digest, a snapshot of its bytes and pairs, and the hashes of its pairs."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from components.corpus import parts
from components.corpus.cleaning.placeholders import placeholders_differ, spells_its_number_out
from components.corpus.entries import ENTRIES, entries_in, entry_hashes, extras_in
from components.corpus.hashing import distinct, is_among
from components.corpus.readers import Corpus
from components.corpus.split import split
from components.dataset.lineage import PairWeights
from components.dataset.texts import Texts
from components.tables import no_hashes, read_arrays, read_hashes, write_arrays
from components.workspace.folders import Workspace
from components.workspace.unused import UnusedFile
from serving.files import DamagedFileError, Place, read_json_if_whole, remove

ERASED = "erased.npz"  # In a folder of parsed pairs: those whose text `prune --removed` blanked.
_OF_EXTRAS = ("extras", "origins")
RULES = 2  # From 2 on, twins of held-out pairs are dropped, own patterns are masked, and cleaning keeps `OK`.


class FileHashes(NamedTuple):
    """The hashes of the pairs of one input file."""

    hashes: np.ndarray  # Of every line that is not blank.
    whole: np.ndarray  # bool, for each of them: whether both sides have text.
    entries: np.ndarray = no_hashes()  # Of those that the memory knows more about than their pair.
    extras: np.ndarray = no_hashes()  # The pair of each extra, which `components.corpus.entries` explains.
    origins: np.ndarray = no_hashes()  # For each extra: the pair that it is excluded with.


@dataclass(frozen=True)
class Input:
    """An input file, with the digest of its content and the weight of its entry."""

    corpus: Corpus
    digest: str
    weight: float
    is_synced: bool = False  # It has the approved pairs of a file of `sync.files`, and not that file's bytes.

    def snapshot(self, workspace: Workspace) -> Corpus:
        """Returns the same corpus, but read from the workspace's copy, which no one else writes."""
        folder = workspace.snapshots / self.digest
        streams = (replace(stream, copy=str(folder / str(side))) for side, stream in enumerate(self.corpus.streams))
        return replace(self.corpus, streams=tuple(streams))

    def take_snapshot(self, workspace: Workspace) -> bool:
        """Copies and parses the file, so that its faults are reported before any work starts.

        Returns False if the file has changed since its digest was taken.
        """
        folder, snapshot = workspace.snapshots / self.digest, self.snapshot(workspace)
        try:
            for stream in snapshot.streams:
                stream.make_copy()
            if snapshot.digest() == self.digest:
                write_arrays(workspace.file_hashes / f"{self.digest}.npz", _split(snapshot, folder)._asdict())
                parts.complete(folder)
        finally:
            if not parts.is_complete(folder):
                remove(folder)
        return parts.is_complete(folder)

    def has_file_hashes(self, workspace: Workspace) -> bool:
        """Whether the hashes of its pairs are cached. A damaged cache counts as none."""
        try:
            self.file_hashes(workspace)
        except DamagedFileError:
            return False
        return True

    def file_hashes(self, workspace: Workspace) -> FileHashes:
        return FileHashes(**read_arrays(workspace.file_hashes / f"{self.digest}.npz"))

    def is_parsed(self, workspace: Workspace, excluded: np.ndarray) -> bool:
        """Returns whether its parsed pairs are cached.

        They do not count if they lack erased text that is now wanted.
        """
        folder = workspace.pairs / self.digest
        try:
            return parts.is_complete(folder) and bool(np.isin(read_hashes(folder / ERASED), excluded).all())
        except DamagedFileError:
            return False

    def folder_of_text(self, workspace: Workspace, excluded: np.ndarray) -> Place:
        """Returns the folder that has each pair's `source`, `target` and `pair`, whether or not Ingest has run."""
        return (workspace.pairs if self.is_parsed(workspace, excluded) else workspace.snapshots) / self.digest

    def is_held(self, workspace: Workspace, excluded: np.ndarray) -> bool:
        """Returns whether the workspace holds the file's text and hashes, so that a run need not parse it again."""
        has_text = parts.is_complete(workspace.snapshots / self.digest) or self.is_parsed(workspace, excluded)
        return has_text and self.has_file_hashes(workspace)


@dataclass(frozen=True)
class Inputs:
    """All the input files of a run, and the warnings from reading them."""

    train: list[Input]
    dev: list[Input]
    tests: list[list[Input]]  # One list for each set.
    exclude: list[Input]
    warnings: list[str]
    rules: int = 1  # The version of the rules for choosing and masking pairs. Earlier releases stored none.
    corrections: list[Input] = field(default_factory=list)
    reader_version: int = 1  # That of the release which made this list.
    # By digest: how each file that keeps an earlier reading would be read now, or "" if no differently.
    outdated: dict[str, str] = field(default_factory=dict)
    texts: Texts = field(default_factory=dict)  # The monolingual files of each kind of synthetic data that is on.
    unused: list[UnusedFile] = field(default_factory=list)  # Training files that give this run nothing.

    @property
    def trainable(self) -> list[Input]:
        """The files through which a selection counts its rows."""
        return [*self.train, *self.corrections]

    @property
    def evaluated(self) -> list[Input]:
        return [*self.dev, *(file for test in self.tests for file in test)]


def latest_inputs(workspace: Workspace) -> Inputs | None:
    """Returns the inputs of the latest run, if they are known."""
    return read_json_if_whole(workspace.current_inputs, Inputs)


def _split(corpus: Corpus, folder: Place) -> FileHashes:
    """Writes the corpus's parts, and returns their hashes."""
    hashes, whole, entries = map(np.concatenate, zip(*map(_hash_part, split(corpus, folder)), strict=True))
    extras = extras_in(folder)
    entries = np.concatenate([entries, entry_hashes(extras)])
    return FileHashes(hashes, whole, entries, extras["pair"].to_numpy(), extras["origin"].to_numpy())


def _hash_part(part: pa.Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    has_text = np.array([pc.binary_length(part[side]).to_numpy() > 0 for side in ("source", "target")])
    pairs, is_filled, names = part["pair"].to_numpy(), has_text.any(axis=0), part.column_names
    senses = part["sense"].to_numpy() if "sense" in names else np.zeros_like(pairs)
    return pairs[is_filled], has_text.all(axis=0)[is_filled], (pairs ^ senses)[(senses != 0) | ("any_length" in names)]


def hashes_of(inputs: list[Input], workspace: Workspace, whole_only: bool = True) -> np.ndarray:
    """Returns the pair hashes of these files, in order. `whole_only` leaves out pairs that have an empty side."""
    file_hashes = [file.file_hashes(workspace) for file in inputs]
    return np.concatenate(
        [
            np.empty(0, "uint64"),
            *(cached.hashes[cached.whole] if whole_only else cached.hashes for cached in file_hashes),
        ]
    )


def extras_of(files: list[Input], workspace: Workspace, excluded: np.ndarray) -> np.ndarray:
    """Returns the pair hashes of these files' extras that are not excluded."""
    found = [file.file_hashes(workspace) for file in files]
    extras, origins = (np.concatenate([no_hashes(), *(getattr(of, name) for of in found)]) for name in _OF_EXTRAS)
    return extras[~is_among(extras, excluded) & ~is_among(origins, excluded)]


def excluded_entries(exclude: list[Input], workspace: Workspace) -> np.ndarray:
    """Returns the excluded pairs with their files' extras, so that a form which is no pair can be excluded too."""
    return np.concatenate([hashes_of(exclude, workspace), extras_of(exclude, workspace, no_hashes())])


def read_corrections(inputs: Inputs, workspace: Workspace) -> pa.Table:
    """Returns the corrections that are not excluded, as they stand in their files.

    It has the columns of `entries_in`, the number of each one's `file`, and `is_held` if it breaks its placeholders.
    """
    excluded = excluded_entries(inputs.exclude, workspace) if inputs.corrections else no_hashes()
    tables = [entries_in(file.folder_of_text(workspace, excluded)) for file in inputs.corrections]
    table = pa.concat_tables([ENTRIES.empty_table(), *tables])
    table = table.append_column("file", [np.repeat(np.arange(len(tables)), np.array(list(map(len, tables)), int))])
    table = table.filter(~is_among(table["pair"], excluded) & ~is_among(table["origin"], excluded))
    return table.append_column("is_held", [are_broken(table)])


def are_broken(entries: pa.Table) -> np.ndarray:
    """Does `breaks_placeholders` for each entry."""
    differ = placeholders_differ(entries["source"], entries["target"])
    rows = entries.filter(differ).select(["source", "target", "plural_form"]).to_pylist()
    differ[differ.copy()] = [not spells_its_number_out(**row) for row in rows]
    return differ


def usable_corrections(inputs: Inputs, workspace: Workspace) -> pa.Table:
    return (table := read_corrections(inputs, workspace)).filter(pc.invert(table["is_held"]))


def given_corrections(inputs: Inputs, workspace: Workspace) -> np.ndarray:
    """Returns the entry hashes of the corrections that are neither excluded nor held, as they stand in their files."""
    return entry_hashes(usable_corrections(inputs, workspace))


def corrections_of(inputs: Inputs, workspace: Workspace) -> np.ndarray:
    """Returns the distinct pair hashes of the corrections that may be trained on."""
    table = usable_corrections(inputs, workspace)
    return distinct(table.filter(pc.invert(table["is_extra"]))["pair"].to_numpy())


def wanted_pairs(inputs: Inputs, workspace: Workspace) -> np.ndarray:
    """Returns the distinct hashes of the training pairs, the corrections and their extras that are not excluded."""
    extras = extras_of(inputs.trainable, workspace, excluded_entries(inputs.exclude, workspace))
    read = distinct(hashes_of(inputs.trainable, workspace), extras)
    return read[~is_among(read, hashes_of(inputs.exclude, workspace))]


def weights_of_pairs(inputs: list[Input], workspace: Workspace) -> PairWeights:
    """Returns the weight that each pair gets from the entries that it occurs in."""
    if all(file.weight == 1 for file in inputs):
        return PairWeights()
    hashes = [hashes_of([file], workspace) for file in inputs]
    weights = np.repeat([file.weight for file in inputs], list(map(len, hashes)))
    return PairWeights.highest(np.concatenate(hashes), weights)


def unparsed(inputs: Inputs, workspace: Workspace) -> list[Input]:
    """Returns the files that Ingest has yet to parse, and whose snapshots pruning must therefore keep."""
    excluded = excluded_entries([file for file in inputs.exclude if file.has_file_hashes(workspace)], workspace)
    return [
        *(file for file in inputs.trainable if not file.is_parsed(workspace, excluded)),
        *(file for file in inputs.evaluated if not file.is_parsed(workspace, excluded[:0])),  # Exclusions spare these.
    ]
