"""Decides which texts the second models translate: those that are clean, and that match no held-out pair."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from components.corpus import parts
from components.corpus.cleaning.rules import RULES, judge_text
from components.corpus.hashing import distinct, is_among
from components.corpus.split import left_out_of
from components.corpus.texts import keys_of
from components.dataset.dropped import write_dropped
from components.dataset.lineage import Lineage, SeenTexts
from components.dataset.selection import ChosenTexts
from components.release.plan import Plan, folders_of
from components.settings import Synthesis
from components.steps.ingest.pair_filter import PairFilter, RowFilter
from components.tables import no_hashes, read_table
from model.data.stream import SIDES
from serving.files import Place


class Choice(NamedTuple):
    texts: ChosenTexts
    seen: SeenTexts  # What a training on them sees.
    new: int  # How many of the monolingual lines the served weights have not seen.
    dropped: dict[Synthesis, dict[str, int]]


def _held_out_keys(plan: Plan, rows: np.ndarray, users_sets: list[pa.Table]) -> np.ndarray:
    """Returns the keys of both sides of every dev and test pair."""
    tables = parts.rows_by_part(folders_of(plan, plan.inputs.trainable), SIDES, np.sort(rows))
    keys = (keys_of(table[side], plan.span_pattern).ravel() for table in (*tables, *users_sets) for side in SIDES)
    return distinct(no_hashes(), *keys)


def choose_texts(
    plan: Plan, kept: PairFilter, held_out_rows: np.ndarray, users_sets: list[pa.Table], served: Lineage
) -> Choice:
    """kept: the training pairs. held_out_rows: the dev and test pairs that come from the training files."""
    held_out = _held_out_keys(plan, held_out_rows, users_sets) if plan.inputs.texts else no_hashes()
    rows, dropped, seen, new = {}, {}, SeenTexts(), 0
    for kind, files in plan.inputs.texts.items():
        named = [(file.name, file.folder(plan.workspace)) for file in files]
        lines = _clean_lines(plan, [folder for _, folder in named])
        lines.drop("held_out", is_among(lines["key"], held_out) | is_among(lines["masked_key"], held_out))
        if kind == "distil":
            lines.drop("corrected", is_among(lines["key"], kept["key"][kept["is_correction"]]))
            lines.drop("duplicate", is_among(lines["hash"], kept["source_hash"]))
        write_dropped(named, lines.dropped_rows, plan.dropped / kind, columns=["text"])
        counts = sum((Counter(left_out_of(folder)) for _, folder in named), Counter(lines.dropped))

        is_new = ~is_among(lines["hash"], served.texts.hashes)
        rows[kind] = _table(lines["row"], lines["hash"], np.ones(len(lines), "float32"), is_new)
        if kind == "distil":
            sources, overlapping = _training_sources(kept, held_out)
            rows[kind], counts = pa.concat_tables([rows[kind], sources]), counts + Counter(held_out=overlapping)
        seen = seen.with_more(SeenTexts(lines["hash"], np.concatenate([lines["key"], lines["masked_key"]])))
        dropped[kind], new = dict(counts), new + int(is_new.sum())
    return Choice(ChosenTexts(rows, held_out), seen, new, dropped)


def _clean_lines(plan: Plan, folders: list[Place]) -> RowFilter:
    columns = dict[str, list[np.ndarray]]({name: [no_hashes()] for name in ("hash", "key", "masked_key", "broken")})
    for table in (read_table(part) for folder in folders for part in parts.parts_of(folder)):
        keys = keys_of(table["text"], plan.span_pattern, table["key"].to_numpy())
        found = table["hash"].to_numpy(), *keys, judge_text(table.drop_columns("text"), plan.job)
        for name, values in zip(columns, found, strict=True):
            columns[name].append(values)
    lines = RowFilter({name: np.concatenate(values) for name, values in columns.items()})
    for number, rule in enumerate(RULES, 1):
        lines.drop(rule, lines["broken"] == number)
    lines.keep_highest("duplicate", "hash", np.zeros(len(lines)))
    return lines


def _training_sources(kept: PairFilter, held_out: np.ndarray) -> tuple[pa.Table, int]:
    """Returns each distinct source of the training pairs, and how many more match a held-out text.

    A correction's source is left out, since the teacher would contradict it.
    """
    is_ordinary = ~is_among(kept["key"], kept["key"][kept["is_correction"]])
    candidates = np.flatnonzero(is_ordinary)[np.lexsort((kept["new"][is_ordinary], -kept["weight"][is_ordinary]))]
    firsts = candidates[np.unique(kept["source_hash"][candidates], return_index=True)[1]]
    chosen = firsts[~is_among(kept["key"][firsts], held_out)]
    rows, hashes, weights, is_new = (kept[name][chosen] for name in ("row", "source_hash", "weight", "new"))
    return _table(rows, hashes, weights, is_new, of_a_pair=True), len(firsts) - len(chosen)


def _table(
    rows: np.ndarray, hashes: np.ndarray, weights: np.ndarray, is_new: np.ndarray, of_a_pair: bool = False
) -> pa.Table:
    columns = {"row": rows, "hash": hashes, "weight": weights, "new": is_new}
    return pa.table({**columns, "of_a_pair": np.full(len(rows), of_a_pair)})


def seen_as_text(plan: Plan, kept: PairFilter, is_asked: np.ndarray, seen: SeenTexts) -> np.ndarray:
    """Returns the keys of the pairs that have a side which the served weights have trained on as monolingual text.

    is_asked: bool, for each pair that is kept: whether to look at it.
    """
    if not len(seen.keys):
        return no_hashes()
    tables = parts.rows_by_part(folders_of(plan, plan.inputs.trainable), [*SIDES, "key"], kept["row"][is_asked])
    found = (table["key"].to_numpy()[seen.has_a_side_of(table, plan.span_pattern)] for table in tables)
    return np.concatenate([no_hashes(), *found])
