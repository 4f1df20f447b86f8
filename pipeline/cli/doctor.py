"""`transloom doctor`."""

import sys
from dataclasses import asdict
from pathlib import Path

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pipeline.cli import options
from pipeline.cli.each_target import Target, for_each, targets_of
from pipeline.config import load_job
from pipeline.diagnosis import Check, Diagnosis, diagnose

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}


@click.command()
@click.argument("config", required=False, type=click.Path(path_type=Path))
@options.overrides
@options.as_json
def doctor(config: Path | None, overrides: tuple[str, ...], as_json: bool) -> None:
    """Show the devices, and check that everything CONFIG needs can be reached."""
    if overrides and not config:
        raise click.UsageError("--set changes a configuration, so give CONFIG too.")
    targets = targets_of(config, overrides) if config else [Target(())]
    for_each(targets, lambda target: _examine(config, target, as_json), as_json)


def _examine(config: Path | None, target: Target, as_json: bool) -> None:
    diagnosis = diagnose(load_job(config, target.overrides) if config else None)
    if as_json:
        click.echo(target.json_line({"ok": not diagnosis.failed, **asdict(diagnosis)}))
    else:
        console = Console(markup=False, highlight=False, emoji=False)
        _print_devices(console, diagnosis)
        _print_checks(console, diagnosis.checks)
        console.print(f"\n{_conclusion(diagnosis, config)}", soft_wrap=True)
    if diagnosis.failed:
        sys.exit(2)


def _print_devices(console: Console, diagnosis: Diagnosis) -> None:
    table = Table("Back end", "Device", "Found", "Detail", box=None, pad_edge=False)
    for backend, findings in diagnosis.devices.items():
        for row, finding in enumerate(findings):
            found = Text("yes", "green") if finding.found else Text("no")
            table.add_row("" if row else backend, finding.kind.upper(), found, finding.detail)
    console.print(table)


def _print_checks(console: Console, checks: list[Check]) -> None:
    """Prints the checks without ever breaking a line, so that a path or an SQL statement can be copied."""
    if checks:
        console.print()
    for check in checks:
        status = Text(f"{check.status:<8}", _STYLES[check.status])
        console.print(status, f"{check.setting}: {check.value}\n{'':<9}{check.detail}", soft_wrap=True)


def _conclusion(diagnosis: Diagnosis, config: Path | None) -> str:
    if diagnosis.failed:
        return f"Fix these before a run: {', '.join(dict.fromkeys(check.setting for check in diagnosis.failed))}."
    if config:
        return f"Everything that {config} needs can be reached."
    return "To check the data, the workspace and the stores too, run `transloom doctor CONFIG`."
