"""Publishes a project's corrections and removals without a run, and also while one trains."""

import uuid
from dataclasses import dataclass, replace

import numpy as np

from components.corpus.hashing import digest_of, distinct
from components.dataset.inputs import Inputs, given_corrections, hashes_of, latest_inputs, wanted_pairs
from components.dataset.intake import with_todays_corrections
from components.dataset.stored_inputs import stored_hashes
from components.release.assembly import prove, write_with_weights_of
from components.release.commit import commit_amendment, finish_commit, with_retries
from components.release.corrected_memory import corrected_memory
from components.release.footing import Footing
from components.release.manifests import as_partial, kept_weights, with_fields
from components.release.memory import MemoryHashes
from components.release.stamps import Stamp, recorded_version
from components.release.version_folders import remove_version
from components.release.versions import next_version_number
from components.tables import write_hashes
from components.workspace.folders import Workspace
from components.workspace.records import SETTLED, latest_record
from model.errors import InputError
from serving.files import Place, copy_file, remove, write_json
from serving.version import VersionFolder, versions_in

FEWEST_KEPT = 2  # A server may still be reading the last but one.


@dataclass(frozen=True)
class Amended:
    version: int | None  # Served afterwards, unless no version for these languages exists.
    is_new: bool
    warnings: list[str]


def amend(workspace: Workspace) -> Amended:
    """Gives the served version today's corrections and removals. The training files count as the last run read them."""
    return with_retries(workspace, lambda: _amend(workspace))


def _amend(workspace: Workspace) -> Amended:
    finish_commit(workspace)
    served, earlier = workspace.served_version(), latest_inputs(workspace)
    if served is not None and workspace.version(served).manifest().languages != workspace.job.languages:
        return Amended(None, False, [])
    if not earlier:
        if served is None:
            return Amended(None, False, [])
        raise InputError(
            f"{workspace.current_inputs} is missing or damaged. `transloom run` mends that, and publishes."
        )
    inputs = with_todays_corrections(workspace, earlier)
    excluded = hashes_of(inputs.exclude, workspace)
    for file in inputs.train:
        if not file.is_held(workspace, excluded) and not file.take_snapshot(workspace):
            raise InputError(f"The workspace no longer has the text of {file.corpus}. `transloom run` reads it again.")
    # First, since it is by these that a run under way learns of them.
    write_json(workspace.current_inputs, replace(inputs, warnings=earlier.warnings))
    write_hashes(workspace.current_pairs, wanted_pairs(inputs, workspace))
    _forget_superseded(workspace, earlier, inputs)
    number = served and publish_amendment(workspace, inputs, served)
    return Amended(number, number != served, inputs.warnings)


def publish_amendment(workspace: Workspace, inputs: Inputs, served: int) -> int:
    """Returns the version that has these inputs' corrections and removals, which may be the served one."""
    base, stored = workspace.version(served), stored_hashes(workspace, inputs)
    if np.array_equal(stored, Stamp.of(base).stored) and not lags_behind(workspace, inputs, base):
        return served
    base.check()
    scratch, number = workspace.staged / uuid.uuid4().hex[:12], next_version_number(workspace)
    try:
        version = write_corrected(workspace, inputs, base, scratch)
        if base.ledger.exists():
            copy_file(base.ledger, version.ledger)
        commit_amendment(workspace, version, number, served, Stamp(stored, recorded_version(workspace, served)))
    finally:
        remove(scratch)
    _prune_amendments(workspace, number)
    return number


def lags_behind(workspace: Workspace, inputs: Inputs, version: VersionFolder, wanted: np.ndarray | None = None) -> bool:
    """Whether its memory lacks one of these corrections, or holds a pair that is not wanted."""
    memory, wanted = MemoryHashes.of(version), wanted_pairs(inputs, workspace) if wanted is None else wanted
    has_corrections = np.array_equal(memory.arrivals(given_corrections(inputs, workspace)), memory.corrections)
    return memory.holds_other_than(wanted) or not has_corrections


def write_corrected(
    workspace: Workspace, inputs: Inputs, source: VersionFolder, path: Place, latest: VersionFolder | None = None
) -> VersionFolder:
    """Writes `source` with these inputs' corrections and removals. latest: knows their order, if `source` does not."""
    memory, removed = corrected_memory(workspace, inputs, source, latest)
    given = distinct(memory.hashes.corrections)
    manifest = kept_weights(source, source.manifest().run)
    manifest = with_fields(manifest, {"corrections": digest_of(given)} if len(given) else {}, ("corrections",))
    prove(version := write_with_weights_of(source, as_partial(manifest) if removed else manifest, memory, path), source)
    return version


def _prune_amendments(workspace: Workspace, served: int) -> None:
    """Only amendments of the served weights go, so no number of them takes away what a run or a rollback needs."""
    footing, last = Footing.read(workspace), latest_record(workspace, SETTLED)
    amended, needed = recorded_version(workspace, served), {footing and footing.baseline, last and last.version}
    amendments = [number for number in versions_in(workspace.serving) if number > amended]
    for number in {*amendments[: -max(workspace.job.keep.versions, FEWEST_KEPT)]} - needed:
        remove_version(workspace.version(number))
    if not workspace.intent.exists():
        remove(workspace.staged)  # What killed commands have left.


def _forget_superseded(workspace: Workspace, earlier: Inputs, inputs: Inputs) -> None:
    footing = Footing.read(workspace)
    needed = [*inputs.trainable, *inputs.evaluated, *inputs.exclude, *(footing.files if footing else ())]
    for digest in {file.digest for file in earlier.corrections + earlier.exclude} - {file.digest for file in needed}:
        remove(workspace.file_hashes / f"{digest}.npz")
        remove(workspace.snapshots / digest)
