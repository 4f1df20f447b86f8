"""Turns the cached translations into training pairs, and leaves out those that are unsound or match a held-out pair."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pyarrow as pa

from components.corpus import parts
from components.corpus.cleaning.features import as_arrays, measure
from components.corpus.cleaning.rules import RULES, judge
from components.corpus.hashing import is_among
from components.corpus.split import PAIRS_PER_PART
from components.corpus.texts import keys_of
from components.dataset.selection import Selection
from components.metrics.results import SyntheticResult
from components.models.second_models import StoredSecondModel
from components.release.plan import Plan
from components.settings import Synthesis
from components.tables import write_table
from model.data.stream import SIDES
from model.errors import InputError
from serving.files import Place, replacing

_REASONS = np.array(["", *RULES])


def write_pairs(
    plan: Plan, selection: Selection, translated: dict[Synthesis, int], folder: Place
) -> dict[Synthesis, SyntheticResult]:
    """Writes parts with `source`, `target`, `hash`, `weight`, `new` and `is_back_translated`.

    translated: how many texts of each kind were not cached.
    """
    results, numbers = {}, itertools.count()
    for kind, second in plan.second_models.items():
        count, dropped = 0, Counter(selection.summary.dropped_texts[kind])
        with ExitStack() as stack:
            listing = stack.enter_context(replacing(plan.dropped / kind / "translations.jsonl"))
            for pairs in _candidates(plan, kind, selection.texts.rows[kind]):
                reasons = _reasons(plan, kind, pairs, selection.texts.held_out_keys)
                write_table(parts.part_path(folder, next(numbers)), kept := pairs.filter(reasons == ""))
                count += len(kept)
                unwanted = pairs.select(SIDES).append_column("reason", [reasons]).filter(reasons != "").to_pylist()
                dropped.update(pair["reason"] for pair in unwanted)
                listing.writelines(json.dumps(pair, ensure_ascii=False).encode() + b"\n" for pair in unwanted)
        results[kind] = SyntheticResult(second.name, second.digest, count, translated[kind], dict(dropped))
    if not len(selection.train) and not any(result.pairs for result in results.values()):
        raise InputError(f"No synthetic pair is left to train on. {plan.dropped} lists the reasons.")
    return results


def _candidates(plan: Plan, kind: Synthesis, chosen: pa.Table) -> Iterator[pa.Table]:
    """Yields a pair for each chosen text, in tables large enough for cleaning to know their usual length ratio."""
    chosen, waiting = chosen.sort_by("hash"), list[pa.Table]()
    hashes, is_left = chosen["hash"].to_numpy(), np.ones(len(chosen), bool)
    weight, is_back = np.float32(plan.job.synthetic.kinds[kind].weight), kind == "back_translate"
    for _, table in StoredSecondModel(plan.workspace, kind, plan.second_models[kind]).translations.parts():
        if not len(hashes):
            break
        places = np.searchsorted(hashes, table["hash"].to_numpy()).clip(max=len(hashes) - 1)
        is_wanted = (hashes[places] == table["hash"].to_numpy()) & is_left[places]
        table, rows = table.filter(is_wanted), chosen.take(places[is_wanted])
        is_left[places[is_wanted]] = False
        sides = dict(zip(reversed(SIDES) if is_back else SIDES, (table["text"], table["translation"]), strict=True))
        about = {"hash": rows["hash"], "weight": rows["weight"].to_numpy() * weight, "new": rows["new"]}
        waiting.append(pa.table({**sides, **about, "is_back_translated": np.full(len(rows), is_back)}))
        if sum(map(len, waiting)) >= PAIRS_PER_PART:
            yield _joined(waiting)
            waiting = []
    if sum(map(len, waiting)):
        yield _joined(waiting)
    if is_left.any():
        raise RuntimeError(f"{is_left.sum():,} translations are missing from the cache. The next run makes them.")


def _joined(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables).select([*SIDES, "hash", "weight", "new", "is_back_translated"]).combine_chunks()


def _reasons(plan: Plan, kind: Synthesis, pairs: pa.Table, held_out_keys: np.ndarray) -> np.ndarray:
    """Returns why each pair is left out, or "". Ingest has checked the side that people wrote against the held-out."""
    job = replace(plan.job, cleaning=replace(plan.job.cleaning, misaligned=False))
    broken, _ = judge(kind, as_arrays(measure(pairs, job.languages)), np.arange(len(pairs)), job)
    keys = keys_of(pairs["source" if kind == "back_translate" else "target"], plan.span_pattern)
    is_held_out = is_among(keys[0], held_out_keys) | is_among(keys[1], held_out_keys)
    return np.where(is_held_out, "held_out", _REASONS[broken])
