"""The corrections that break their source's placeholders, and are therefore neither served nor trained on."""

from typing import Any

import pyarrow as pa

from components.corpus.entries import senses_in
from components.dataset.held import HeldPair
from components.dataset.inputs import Inputs, read_corrections
from components.workspace.folders import Workspace

_REASON = "This correction differs from its source in placeholders or tags, so a program could fail on it."
_LINES_NAMED = 10


def held_corrections(workspace: Workspace, inputs: Inputs) -> list[HeldPair]:
    """Returns those that wait for a person. One that a later line corrects in the same sense no longer does."""
    table = read_corrections(inputs, workspace)
    rows = described(table, inputs) if table["is_held"].to_numpy().any() else []
    latest = {use_of(row): row for row in rows}
    return [HeldPair(**row, reason=_REASON) for row in latest.values() if row.pop("is_held")]


def held_warnings(workspace: Workspace, inputs: Inputs) -> list[str]:
    lines = dict[str, list[int]]()
    for pair in held_corrections(workspace, inputs):
        lines.setdefault(pair.file, []).append(pair.line)
    return [_warning(file, sorted(found)) for file, found in lines.items()]


def _warning(file: str, lines: list[int]) -> str:
    others = f" The next are at line(s) {', '.join(map(str, lines[1:_LINES_NAMED]))}." * (len(lines) > 1)
    return (
        f"{file}:{lines[0]}: {len(lines):,} correction(s) differ from their source in placeholders or tags, so they "
        f"are held, and neither served nor trained on.{others} Mend them, or correct those sources again."
    )


def described(corrections: pa.Table, inputs: Inputs) -> list[dict[str, Any]]:
    """Returns the `source`, `target`, `context`, `plural_form`, `file`, `line` and `is_held` of each correction."""
    names = [str(file.corpus) for file in inputs.corrections]
    rows = corrections.select(["source", "target", "file", "line", "is_held"]).to_pylist()
    senses = senses_in(corrections)
    return [row | sense._asdict() | {"file": names[row["file"]]} for row, sense in zip(rows, senses, strict=True)]


def use_of(row: dict[str, Any]) -> tuple[str, str, str]:
    return row["source"].strip(), row["context"], row["plural_form"]
