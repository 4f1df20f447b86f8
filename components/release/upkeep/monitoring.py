"""Figures that tell whether a scheduled model is still being looked after."""

import itertools
from datetime import UTC, datetime
from typing import Any

import numpy as np

from components.dataset.lineage import Lineage
from components.release.stamps import recorded_version
from components.tables import no_hashes, read_hashes
from components.workspace.folders import Workspace
from components.workspace.records import PUBLISHING, Record, now
from components.workspace.unused import latest_unused_files
from serving.files import DamagedFileError, Place, read_json_if_whole
from serving.version import versions_in


def health(workspace: Workspace, records: list[Record]) -> dict[str, Any]:
    """Returns the figures of `history --json`."""
    served = workspace.served_version()
    lineage = _lineage(workspace, served) if served else Lineage()
    made = served and recorded_version(workspace, served)  # Corrections do not make a model any younger.
    published = [record.finished for record in records if record.status in PUBLISHING and record.version == made]
    since = itertools.takewhile(lambda record: record.status not in PUBLISHING, reversed(records))
    trainable = np.intersect1d(_cached(workspace.selected_pairs), _cached(workspace.current_pairs))
    return {
        "version": served,
        "served_age_seconds": max(int((now() - published[0]).total_seconds()), 0) if published else None,
        "rejections_in_a_row": sum(record.status == "rejected" for record in since),
        "pairs_not_learnt": len(np.setdiff1d(trainable, lineage.train)),
        "unused_files": len(latest_unused_files(workspace.root, workspace.name)),
    }


def unfinished_since(workspace: Workspace, records: list[Record]) -> datetime | None:
    """Returns when the latest run began, if it has no final record. A killed process cannot write one."""
    if records and not records[-1].is_final:
        return records[-1].started
    if (attempt := read_json_if_whole(workspace.latest_attempt, str)) is None:
        return None
    started = datetime.fromtimestamp(int(workspace.latest_attempt.stat().st_mtime), UTC)
    return None if any(record.attempt == attempt or record.finished >= started for record in records) else started


def removed_pairs_seen(workspace: Workspace) -> dict[int, int]:
    """Returns, for each version, how many of the pairs that it trained on were gone or excluded at the latest run."""
    current = _cached(workspace.current_pairs)
    seen = {version: _lineage(workspace, version) for version in versions_in(workspace.serving)}
    return {
        version: len(np.setdiff1d(lineage.seen_pairs, current)) if len(current) else 0
        for version, lineage in seen.items()
    }


def _lineage(workspace: Workspace, version: int) -> Lineage:
    """Returns a version's lineage, or an empty one if it is damaged.

    `history` must work on a damaged workspace too, since it shows which version to go back to.
    """
    try:
        return Lineage.read(workspace.version(version).pair_hashes)
    except DamagedFileError:
        return Lineage()


def _cached(path: Place) -> np.ndarray:
    try:
        return read_hashes(path)
    except DamagedFileError:
        return no_hashes()
