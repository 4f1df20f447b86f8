"""`transloom prune`."""

from pathlib import Path

import click

from components.publish.delivery import deliver
from components.publish.versions import settle
from components.upkeep import prune as pruning
from components.upkeep.erase import erase_removed
from components.upkeep.monitoring import removed_pairs_seen
from components.workspace import Workspace
from pipeline.cli import options
from pipeline.config import load_job
from serving.version import versions_in


@click.command()
@options.config
@click.option("--removed", is_flag=True, help="Also erase the text of removed and excluded pairs.")
@options.overrides
def prune(config: Path, removed: bool, overrides: tuple[str, ...]) -> None:
    """Remove old versions, candidates and caches, as every run does at its end."""
    workspace = Workspace(load_job(config, overrides))
    with workspace.locked():
        settle(workspace)
        gone = pruning.prune(workspace)
        deliver(workspace)
        for warning in erase_removed(workspace) if removed else []:
            click.echo(f"Warning: {warning}", err=True)
    listed = [", ".join(map(str, versions)) or "none" for versions in (gone, versions_in(workspace.serving))]
    click.echo("Versions removed: {}. Versions kept: {}.".format(*listed))
    if removed:
        click.echo("The text of removed and excluded pairs is erased from the workspace.")
        if marked := [str(version) for version, count in removed_pairs_seen(workspace).items() if count]:
            click.echo(f"The weights of version {', '.join(marked)} still trained on some of them.")
