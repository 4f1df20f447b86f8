"""Figures that tell whether a scheduled model is still being looked after."""

import itertools
from typing import Any

import numpy as np

from components.learnt import Learnt
from components.records import PUBLISHING, Record, now
from components.tables import read_hashes
from components.workspace import Workspace
from serving.version import versions_in


def health(workspace: Workspace, records: list[Record]) -> dict[str, Any]:
    served = workspace.served_version()
    learnt = Learnt.read(workspace.version(served).pair_hashes) if served else Learnt()
    published = [record.finished for record in records if record.status in PUBLISHING and record.version == served]
    since = itertools.takewhile(lambda record: record.status not in PUBLISHING, reversed(records))
    trainable = np.intersect1d(read_hashes(workspace.selected_pairs), read_hashes(workspace.current_pairs))
    return {
        "version": served,
        "served_age_seconds": int((now() - published[0]).total_seconds()) if published else None,
        "rejections_in_a_row": sum(record.status == "rejected" for record in since),
        "pairs_not_learnt": len(np.setdiff1d(trainable, learnt.train)),
    }


def removed_pairs_seen(workspace: Workspace) -> dict[int, int]:
    """For each version, how many of the pairs that it trained on were gone or excluded at the latest run."""
    current = read_hashes(workspace.current_pairs)
    seen = {version: Learnt.read(workspace.version(version).pair_hashes) for version in versions_in(workspace.serving)}
    return {
        version: len(np.setdiff1d(each.seen_pairs, current)) if len(current) else 0 for version, each in seen.items()
    }
