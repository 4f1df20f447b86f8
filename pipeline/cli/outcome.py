"""A run's result, for people."""

import json
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table

from components.gate.verdict import SetResult
from components.records import Record, public_fields
from components.workspace import Workspace

PLAYGROUND = "http://127.0.0.1:8501/"


def command_line(*arguments: object) -> str:
    """A transloom command that can be pasted, also when the environment is not activated."""
    script = Path(sys.executable).with_name("transloom")
    script = script.relative_to(Path.cwd()) if script.is_relative_to(Path.cwd()) else script
    return shlex.join(map(str, ["transloom" if shutil.which("transloom") else script, *arguments]))


def print_outcome(console: Console, record: Record) -> None:
    if record.status in ("unchanged", "waiting"):
        console.print(f"{record.status}: {record.reason} {_what_is_served(record)}")
        return
    console.print()
    for sample in record.samples:
        console.print("\n".join(f"  {label:<12} {text}" for label, text in sample.items()), end="\n\n")
    _print_sets(console, record.sets)
    console.print(f"{record.signature}\n{record.training['description']}\n")
    style = "bold green" if record.status == "published" else "bold yellow"
    console.print(f"{record.status}: {record.reason} {_what_is_served(record)}", style=style)


def print_next_steps(
    console: Console, record: Record, workspace: Workspace, config: Path, overrides: Sequence[str]
) -> None:
    # Only these decide where the model is.
    where = [config, *(f"--set={each}" for each in overrides if each.startswith(("name=", "workspace=")))]
    if record.status != "waiting":
        console.print(f"\nReport:    {public_fields(workspace, record)['report']}")
    if record.status == "rejected":
        console.print(f"Try it:    {command_line('translate', workspace.root / (record.candidate_dir or ''))}")
        console.print(f"Overrule:  {command_line('promote', *where, '--run', record.run)}")
    elif record.status == "published":
        body = shlex.quote(
            json.dumps({"instances": [min((each["source"] for each in record.samples), key=len)]}, ensure_ascii=False)
        )
        console.print(f"Serve it:  {command_line('serve', *where)}   (its playground is at {PLAYGROUND})")
        console.print(f"Try it:    curl -d {body} {PLAYGROUND}v1/models/{workspace.name}:predict")


def _what_is_served(record: Record) -> str:
    return f"Version {record.version} is served." if record.version else "No version is served."


def _print_sets(console: Console, sets: list[SetResult]) -> None:
    compared = ["Served", "Difference", "95% interval", "p"] if any(each.comparison for each in sets) else []
    table = Table("Test set", "Pairs", "BLEU", "chrF", *compared, box=None, pad_edge=False)
    for each in sets:
        cells = [each.name, f"{each.pairs:,}", f"{each.bleu:.2f}", f"{each.chrf:.2f}"]
        if found := each.comparison:
            interval = "{:+.2f} to {:+.2f}".format(*found.interval)
            cells += [f"{found.baseline:.2f}", f"{found.difference:+.2f}", interval, f"{each.p_adjusted:.3f}"]
        table.add_row(*cells)
    console.print(table)
    for each in sets:
        if each.left_out:
            console.print(f"{each.name}: the comparison leaves out {each.left_out:,} that the served model trained on.")
