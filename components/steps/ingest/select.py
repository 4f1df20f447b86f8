"""Decides, pair by pair, what is trained on, what is held out and what is new."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from components.corpus.hashing import distinct, is_among, source_key
from components.corpus.masking import masked_keys
from components.corpus.parts import read_rows, rows_by_part
from components.dataset.dropped import EXAMPLES, REPLACED, write_dropped
from components.dataset.held import counts_by_file
from components.dataset.inputs import RULES, Input, weights_of_pairs
from components.dataset.ledger import MOST_HELD_OUT, Split
from components.dataset.lineage import Lineage
from components.dataset.selection import Selection, Summary, TestSet
from components.release.plan import Plan, folders_of, named_folders
from components.steps.ingest.assign import assign_splits, dropped_by_new_cleaning
from components.steps.ingest.cleaned import judge_files, left_out
from components.steps.ingest.pair_filter import PairFilter
from components.steps.ingest.texts import choose_texts
from components.tables import read_hashes, write_hashes
from components.workspace.decisions import Changes
from model.errors import InputError
from serving.files import remove

_COLUMNS = ("source", "target", "pair", "key")


def select(plan: Plan) -> Selection:
    """Returns the pairs to train and test on, and the run's decision. The inputs must have been parsed."""
    served = Lineage.read(plan.served.pair_hashes) if plan.served else Lineage()
    warnings: list[str] = []
    user_dev = [_users_set(plan, plan.inputs.dev, warnings)] if plan.inputs.dev else []
    user_tests = [_users_set(plan, inputs, warnings) for inputs in plan.inputs.tests]
    # No pair is dropped from the user's own sets, but misaligned or garbled ones would spoil every verdict.
    rules = replace(plan.job.cleaning, untranslated=False, wrong_language=False, length_ratio=False, placeholders=False)
    warnings += judge_files(named_folders(plan, plan.inputs.evaluated), replace(plan.job, cleaning=rules))[1]
    files = named_folders(plan, plan.inputs.trainable)
    kept, displaced, approved, held, unused = assign_splits(plan, served, user_dev + user_tests, warnings)

    instead = _replacements(plan, kept)
    _drop_corrections_of(user_dev + user_tests, kept, warnings)

    is_held_out = kept["split"] != Split.TRAIN
    held_out_pairs, held_out_rows = kept["pair"][is_held_out], kept["row"][is_held_out]
    kept["new"] = ~is_among(kept["pair"], served.train) & (
        kept["is_correction"] | ~is_among(kept["pair"], served.held_out)
    )
    own_dev, own_test = (_held_out_sets(plan, kept, split) for split in (Split.DEV, Split.TEST))
    counts = {
        "dev": sum(map(len, user_dev)) + int((kept["split"] == Split.DEV).sum()),
        "test": sum(map(len, user_tests)) + int((kept["split"] == Split.TEST).sum()),
    }
    held_out_keys = [kept["masked_key"][is_held_out], *(table["masked_key"] for table in user_dev + user_tests)]
    kept.drop("held_out", is_held_out)
    if plan.inputs.rules == RULES:
        kept.drop("held_out_twin", is_among(kept["masked_key"], np.concatenate(held_out_keys)))
    if plan.job.cleaning.held_out == "either":
        before = kept["pair"]
        _drop_held_out_targets(plan, kept, [*user_dev, *user_tests, *own_dev.values(), *own_test.values()])
        displaced.append(dropped_by_new_cleaning(plan, before, kept))
    remove(plan.dropped)
    write_dropped(files, kept.dropped_rows, plan.dropped, instead, held=held)
    chosen = choose_texts(plan, kept, held_out_rows, user_dev + user_tests, served)
    texts = sum(map(len, chosen.texts.rows.values()))
    counts |= {"synthetic": texts} if chosen.texts.rows else {}
    if not (plan.inputs.train or plan.pretrained or texts):
        raise InputError(f"No line of synthetic.distil.text is left to translate. {plan.dropped} lists the reasons.")
    if plan.inputs.train:
        _require_pairs(kept, bool(counts["test"]) or _may_wait_for_pairs(plan), warnings)
    is_ordinary = ~kept["is_correction"]  # Corrections join a training, and never start one.
    write_hashes(plan.workspace.selected_pairs, kept["pair"][is_ordinary])

    changes = _exact_changes(plan, served, int(kept["new"][is_ordinary].sum()), np.concatenate(displaced))
    changes = replace(changes, new_texts=chosen.new)
    decision = plan.decision(changes, can_train=bool((is_ordinary.any() or texts) and counts["test"]))
    earlier = served if decision.start == "served" else Lineage()
    lineage = Lineage(
        train=np.sort(kept["pair"]),
        held_out=np.sort(held_out_pairs),
        seen_pairs=distinct(earlier.seen_pairs, kept["pair"]),
        seen_keys=distinct(earlier.seen_keys, kept["key"], kept["masked_key"]),
        weights=weights_of_pairs(plan.inputs.train, plan.workspace),
        texts=earlier.texts.with_more(chosen.seen),
    )

    own_names = {True: "held-out new" if len(served.train) else "held-out", False: "held-out earlier"}
    test_sets = [TestSet(name, True) for name in _set_names(plan.inputs.tests)]
    test_sets += [TestSet(own_names[is_new], False) for is_new in own_test]
    dev_sets = [*((False, table) for table in user_dev), *own_dev.items()]
    order = np.argsort(kept["pair"])  # So that the order of files and rows has no effect on the model.
    return Selection(
        Summary(
            decision,
            {"train": len(kept), **counts},
            kept.dropped,
            changes.new_pairs,
            changes.removed_pairs,
            test_sets,
            warnings,
            left_out(files),
            changes,
            chosen.dropped,
            unused,
            plan.parts_to_build(decision, changes, lost_a_file=bool(plan.inputs.unused or unused)),
            counts_by_file(held),
        ),
        train=pa.table({name: kept[name][order] for name in ("row", "weight", "new")}),
        dev=_dev_table(dev_sets),
        tests=[*user_tests, *own_test.values()],
        lineage=earlier if decision.train == "nothing" else lineage,
        approved=approved,
        texts=chosen.texts,
    )


