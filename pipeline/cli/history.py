"""`transloom history`, `rollback` and `promote`."""

import json
from pathlib import Path

import click
import numpy as np

from components.learnt import Learnt
from components.publish import versions
from components.records import Record, read_records
from components.workspace import Workspace
from pipeline.cli import options
from pipeline.cli.outcome import outcome_fields
from pipeline.config import load_job
from serving.version import VersionFolder, versions_in

_PUBLISHING = ("published", "promoted", "rolled_back")


@click.command()
@options.config
@options.overrides
@options.as_json
def history(config: Path, overrides: tuple[str, ...], as_json: bool) -> None:
    """List every run with its data, scores, verdict and parent."""
    workspace = Workspace(load_job(config, overrides))
    records, served, removed = read_records(workspace), workspace.served_version(), _removed_pairs_seen(workspace)
    if as_json:
        runs = [outcome_fields(record, workspace) for record in records]
        listed = [{"version": version, "removed_pairs_seen": count} for version, count in removed.items()]
        click.echo(json.dumps({"version": served, "runs": runs, "versions": listed}, ensure_ascii=False))
        return
    for record in records:
        click.echo("\n    ".join(_describe(record, removed)))
    click.echo(f"Version {served} is served." if served else "No version is served.")


@click.command()
@options.config
@click.option("--to", type=int, metavar="VERSION", help="Default: the parent of the served version.")
@options.overrides
@options.as_json
def rollback(config: Path, to: int | None, overrides: tuple[str, ...], as_json: bool) -> None:
    """Serve an earlier version again, as a copy under the next number."""
    workspace = Workspace(load_job(config, overrides))
    with workspace.locked():
        _announce(versions.rollback(workspace, to), workspace, as_json)


@click.command()
@options.config
@click.option("--run", type=int, required=True, metavar="ID", help="A rejected run, as `history` lists it.")
@click.option("--reason", default="no reason given", help="Why the gate is overruled, for the record.")
@options.overrides
@options.as_json
def promote(config: Path, run: int, reason: str, overrides: tuple[str, ...], as_json: bool) -> None:
    """Overrule the gate, and publish a rejected candidate."""
    workspace = Workspace(load_job(config, overrides))
    with workspace.locked():
        _announce(versions.promote(workspace, run, reason), workspace, as_json)


def _announce(record: Record, workspace: Workspace, as_json: bool) -> None:
    text = f"{record.reason}\nVersion {record.version} is served."
    click.echo(json.dumps(outcome_fields(record, workspace), ensure_ascii=False) if as_json else text)


def _removed_pairs_seen(workspace: Workspace) -> dict[int, int]:
    """For each version, how many of the pairs that it trained on were gone or excluded at the latest run."""
    current = np.load(workspace.current_pairs) if workspace.current_pairs.exists() else None
    return {
        version: 0
        if current is None
        else len(np.setdiff1d(Learnt.read(VersionFolder(path).pair_hashes).seen_pairs, current, assume_unique=True))
        for version, path in versions_in(workspace.serving).items()
    }


def _describe(record: Record, removed: dict[int, int]) -> list[str]:
    head = f"Run {record.run}  {record.started:%Y-%m-%d %H:%M} UTC  {record.status}"
    head += f"  version {record.version}" if record.status in _PUBLISHING else ""
    head += f"  parent {record.parent}" if record.parent else ""
    lines = [head, record.reason]
    if record.status in ("published", "rejected"):
        lines.append(
            f"{record.pairs['train']:,} training pairs from {len(record.files)} file(s): {record.new_pairs:,} new, "
            f"{record.removed_pairs:,} removed. {record.training['description']}"
        )
        for each in record.sets:
            change = f" ({each.comparison.difference:+.2f}, p = {each.p_adjusted:.3f})" if each.comparison else ""
            lines.append(f"{each.name}: BLEU {each.bleu:.2f}{change} on {each.pairs:,} pairs")
    if record.status in _PUBLISHING and (count := removed.get(record.version or 0)):
        lines.append(f"! Version {record.version} trained on {count:,} pairs that have since been removed or excluded.")
    return lines
