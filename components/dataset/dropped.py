"""The pairs that are not trained on, each with its file and line: a JSON Lines file for each reason."""

import functools
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from components.corpus import parts
from components.dataset.held import HeldPair
from components.tables import read_table
from model.data.stream import SIDES
from serving.files import Place, children, replacing

EXAMPLES = 3  # For each reason, where they are shown.
REPLACED = ("superseded", "corrected")
DOUBTFUL = "doubtful"  # The reason of the pairs that are held for review.

type Named = Sequence[tuple[str, Place]]  # Folders of parsed pairs, each with its file's name.
type Example = dict[str, Any]  # `file`, `line`, `source` and `target`.


def dropped_pairs(
    files: Named, rows: dict[str, np.ndarray], columns: Sequence[str] = SIDES
) -> Iterator[tuple[str, Example]]:
    """Yields each dropped pair with its reason, file and line.

    rows: the row numbers for each reason, ascending, and counted through all the files.
    """
    start = 0
    for name, folder in files:
        lines, first = functools.cache(functools.partial(parts.lines_of, folder)), start
        for part in parts.parts_of(folder):
            table = read_table(part, columns)
            for reason, all_rows in rows.items():
                chosen = all_rows[slice(*np.searchsorted(all_rows, [start, start + len(table)]))]
                if not len(chosen):
                    continue
                pairs = table.take(chosen - start).to_pylist()
                for line, pair in zip(lines()[chosen - first].tolist(), pairs, strict=True):
                    # Excluded text is meant to be gone.
                    yield reason, {"file": name, "line": line, **({} if reason == "excluded" else pair)}
            start += len(table)


def write_dropped(
    files: Named,
    rows: dict[str, np.ndarray],
    folder: Place,
    instead: Mapping[str, list[str]] | None = None,
    columns: Sequence[str] = SIDES,
    held: Sequence[HeldPair] = (),
) -> None:
    """instead: by source, the translations that took the place of those that a later one or a correction replaced."""
    doubts = {(pair.source, pair.target): pair.reason for pair in held}
    with ExitStack() as stack:
        opened = {reason: stack.enter_context(replacing(folder / f"{reason}.jsonl")) for reason in rows}
        for reason, example in dropped_pairs(files, rows, columns) if rows else ():
            if instead and reason in REPLACED and example["source"] in instead:
                example["instead"] = instead[example["source"]]
            if reason == DOUBTFUL:
                example["reason"] = doubts[example["source"], example["target"]]
            opened[reason].write(json.dumps(example, ensure_ascii=False).encode() + b"\n")


def read_examples(folder: Place) -> dict[str, list[Example]]:
    """Returns the first few dropped pairs for each reason."""
    examples: dict[str, list[Example]] = {}
    for path in (child for child in children(folder) if child.suffix == ".jsonl"):
        with path.open("rb") as file:
            examples.setdefault(path.name.partition(".")[0], []).extend(
                map(json.loads, itertools.islice(file, EXAMPLES))
            )
    return examples