def _replacements(plan: Plan, kept: PairFilter) -> dict[str, list[str]]:
    """Returns, by source, the translations that are kept in the place of superseded or corrected ones."""
    found, folders = dict[str, list[str]](), folders_of(plan, plan.inputs.trainable)
    if replaced := [kept.dropped_rows[reason] for reason in REPLACED if reason in kept.dropped_rows]:
        sources = read_rows(folders, ["source_hash"], np.concatenate(replaced))["source_hash"].to_numpy()
        rows = kept["row"][is_among(kept["source_hash"], sources)]
        for pair in read_rows(folders, ["source", "target"], rows).to_pylist():
            if len(targets := found.setdefault(pair["source"], [])) < EXAMPLES:
                targets.append(pair["target"])
    return found


def _exact_changes(plan: Plan, served: Lineage, new_pairs: int, displaced: np.ndarray) -> Changes:
    """Returns the plan's changes with the final counts of new and removed pairs.

    displaced: the pairs that a changed setting has taken out of training.
    """
    still_read = is_among(served.train, read_hashes(plan.workspace.current_pairs))  # Plan has counted the others.
    removed_pairs = plan.changes.removed_pairs + int((is_among(served.train, displaced) & still_read).sum())
    return replace(plan.changes, new_pairs=new_pairs, removed_pairs=removed_pairs)


