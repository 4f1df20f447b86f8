"""`transloom terms`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from rich.cells import cell_len, set_cell_size

from components.corpus.glossaries.writing import check_new, write_glossary
from components.workspace.reachability import check_inputs, explaining_store_errors, open_workspace
from model.errors import InputError
from pipeline.cli import options
from pipeline.cli.each_target import Target, for_each, targets_of
from pipeline.config import load_job
from pipeline.screen import showing_progress
from pipeline.terms import MOST_PAIRS, terms_of
from serving.files import printable, printable_lines
from serving.glossary import MAX_TERMS
from serving.language_tags import distance
from serving.text.python_terms import Breach

_SHOWN_CHARACTERS = 100


@click.command()
@options.config
@click.option("--out", type=click.Path(path_type=Path), help="Write the proposals to a new .csv, .tsv or .xlsx file.")
@click.option(
    "--top", type=click.IntRange(1, MAX_TERMS), default=50, show_default=True, help="The most items of each list."
)
@click.option("--target", "language", metavar="LANG", help="Only this one of the configuration's targets.")
@options.overrides
@options.as_json
def terms(
    config: Path, out: Path | None, top: int, language: str | None, overrides: tuple[str, ...], as_json: bool
) -> None:
    """Propose a glossary from your pairs, and list inconsistent terms and what breaks your glossary."""
    targets = targets_of(config, overrides, language)
    for path in (target.own_file(out) for target in targets if out):
        check_new(path)

    def work(target: Target) -> None:
        job = load_job(config, target.overrides)
        if language and distance(language, job.languages.target) is None:
            raise InputError(f"--target {language}: the target of {config} is {job.languages.target}.")
        with showing_progress(), explaining_store_errors(job):
            check_inputs(job)
            found = terms_of(open_workspace(job), top)
        if path := target.own_file(out) if out and found["proposed"] else None:
            rows = ((one["term"], one["translation"], one["pairs"], _others(one)) for one in found["proposed"])
            write_glossary(path, rows, job.languages)
        if as_json:
            line = target.json_line(found | {"written": path and printable(path)})
            click.echo(line.encode(errors="backslashreplace"))
        else:
            _print(found)
            if out:
                click.echo(
                    f"\nWrote {printable(path)}. Read it before you use it." if path else "\nNothing was written."
                )
        for warning in found["warnings"]:
            click.echo(printable_lines(f"Warning: {warning}"), err=True)

    for_each(targets, work, as_json)


def _print(found: dict[str, Any]) -> None:
    click.echo(f"Looked at {found['pairs']:,} pairs.")
    if found["passed_over"]:
        click.echo(
            f"{found['passed_over']:,} more of the largest files were passed over, at a limit of {MOST_PAIRS:,}."
        )

    _heading("Proposed terms", found, "proposed")
    _table([(one["term"], one["translation"], f"{one['agreeing']:,} of {one['pairs']:,}") for one in found["proposed"]])

    _heading("Terms with several translations", found, "inconsistent")
    for one in found["inconsistent"]:
        click.echo(f"  {one['term']}")
        rows = [
            (f"  {use['translation']}", f"{use['pairs']:,}", _example(use["example"])) for use in one["translations"]
        ]
        _table(rows)

    if found["glossary_terms"]:
        _heading("Approved translations that break the glossary", found, "breaches")
    for one in found["breaches"]:
        broken = "; ".join(str(Breach(**breach)) for breach in one["terms"])
        click.echo(printable(f"  {_relative(one['file'])}:{one['line']}: {broken}"))
        click.echo(f"    {_example(one)}")


def _heading(title: str, found: dict[str, Any], name: str) -> None:
    shown, total = len(found[name]), found["totals"][name]
    extent = f"the first {shown:,} of {total:,}, and --top shows more" if shown < total else f"{total:,}"
    click.secho(f"\n{title}: {extent if total else 'none'}", bold=True)


def _table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  " + "  ".join(map(set_cell_size, row, widths)).rstrip())


def _others(proposal: dict[str, Any]) -> str:
    return ", ".join(f"{text} ({count})" for text, count in proposal["others"].items())


def _example(pair: dict[str, Any]) -> str:
    texts = (printable(" ".join(pair[side].split())) for side in ("source", "target"))
    return " → ".join(text[:_SHOWN_CHARACTERS] + "…" * (len(text) > _SHOWN_CHARACTERS) for text in texts)


def _relative(file: str) -> str:
    return file.removeprefix(f"{Path.cwd()}/")
