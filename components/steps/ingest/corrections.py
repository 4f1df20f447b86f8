"""Lets the corrections overrule the other pairs in training, as they do in the memory."""

import numpy as np
import pyarrow as pa

from components.corpus import parts
from components.corpus.cleaning.rules import RULES
from components.corpus.entries import entry_hashes
from components.corpus.hashing import distinct, first_rows, is_among, source_key
from components.corpus.masking import masked_keys
from components.dataset.inputs import read_corrections, usable_corrections
from components.dataset.ledger import Split
from components.release.corrected_memory import entries_of_pairs
from components.release.memory import MemoryHashes, surviving
from components.release.plan import Plan, named_folders
from components.steps.ingest.cleaned import judge_files
from components.steps.ingest.pair_filter import PairFilter
from components.tables import strings


def drop_held_corrections(plan: Plan, kept: PairFilter, usable: np.ndarray) -> None:
    """Drops the rows of the corrections that break their placeholders. No cleaning rule looks at those files.

    usable: the pairs that `corrections_of` gives, which another sense of theirs may have saved.
    """
    table = read_corrections(plan.inputs, plan.workspace)
    held = table.filter(table["is_held"])["pair"].to_numpy()
    held = held[~is_among(held, usable)]
    kept.drop("placeholders", is_among(kept["pair"], held) & (kept["file"] >= len(plan.inputs.train)))


def overrule(plan: Plan, kept: PairFilter) -> None:
    """Trains on each sense's latest correction, and drops the pairs that it replaces or would give away.

    A pair that has another sense too is still trained on. kept: has `is_correction`, `split` and `masked_key`.
    """
    given = usable_corrections(plan.inputs, plan.workspace)
    keys = np.fromiter(map(source_key, strings(given["source"])), "uint64")
    twins = masked_keys(given.append_column("key", pa.array(keys)), plan.span_pattern)
    is_alike = is_among(kept["key"], keys) | is_among(kept["masked_key"], twins)
    rows = entries_of_pairs(plan.workspace, plan.inputs, distinct(kept["pair"][is_alike]), given)
    arrivals = MemoryHashes.of(plan.base).arrivals(entry_hashes(given))
    rows, _, chosen = surviving(rows, arrivals, plan.span_pattern)
    left = rows.take(chosen)
    winners = np.flatnonzero(is_among(kept["pair"], left.filter(is_among(entry_hashes(left), arrivals))["pair"]))
    firsts = winners[first_rows(kept["pair"][winners])]

    is_overruled = is_among(kept["pair"], rows["pair"]) & ~is_among(kept["pair"], left["pair"])
    unwanted = is_overruled | (is_alike & (kept["split"] != Split.TRAIN))
    unwanted[winners] = True
    unwanted[firsts], kept["split"][firsts] = False, Split.TRAIN
    kept.drop("corrected", unwanted)


def doubts(plan: Plan) -> list[str]:
    """Returns warnings about the corrections that seem to be in another language."""
    warnings = []
    for name, folder in named_folders(plan, plan.inputs.corrections):
        broken = judge_files([(name, folder)], plan.job)[0]
        if len(lines := parts.lines_of(folder)[broken == 1 + list(RULES).index("wrong_language")]):
            warnings.append(
                f"{name}:{lines[0]}: {len(lines):,} correction(s) seem to be in another language. They are used all "
                "the same."
            )
    return warnings