def _drop_corrections_of(users_sets: list[pa.Table], kept: PairFilter, warnings: list[str]) -> None:
    """Keeps the corrections of the user's dev and test sentences out of training, where they would raise the scores."""
    overlaps = np.zeros(len(kept), bool)
    for table, column in itertools.product(users_sets if kept["is_correction"].any() else [], ("key", "masked_key")):
        overlaps |= kept["is_correction"] & is_among(kept[column], table[column].to_numpy())
    if overlaps.any():
        warnings.append(
            f"{overlaps.sum():,} correction(s) are for sentences of data.dev or data.test. They are served from the "
            "memory, but not trained on, and hidden while those sets are scored."
        )
    kept.drop("held_out", overlaps)


def _with_masked_keys(plan: Plan, pairs: pa.Table) -> pa.Table:
    return pairs.append_column("masked_key", [masked_keys(pairs, plan.span_pattern)])


def _drop_held_out_targets(plan: Plan, kept: PairFilter, sets: list[pa.Table]) -> None:
    """Drops the training pairs whose target also occurs in a dev or test set."""
    held_out = {source_key(target) for table in sets for target in table["target"].to_pylist()}
    tables = rows_by_part(folders_of(plan, plan.inputs.trainable), ["target"], kept["row"])
    overlaps = (source_key(target) in held_out for table in tables for target in table["target"].to_pylist())
    kept.drop("held_out", np.fromiter(overlaps, "bool", len(kept)) & ~kept["is_correction"])


def _users_set(plan: Plan, inputs: list[Input], warnings: list[str]) -> pa.Table:
    table = read_rows(folders_of(plan, inputs), _COLUMNS)
    pairs = table.filter((pc.field("source") != "") | (pc.field("target") != ""))
    if blank := len(table) - len(pairs):
        warnings.append(f"{inputs[0].corpus} has {blank:,} blank line(s), which are not scored.")
    return _with_masked_keys(plan, pairs)


def _held_out_sets(plan: Plan, kept: PairFilter, split: Split) -> dict[bool, pa.Table]:
    """Returns a split's new (True) and earlier (False) pairs, capped so that evaluation does not grow with them."""
    sets = {}
    for is_new in (True, False):
        chosen = (kept["split"] == split) & (kept["new"] == is_new)
        rows = kept["row"][chosen][np.argsort(kept["pair"][chosen])][:MOST_HELD_OUT]
        if len(rows):
            sets[is_new] = _with_masked_keys(plan, read_rows(folders_of(plan, plan.inputs.trainable), _COLUMNS, rows))
    return sets


def _dev_table(sets: list[tuple[bool, pa.Table]]) -> pa.Table:
    columns = {side: [text for _, table in sets for text in table[side].to_pylist()] for side in ("source", "target")}
    is_new = [new for new, table in sets for _ in range(len(table))]
    return pa.table(
        {**columns, "new": is_new}, pa.schema({"source": pa.utf8(), "target": pa.utf8(), "new": pa.bool_()})
    )


def _set_names(tests: list[list[Input]]) -> list[str]:
    names = [inputs[0].corpus.streams[0].plain_name.name for inputs in tests]
    repeated = {name for name, count in Counter(names).items() if count > 1}
    return [f"{name} ({number})" if name in repeated else name for number, name in enumerate(names, 1)]


def _may_wait_for_pairs(plan: Plan) -> bool:
    """Whether the pretrained model can be served until there are enough pairs to test a trained one."""
    return plan.pretrained is not None and (plan.served is None or plan.serves_pretrained)


def _require_pairs(kept: PairFilter, has_test_pairs: bool, warnings: list[str]) -> None:
    if not len(kept):
        dropped = ", ".join(f"{count:,} {reason}" for reason, count in kept.dropped.items())
        advice = warnings[-1] if warnings else "Add pairs that are in no test set."
        raise InputError(f"No pair of data.train is left to train on ({dropped}). {advice}")
    if not has_test_pairs:
        raise InputError(
            "There is no pair to test on: only one in twenty new sentences is held out. Add pairs, or set data.test."
        )
