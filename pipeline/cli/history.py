"""`transloom history`, `rollback` and `promote`."""

from collections.abc import Callable
from pathlib import Path

import click

from components.metrics.verdict import p_value
from components.release import overruling
from components.release.stamps import recorded_version
from components.release.upkeep.migration import migrate
from components.release.upkeep.monitoring import health, removed_pairs_seen, unfinished_since
from components.steps.report.ending import finish
from components.steps.report.news import corrections_on_hold, held_pairs, memory_news, named_corrections, only_corrects
from components.workspace.decisions import PARTS, Part
from components.workspace.folders import Workspace
from components.workspace.invocation import Invocation
from components.workspace.reachability import open_for_publishing, open_workspace
from components.workspace.records import IDLE, PUBLISHING, VERDICTS, Record, public_fields, read_records
from pipeline.cli import options
from pipeline.cli.each_target import Target, for_each, targets_of
from pipeline.config import load_job
from pipeline.screen import showing_progress
from serving.files import printable_lines
from serving.version import REPLACE_VERSION


@click.command()
@options.config
@options.overrides
@options.as_json
def history(config: Path, overrides: tuple[str, ...], as_json: bool) -> None:
    """List every run with its data, scores, verdict and parent."""
    for_each(targets_of(config, overrides), lambda target: _print_history(config, target, as_json), as_json)


def _print_history(config: Path, target: Target, as_json: bool) -> None:
    workspace = open_workspace(load_job(config, target.overrides))
    records, served, removed = read_records(workspace), workspace.served_version(), removed_pairs_seen(workspace)
    damaged = [version for version in removed if not workspace.version(version).is_whole()]
    for version in damaged:
        click.echo(f"Warning: version {version} is damaged. {REPLACE_VERSION}", err=True)
    if as_json:
        runs = [public_fields(workspace, record) for record in records]
        listed = [
            {"version": version, "removed_pairs_seen": count, "damaged": version in damaged}
            for version, count in removed.items()
        ]
        click.echo(target.json_line({**health(workspace, records), "runs": runs, "versions": listed}))
        return
    for record in records:
        click.echo(printable_lines("\n    ".join(_describe(record, removed))))
    for sentence in named_corrections(corrections_on_hold(workspace)):
        click.echo(printable_lines(sentence))
    if started := unfinished_since(workspace, records):
        click.echo(f"A run that began at {started:%Y-%m-%d %H:%M} UTC has not ended. It is under way, or was killed.")
    if served and served not in damaged and (recorded := recorded_version(workspace, served)) != served:
        click.echo(f"Version {served} is served. It is version {recorded} with later corrections.")
    else:
        click.echo(f"Version {served} is served." if served else "No version is served.")


@click.command()
@options.config
@click.option("--to", type=int, metavar="VERSION", help="Default: the last one with other weights or decoding.")
@options.overrides
@options.as_json
def rollback(config: Path, to: int | None, overrides: tuple[str, ...], as_json: bool) -> None:
    """Serve an earlier version's weights and decoding again, with today's memory."""
    _publish_for_each(config, overrides, as_json, lambda workspace: overruling.rollback(workspace, to))


@click.command()
@options.config
@click.option("--run", type=int, required=True, metavar="ID", help="A rejected run, as `history` lists it.")
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, help="Default: all that were not served.")
@click.option("--reason", default="no reason given", help="Why the gate is overruled, for the record.")
@options.overrides
@options.as_json
def promote(
    config: Path, run: int, parts: tuple[Part, ...], reason: str, overrides: tuple[str, ...], as_json: bool
) -> None:
    """Overrule the gate, and serve the parts that a run has rejected or held."""
    _publish_for_each(config, overrides, as_json, lambda workspace: overruling.promote(workspace, run, reason, parts))


def _publish_for_each(
    config: Path, overrides: tuple[str, ...], as_json: bool, publish: Callable[[Workspace], Record]
) -> None:
    def publish_one(target: Target) -> None:
        workspace = open_for_publishing(load_job(config, target.overrides))
        with workspace.locked():
            migrate(workspace)
            record = publish(workspace)
            Invocation.of(config, target.overrides, workspace.job.workspace).write(workspace)
            with showing_progress():
                finish(workspace, record)
        text = f"{record.reason}\nVersion {record.version} is served."
        click.echo(target.json_line(public_fields(workspace, record)) if as_json else text)

    for_each(targets_of(config, overrides), publish_one, as_json)


def _describe(record: Record, removed: dict[int, int]) -> list[str]:
    head = f"Run {record.run}  {record.started:%Y-%m-%d %H:%M} UTC  {record.status}"
    head += f"  version {record.version}" if record.status in PUBLISHING else ""
    head += f"  parent {record.parent}" if record.parent else ""
    lines = [head, record.reason]
    lines += [sentence for sentence in memory_news(record) if sentence != record.reason]
    if record.status in VERDICTS and not only_corrects(record):
        lines.append(
            f"{record.pairs.get('train', 0):,} training pairs from {len(record.files)} file(s): "
            f"{record.new_pairs:,} new, {record.removed_pairs:,} removed. {record.training['description']}"
        )
        for result in record.sets:
            change = "" if result.p_adjusted is None else f" ({result.change}, {p_value(result.p_adjusted)})"
            lines.append(f"{result.name}: BLEU {result.bleu:.2f} on {result.pairs:,} pairs{change}")
        lines += held_pairs(record)
    lines += map(str, record.pending) if record.status not in IDLE else ()
    if record.status in PUBLISHING and (count := removed.get(record.version or 0)):
        lines.append(f"! Version {record.version} trained on {count:,} pairs that have since been removed or excluded.")
    return lines
