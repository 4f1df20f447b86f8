"""Finds the pairs that a run holds for review: the doubtful ones among its new pairs, and those held before."""

import itertools
import logging
import time
from collections.abc import Iterator
from operator import attrgetter

import numpy as np
import pyarrow as pa

from components.corpus import parts
from components.corpus.hashing import distinct, first_rows, is_among
from components.dataset.held import Checked, HeldPair
from components.dataset.lineage import Lineage
from components.release.memory import MemoryHashes
from components.release.plan import Plan, folders_of, named_folders
from components.steps.ingest.checking.chain import State
from components.steps.ingest.checking.examiner import skilled_model
from components.steps.ingest.checking.judge import judge_rows
from components.tables import count_rows, read_table, strings

log = logging.getLogger("transloom")

MOST_SCORED = 50_000  # By the model, in one run. Beyond that, it scores evenly spaced rows of the largest files.
_MOST_WARNINGS = 5
_SLIPPED = "Its translation seems to belong to the source {}, as if the file had slipped."
_REASONS = {
    State.TWO_LATE: _SLIPPED.format("two rows earlier"),
    State.ONE_LATE: _SLIPPED.format("one row earlier"),
    State.ONE_EARLY: _SLIPPED.format("one row later"),
    State.TWO_EARLY: _SLIPPED.format("two rows later"),
    State.SHUFFLED: "It lies among pairs whose sides do not belong together, as if they were shuffled.",
    State.STRAY: "Its translation seems to have nothing to do with its source.",
}


def held_pairs(
    plan: Plan, pair_of_row: np.ndarray, file_of_row: np.ndarray, rows: np.ndarray, corrections: np.ndarray
) -> list[HeldPair]:
    """Checks the pairs that have not been checked, and returns all that are held, in the order of their files.

    pair_of_row, file_of_row: for every row of the trainable files. rows: those that would be used, ascending.
    """
    if not plan.job.cleaning.doubtful:
        return []
    served = Lineage.read(plan.base.pair_hashes) if plan.base else Lineage()
    known = distinct(served.train, served.held_out, served.seen_pairs, MemoryHashes.of(plan.base).offered)
    rows = rows[first_rows(pair_of_row[rows])]
    rows = rows[~is_among(pair_of_row[rows], corrections)]
    is_known = is_among(pair_of_row[rows], known)
    good, rows = rows[is_known], rows[~is_known]

    checked = Checked.read(plan.workspace)
    stays = is_among(checked.pairs, pair_of_row) & ~is_among(checked.pairs, known)
    if not is_among(checked.pairs[checked.doubts > 0], pair_of_row).all():
        # A file has been mended. Its good pairs that were held for their neighbours' sake get another check.
        changed = file_of_row[rows[~is_among(pair_of_row[rows], checked.pairs)]]
        of_changed = pair_of_row[rows[np.isin(file_of_row[rows], changed)]]
        stays &= (checked.doubts == 0) | ~is_among(checked.pairs, of_changed)
    checked = checked.where(stays)
    if len(new := rows[~is_among(pair_of_row[rows], checked.pairs)]):
        # Pairs that the weights have not trained on show best what the model can do.
        good = good[np.lexsort((pair_of_row[good], ~is_among(pair_of_row[good], served.held_out)))]
        checked = checked.with_more(pair_of_row[new], _judged(plan, new, good))
    checked.write(plan.workspace)

    held = checked.where(checked.doubts > 0)
    doubts = dict(zip(held.pairs.tolist(), held.doubts.tolist(), strict=True))
    return list(_described(plan, rows[is_among(pair_of_row[rows], held.pairs)], doubts))


def _judged(plan: Plan, new: np.ndarray, good: np.ndarray) -> np.ndarray:
    """Returns the `State` of each of the new rows. good: those of pairs that the served version has."""
    started, score = time.monotonic(), skilled_model(plan, good, new)
    log.info("Checking %s new pair(s) by %s", f"{len(new):,}", "the model" if score else "their lengths and words")
    sizes = [count_rows(part) for folder in folders_of(plan, plan.inputs.train) for part in parts.parts_of(folder)]
    most = quota(np.diff(np.searchsorted(new, np.cumsum([0, *sizes]))), MOST_SCORED)
    states = [
        judge_rows(strings(table["source"]), strings(table["target"]), rows, score, -(-len(rows) // most))
        for _, table, rows, _ in _parts_with(plan, new)
    ]
    log.info("Checked them in %.0f s", time.monotonic() - started)
    return np.concatenate(states)


def quota(counts: np.ndarray, total: int) -> int:
    """Returns the most that each may take, so that all together take no more than `total`. It is at least 1."""
    for left, count in zip(range(len(counts), 0, -1), np.sort(counts).tolist(), strict=True):
        if count * left > total:
            return max(total // left, 1)
        total -= count
    return int(counts.max())


def _parts_with(plan: Plan, rows: np.ndarray) -> Iterator[tuple[str, pa.Table, np.ndarray, int]]:
    """Yields each part that has some of these rows: its file's name, its table, those rows, and the rows before it."""
    start = 0
    for name, folder in named_folders(plan, plan.inputs.trainable) if len(rows) else ():
        first = start
        for part in parts.parts_of(folder):
            stop = start + count_rows(part)
            if len(chosen := rows[slice(*np.searchsorted(rows, [start, stop]))]):
                yield name, read_table(part), chosen - start, start - first
            start = stop


def _described(plan: Plan, rows: np.ndarray, doubts: dict[int, int]) -> Iterator[HeldPair]:
    for name, table, chosen, before in _parts_with(plan, rows):
        for row, pair in zip(chosen.tolist(), table.take(chosen).to_pylist(), strict=True):
            line, reason = pair.get("line", before + row + 1), _REASONS[State(doubts[pair["pair"]])]
            sense = pair.get("context_text", ""), pair.get("plural_form", "")
            yield HeldPair(pair["source"], pair["target"], name, line, reason, *sense)


def warnings_about(held: list[HeldPair]) -> list[str]:
    """Returns a warning for each of the first files. It quotes no text, since records are never erased."""
    by_file = [list(pairs) for _, pairs in itertools.groupby(held, attrgetter("file"))]
    warnings = [
        f"{pairs[0].file}:{pairs[0].line}: {len(pairs):,} pair(s) seem to be no translations, and are held for review. "
        "Mend the file, exclude them, or approve them as corrections."
        for pairs in by_file[:_MOST_WARNINGS]
    ]
    others = by_file[_MOST_WARNINGS:]
    return warnings + [f"{len(others):,} more file(s) have {sum(map(len, others)):,} held pair(s)."] * bool(others)
