"""`transloom inspect`."""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path

import click

from components.steps.ingest.inspection import Findings, Inspection
from pipeline.cli import options
from pipeline.config import job_from
from pipeline.screen import showing_progress
from serving.files import printable_lines
from serving.object_stores import check_reachable

_SHOWN_CHARACTERS = 110


@click.command()
@click.argument("file")
@click.argument("target_file", required=False)
@click.option("--source", required=True, metavar="LANG")
@click.option("--target", required=True, metavar="LANG")
@options.columns
@options.encoding
@click.option("--unapproved", is_flag=True, help="Take fuzzy entries, drafts and unconfirmed matches too.")
@options.overrides
@options.as_json
@click.option("--dump", is_flag=True, help="Print the kept pairs as JSON Lines.")
def inspect(
    file: str,
    target_file: str | None,
    source: str,
    target: str,
    columns: tuple | None,
    encoding: str,
    overrides: tuple[str, ...],
    as_json: bool,
    dump: bool,
    unapproved: bool = False,
) -> None:
    """Show what a file, folder, glob or URL holds, and what cleaning would drop. Two files are the two sides."""
    if as_json and dump:
        raise click.UsageError("Give either --json or --dump.")
    for location in filter(None, (file, target_file)):
        check_reachable("", location)
    entry = {"source": file, "target": target_file} if target_file else {"path": file}
    with tempfile.TemporaryDirectory() as workspace, showing_progress():
        document = {
            "name": "inspect",
            "languages": {"source": source, "target": target},
            "data": {"train": {**entry, "columns": columns, "encoding": encoding, "unapproved": unapproved}},
            "workspace": workspace,
        }
        inspection = Inspection(job_from(document, Path.cwd(), overrides))
        found = inspection.findings()
        if as_json:
            click.echo(json.dumps(asdict(found), ensure_ascii=False))
        elif dump:
            for pair in inspection.kept_pairs():
                click.echo(json.dumps(pair, ensure_ascii=False).encode())
        else:
            _print(found)
    for layout in [] if as_json else found.layouts:
        click.echo(printable_lines(f"Layout: {layout}"), err=dump)
    for warning in [] if as_json else found.warnings:
        click.echo(printable_lines(f"Warning: {warning}"), err=True)


def _print(found: Findings) -> None:
    click.echo(f"{found.pairs:,} pairs in {found.files[0] if len(found.files) == 1 else f'{len(found.files)} files'}")
    if found.left_out:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in found.left_out.items())
        click.echo(f"Entries that are not pairs: {counts}")
    for reason, count in {"kept": found.kept, **found.dropped}.items():
        click.secho(f"\n{reason}: {count:,}", bold=True)
        for example in found.examples[reason]:
            name = f"{Path(example['file']).name}:" if len(found.files) > 1 else "line "
            click.echo(f"  {name}{example['line']}")
            for side in ("source", "target"):
                text = "".join(character if character.isprintable() else " " for character in example[side])
                click.echo(f"    {text[:_SHOWN_CHARACTERS]}{'…' * (len(text) > _SHOWN_CHARACTERS)}")
