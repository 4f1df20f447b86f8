"""Finds the usable pairs, and gives each one its split."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from components.corpus.hashing import first_rows, is_among
from components.corpus.parts import read_rows
from components.dataset.caches import masked_keys_folder
from components.dataset.dropped import DOUBTFUL
from components.dataset.held import HeldPair, write_held
from components.dataset.inputs import corrections_of, hashes_of
from components.dataset.ledger import Ledger, Split
from components.dataset.lineage import Lineage
from components.release.plan import Plan, folders_of, named_folders
from components.steps.ingest.approved import approved_pairs, offered_rows, rows_before_cleaning
from components.steps.ingest.checking.holding import held_pairs, warnings_about
from components.steps.ingest.cleaned import cleaned_away, drop_broken, judge_files
from components.steps.ingest.conflicts import current_pairs
from components.steps.ingest.corrections import doubts, drop_held_corrections, overrule
from components.steps.ingest.pair_filter import PairFilter
from components.steps.ingest.texts import seen_as_text
from components.tables import no_hashes
from components.workspace.unused import UnusedFile


class Assigned(NamedTuple):
    kept: PairFilter  # With each pair's `split` and `is_correction`.
    displaced: list[np.ndarray]  # The hashes of the pairs that a changed setting drops.
    approved: pa.Table | None  # As in `Selection`.
    held: list[HeldPair]
    unused: list[UnusedFile]


def assign_splits(plan: Plan, served: Lineage, users_sets: list[pa.Table], warnings: list[str]) -> Assigned:
    job, workspace, folders = plan.job, plan.workspace, folders_of(plan, plan.inputs.trainable)
    ledger, corrections = Ledger.read(workspace.ledger), corrections_of(plan.inputs, workspace)
    kept = PairFilter(folders, [file.weight for file in plan.inputs.trainable])
    key_folders = [masked_keys_folder(folder, plan.span_pattern) for folder in folders]
    kept["masked_key"] = read_rows(key_folders, None)["masked_key"].to_numpy() if folders else no_hashes()
    file_of_row, pair_of_row = kept["file"], kept["pair"]
    kept.drop("excluded", is_among(kept["pair"], hashes_of(plan.inputs.exclude, workspace)))
    read, senses = kept["pair"], kept["sense"]
    before_cleaning = rows_before_cleaning(kept, corrections) if job.has_memory else None
    held_out = ledger.pair[ledger.split != Split.TRAIN]
    broken, of_files = judge_files(named_folders(plan, plan.inputs.train), job, plan.inputs.rules)
    drop_broken(kept, broken, job, held_out, corrections)
    drop_held_corrections(plan, kept, corrections)
    warnings += of_files + doubts(plan)
    unused = cleaned_away(plan, kept, file_of_row)
    displaced = [dropped_by_new_cleaning(plan, read, kept)]
    kept["is_correction"] = is_among(kept["pair"], corrections)
    offered = None if before_cleaning is None else offered_rows(before_cleaning, kept, bool(job.memory.kinds))

    used = kept["row"] if offered is None else np.union1d(kept["row"], offered["row"].to_numpy())
    write_held(workspace, held := held_pairs(plan, pair_of_row, file_of_row, used, corrections))
    warnings += warnings_about(held)
    doubtful = np.array([pair.hash for pair in held], "uint64")
    kept.drop(DOUBTFUL, is_among(kept["pair"], doubtful))
    offered = None if offered is None else offered.filter(~is_among(offered["pair"].to_numpy(), doubtful))

    users_keys = np.concatenate([no_hashes(), *(table["key"] for table in users_sets)])
    kept.drop("held_out", is_among(kept["key"], users_keys) & ~kept["is_correction"])
    ledger = _extended(plan, served, ledger, kept)
    kept["split"] = ledger.split[ledger.rows_of(kept["pair"])]
    # Without a test pair nothing is trained. No split is stored then, so the next run may hold out any of these pairs.
    if plan.inputs.tests or (kept["split"] == Split.TEST).any():
        ledger.write(workspace.ledger)
    elif plan.pretrained:  # It may be published all the same, and a workspace with a version has a ledger.
        Ledger.read(workspace.ledger).write(workspace.ledger)

    superseded = no_hashes()
    if job.data.conflicts == "latest":
        competes = is_among(read, kept["pair"][~kept["is_correction"]])
        current = current_pairs(read[competes], senses[competes], ledger.runs_of(read[competes]))
        is_superseded = ~is_among(kept["pair"], current) & ~kept["is_correction"]
        superseded = kept["pair"][is_superseded]
        kept.drop("superseded", is_superseded)
        # A warm start learns a later translation. Only switching the setting on takes the earlier ones out.
        if plan.served and not plan.served.manifest().fingerprint.get("train", "").endswith("latest"):
            displaced.append(superseded)
    if len(corrections):
        overrule(plan, kept)
    approved = None if offered is None else approved_pairs(offered, superseded, ledger)
    return Assigned(kept, displaced, approved, held, unused)


def dropped_by_new_cleaning(plan: Plan, before: np.ndarray, kept: PairFilter) -> np.ndarray:
    """Returns the pairs just dropped, if the user has changed the cleaning. A release's new rule starts no work."""
    return before[~is_among(before, kept["pair"])] if "cleaning" in plan.changes.settings else no_hashes()


def _extended(plan: Plan, served: Lineage, ledger: Ledger, kept: PairFilter) -> Ledger:
    given = {Split.TEST: plan.inputs.tests, Split.DEV: plan.inputs.dev}
    hold_out = [split for split, inputs in given.items() if len(served.train) or not inputs]
    firsts = first_rows(kept["pair"])
    pairs, keys, masked = (kept[column][firsts] for column in ("pair", "key", "masked_key"))
    as_text = seen_as_text(plan, kept, ~is_among(kept["pair"], ledger.pair), served.texts)
    never_held_out = np.concatenate([served.seen_keys, kept["key"][kept["is_correction"]], as_text])
    return ledger.extended(pairs, keys, plan.run, hold_out, never_held_out, masked)
