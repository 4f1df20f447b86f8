"""Decides, pair by pair, what is trained on, what is held out and what is new."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from components.cleaning.rules import LONGEST_PIECE
from components.corpus.hashing import distinct, is_among, source_key
from components.corpus.parts import read_rows, rows_by_part
from components.ingest.cleaned import Named, clean, judge_files, left_out
from components.ingest.dropped import write_dropped
from components.ingest.ledger import MOST_HELD_OUT, Ledger, Split
from components.ingest.selection import Selection, Summary, TestSet
from components.ingest.sieve import Sieve
from components.ingest.work import Work, choose_work
from components.learnt import Learnt, no_hashes
from components.plan.planning import Plan
from components.plan.survey import Input, hashes_of
from components.tables import write_hashes
from model.errors import InputError
from serving.files import Place, remove

__all__ = ["LONGEST_PIECE", "folders_of", "named_folders", "select"]

_COLUMNS = ("source", "target", "pair", "key")


def select(plan: Plan) -> Selection:
    """The inputs must have been parsed."""
    served = Learnt.read(plan.served.pair_hashes) if plan.served else Learnt()
    warnings: list[str] = []
    user_dev = [_users_set(plan, plan.inputs.dev, warnings)] if plan.inputs.dev else []
    user_tests = [_users_set(plan, inputs, warnings) for inputs in plan.inputs.tests]
    # The user's own sets are never thinned, but a slip in one would spoil every verdict.
    warnings += [
        each for each in judge_files(named_folders(plan, plan.inputs.evaluated), plan.job)[1] if "misaligned" in each
    ]
    files = named_folders(plan, plan.inputs.train)
    kept, unclean = _sift(plan, served, user_dev + user_tests, warnings)

    is_held_out = kept["split"] != Split.TRAIN
    held_out_pairs = kept["pair"][is_held_out]
    kept["new"] = ~is_among(kept["pair"], np.concatenate([served.train, served.held_out]))
    own_dev, own_test = (_held_out_sets(plan, kept, split) for split in (Split.DEV, Split.TEST))
    counts = {
        "dev": sum(map(len, user_dev)) + int((kept["split"] == Split.DEV).sum()),
        "test": sum(map(len, user_tests)) + int((kept["split"] == Split.TEST).sum()),
    }
    kept.drop("held_out", is_held_out)
    if plan.job.cleaning.held_out == "either":
        _drop_held_out_targets(plan, kept, [*user_dev, *user_tests, *own_dev.values(), *own_test.values()])
    remove(plan.dropped)
    write_dropped(files, kept.dropped_rows, plan.dropped)
    _require_pairs(kept, counts["test"], warnings)
    write_hashes(plan.workspace.selected_pairs, kept["pair"])

    gone = served.train[~is_among(served.train, kept["pair"])]
    if "cleaning" not in plan.changed:  # A release's new rule must start no work by itself.
        gone = gone[~is_among(gone, unclean)]
    new, removed = int(kept["new"].sum()), len(gone)
    arrived = kept["new"] & (kept["run"] > plan.last_finished_run)
    work = Work.FRESH if plan.fresh else choose_work(plan.changed, new > 0, arrived.any(), removed > 0)
    earlier = served if work == Work.FINETUNE else Learnt()
    learnt = Learnt(
        train=np.sort(kept["pair"]),
        held_out=np.sort(held_out_pairs),
        seen_pairs=distinct(earlier.seen_pairs, kept["pair"]),
        seen_keys=distinct(earlier.seen_keys, kept["key"]),
    )

    own_names = {True: "held-out new" if plan.served else "held-out", False: "held-out earlier"}
    test_sets = [TestSet(name, True) for name in _set_names(plan.inputs.tests)]
    test_sets += [TestSet(own_names[is_new], False) for is_new in own_test]
    dev_sets = [*((False, table) for table in user_dev), *own_dev.items()]
    order = np.argsort(kept["pair"])  # So that the order of files and rows has no effect on the model.
    return Selection(
        Summary(work, {"train": len(kept), **counts}, kept.dropped, new, removed, test_sets, warnings, left_out(files)),
        train=pa.table({name: kept[name][order] for name in ("row", "weight", "new")}),
        dev=_dev_table(dev_sets),
        tests=[*user_tests, *own_test.values()],
        learnt=served if work == Work.EXPORT else learnt,
    )


def folders_of(plan: Plan, inputs: list[Input]) -> list[Place]:
    return [plan.workspace.pairs / each.digest for each in inputs]


def named_folders(plan: Plan, inputs: list[Input]) -> Named:
    return list(zip((str(each.corpus) for each in inputs), folders_of(plan, inputs), strict=True))


def _sift(plan: Plan, served: Learnt, users_sets: list[pa.Table], warnings: list[str]) -> tuple[Sieve, np.ndarray]:
    """The usable pairs, each with its `split` and the `run` that first saw it; and the hashes of the unclean ones."""
    job, ledger = plan.job, Ledger.read(plan.workspace.ledger)
    kept = Sieve(folders_of(plan, plan.inputs.train), [each.weight for each in plan.inputs.train])
    kept.drop("excluded", is_among(kept["pair"], hashes_of(plan.inputs.exclude, plan.workspace)))
    read = kept["pair"]
    warnings += clean(kept, named_folders(plan, plan.inputs.train), job, ledger.pair[ledger.split != Split.TRAIN])
    unclean = read[~is_among(read, kept["pair"])]
    users_keys = np.concatenate([no_hashes(), *(table["key"].to_numpy() for table in users_sets)])
    kept.drop("held_out", is_among(kept["key"], users_keys))

    given = {Split.TEST: plan.inputs.tests, Split.DEV: plan.inputs.dev}
    hold_out = [split for split, inputs in given.items() if plan.served or not inputs]
    firsts = np.sort(np.unique(kept["pair"], return_index=True)[1])
    ledger = ledger.extended(kept["pair"][firsts], kept["key"][firsts], plan.run, hold_out, served.seen_keys)
    rows = ledger.rows_of(kept["pair"])
    kept["split"], kept["run"] = ledger.split[rows], ledger.run[rows]
    if plan.inputs.tests or (kept["split"] == Split.TEST).any():  # Or else the run stops, and these get another chance.
        ledger.write(plan.workspace.ledger)
    if job.data.conflicts == "latest":
        kept.keep_highest("superseded", "source_hash", rows)
    return kept, unclean


def _drop_held_out_targets(plan: Plan, kept: Sieve, sets: list[pa.Table]) -> None:
    held_out = {source_key(target) for table in sets for target in table["target"].to_pylist()}
    tables = rows_by_part(folders_of(plan, plan.inputs.train), ["target"], kept["row"])
    overlaps = (source_key(target) in held_out for table in tables for target in table["target"].to_pylist())
    kept.drop("held_out", np.fromiter(overlaps, "bool", len(kept)))


def _users_set(plan: Plan, inputs: list[Input], warnings: list[str]) -> pa.Table:
    table = read_rows(folders_of(plan, inputs), _COLUMNS)
    pairs = table.filter((pc.field("source") != "") | (pc.field("target") != ""))
    if blank := len(table) - len(pairs):
        warnings.append(f"{inputs[0].corpus} has {blank:,} blank line(s), which are not scored.")
    return pairs


def _held_out_sets(plan: Plan, kept: Sieve, split: Split) -> dict[bool, pa.Table]:
    """The new and the earlier pairs of a split, each bounded so that evaluation does not grow with the corpus."""
    sets = {}
    for is_new in (True, False):
        chosen = (kept["split"] == split) & (kept["new"] == is_new)
        rows = kept["row"][chosen][np.argsort(kept["pair"][chosen])][:MOST_HELD_OUT]
        if len(rows):
            sets[is_new] = read_rows(folders_of(plan, plan.inputs.train), _COLUMNS, rows)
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


def _require_pairs(kept: Sieve, test_pairs: int, warnings: list[str]) -> None:
    if not len(kept):
        dropped = ", ".join(f"{count:,} {reason}" for reason, count in kept.dropped.items())
        advice = warnings[-1] if warnings else "Add pairs that are in no test set."
        raise InputError(f"No pair of data.train is left to train on ({dropped}). {advice}")
    if not test_pairs:
        raise InputError(
            "There is no pair to test on: only one in twenty new sentences is held out. Add pairs, or set data.test."
        )
