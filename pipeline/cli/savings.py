"""`transloom savings`."""

import datetime
from pathlib import Path
from typing import Any

import click

from components.dataset.synced.repository import read_lock
from components.workspace.own_places import sync_folders
from pipeline.cli import options
from pipeline.cli.sync import echo_json, jobs_of, only_target, table
from pipeline.sync.locales import repositories
from pipeline.sync.savings import savings as measured
from serving.files import make_private_folder, printable, write_bytes
from serving.pages.render import render

MOST_WEEKS = 12
_ORIGINS = {"model": "The model alone", "fuzzy": "After a similar text", "memory": "The same text, from another use"}


@click.command()
@options.config
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Where to write the page.")
@only_target
@options.overrides
@options.as_json
def savings(config: Path, out: Path | None, language: str | None, overrides: tuple[str, ...], as_json: bool) -> None:
    """Compare the drafts with what people made of them, and write that on a page."""
    jobs = jobs_of(config, overrides, language)
    found = measured(repositories(jobs, read_lock(jobs[0])))
    tables = {
        "Week": dict(list(found["by_week"].items())[-MOST_WEEKS:]),
        "Locale": found["by_locale"],
        "Origin": {_ORIGINS.get(name, name): row for name, row in found["by_origin"].items()},
    }
    if not out:
        make_private_folder((out := sync_folders(jobs[0])[0] / "savings.html").parent)
    values: dict[str, Any] = {
        "name": Path(jobs[0].sync.folder).name,
        "today": datetime.date.today(),
        "most_weeks": MOST_WEEKS,
    }
    write_bytes(out, render("pipeline.sync", "savings", found=found, tables=tables, **values).encode(errors="replace"))
    if as_json:
        echo_json(found | {"page": printable(out)})
        return
    rows = [_row(label, row) for group in (*tables.values(), {"All": found}) for label, row in group.items()]
    head = ["", "Drafts", "Words", "Untouched", "Characters edited", "TER"]
    click.echo(table([head, *rows]) if found["reviewed"] else "No draft has been reviewed yet.")
    click.echo(f"{found['waiting']['texts']:,} draft(s) wait for review. The page is {printable(out)}")


def _row(label: str, row: dict[str, Any]) -> list[str]:
    shares = (f"{row[name] or 0:.0%}" for name in ("accepted_share", "edited_share"))
    return [printable(label), f"{row['reviewed']:,}", f"{row['words']:,}", *shares, f"{row['ter'] or 0:.1f}"]
