"""Lets the corrections overrule the other pairs in training."""

import numpy as np

from components.corpus import parts
from components.corpus.cleaning.rules import RULES
from components.corpus.hashing import is_among
from components.dataset.inputs import given_corrections
from components.dataset.ledger import Split
from components.release.memory import MemoryHashes, latest_places
from components.release.plan import Plan, folders_of, named_folders
from components.steps.ingest.cleaned import judge_files
from components.steps.ingest.pair_filter import PairFilter
from components.tables import strings
from serving.memory.entries import MaskedSource

_DOUBTS = {
    "placeholders": "differ from their source in placeholders",
    "wrong_language": "seem to be in another language",
}


def overrule(plan: Plan, kept: PairFilter) -> None:
    """Trains on each source's latest correction, and drops the pairs that it replaces or would give away.

    kept: has `is_correction`, `split` and `masked_key`.
    """
    rows = np.flatnonzero(kept["is_correction"])
    arrivals = MemoryHashes.of(plan.base).arrivals(given_corrections(plan.inputs, plan.workspace))
    ranked = rows[np.argsort(latest_places(kept["pair"][rows], arrivals), kind="stable")].tolist()
    winners = list(dict(zip(kept["source_hash"][ranked].tolist(), ranked, strict=True)).values())

    def shares(column: str) -> np.ndarray:
        return is_among(kept[column], kept[column][winners])

    unwanted = shares("source_hash") | ((shares("key") | shares("masked_key")) & (kept["split"] != Split.TRAIN))
    twins = np.flatnonzero(shares("masked_key") & ~unwanted & ~kept["is_correction"])
    unwanted[twins] = _are_answered(plan, kept["row"][twins], kept["row"][winners])
    unwanted[winners], kept["split"][winners] = False, Split.TRAIN
    kept.drop("corrected", unwanted)


def _are_answered(plan: Plan, rows: np.ndarray, corrections: np.ndarray) -> list[bool]:
    """Returns whether the memory answers each row's source with a correction that has other spans."""
    if not len(rows):
        return []
    folders, pattern = folders_of(plan, plan.inputs.trainable), plan.span_pattern
    table = parts.read_rows(folders, ["source", "target"], np.concatenate([rows, corrections]))
    sources = [MaskedSource(source, pattern) for source in strings(table["source"])]
    templates = map(MaskedSource.template, sources[len(rows) :], strings(table["target"])[len(rows) :])
    keys = {template.key for template in templates if template}
    return [not keys.isdisjoint(source.keys) for source in sources[: len(rows)]]


def doubts(plan: Plan) -> list[str]:
    """Returns warnings about corrections that cleaning would drop as broken if they were ordinary pairs."""
    warnings = []
    for name, folder in named_folders(plan, plan.inputs.corrections):
        broken = judge_files([(name, folder)], plan.job)[0]
        for rule, doubt in _DOUBTS.items():
            if len(lines := parts.lines_of(folder)[broken == 1 + list(RULES).index(rule)]):
                warnings.append(f"{name}:{lines[0]}: {len(lines):,} correction(s) {doubt}. They are used all the same.")
    return warnings
