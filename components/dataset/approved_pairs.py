"""The pairs that a project's files approve today, read without a run."""

import tempfile
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from components.corpus.entries import entries_in
from components.corpus.hashing import is_among
from components.dataset.held import read_held
from components.dataset.inputs import Input, excluded_entries, usable_corrections
from components.dataset.intake import read_inputs
from components.settings import SyntheticSettings
from components.workspace.folders import Workspace
from serving.corrections import Correction
from serving.memory.choosing import memory_of
from serving.segments import Sense


class Placed(NamedTuple):
    pair: Correction
    file: str
    line: int


class ApprovedPairs(NamedTuple):
    pairs: list[Placed]  # No two have the same texts and sense.
    passed_over: int  # How many more there are than were wanted.
    warnings: list[str]


def approved_pairs(workspace: Workspace, most: int) -> ApprovedPairs:
    """Returns the training pairs and the corrections, without those that are excluded, held or overruled.

    most: of the training pairs. Each file gets an equal share, so a large public corpus does not drown a team's own.
    """
    job = workspace.job
    with tempfile.TemporaryDirectory() as folder:  # A run may be at work in the real one.
        data = replace(job.data, dev=(), test=(), settle_seconds=0)
        scratch = Workspace(replace(job, workspace=folder, data=data, synthetic=SyntheticSettings()))
        if workspace.downloads.exists():
            scratch.downloads = workspace.downloads
        inputs = read_inputs(scratch)
        excluded = excluded_entries(inputs.exclude, scratch)
        sizes = [int(file.file_hashes(scratch).whole.sum()) for file in inputs.train]
        share, found = _share(sizes, most), list[Placed]()
        for file in inputs.train:
            table = entries_in(file.folder_of_text(scratch, excluded))
            if len(table) > share and sum(sizes) > most:
                table = table.take(np.linspace(0, len(table) - 1, share, dtype=int))
            table = table.filter(~is_among(table["pair"], excluded) & ~is_among(table["origin"], excluded))
            found += [_placed(row, file) for row in table.to_pylist() if not row["is_extra"]]
        rows = usable_corrections(inputs, scratch).to_pylist()
    held = {(pair.source, pair.target) for pair in read_held(workspace)}
    corrections = [_placed(row, inputs.corrections[row["file"]]) for row in rows if not row["is_extra"]]
    pairs = _standing([one for one in found if one.pair[:2] not in held], corrections, job.decoding.span_pattern)
    return ApprovedPairs(pairs, sum(max(size - share, 0) for size in sizes), inputs.warnings)


def _share(sizes: list[int], most: int) -> int:
    """Returns how many pairs a file may give, when the smaller ones give all of theirs."""
    for place, size in enumerate(sorted(sizes)):
        if size > (share := most // (len(sizes) - place)):
            return max(share, 1)
        most -= size
    return max(sizes, default=0)


def _placed(row: dict, file: Input) -> Placed:
    pair = Correction(row["source"].strip(), row["target"].strip(), row["context_text"], row["plural_form"])
    return Placed(pair, str(file.corpus), row["line"])


def _standing(pairs: list[Placed], corrections: list[Placed], pattern: str) -> list[Placed]:
    latest = dict[Correction, Placed]()
    for one in (*pairs, *corrections):
        latest.pop(one.pair, None)  # The order is that of arrival.
        latest[one.pair] = one
    corrected, entries = {one.pair for one in corrections}, list(latest.values())
    sources, targets = ([pair[side] for pair in latest] for side in (0, 1))
    is_correction, senses = (
        np.array([pair in corrected for pair in latest], bool),
        [Sense(*pair[2:]) for pair in latest],
    )
    kept = memory_of(sources, targets, np.ones(len(latest), int), is_correction, pattern, senses).pairs
    return [entries[place] for place in kept]
