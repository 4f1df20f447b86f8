"""`transloom prune`."""

from pathlib import Path

import click

from components.release.commit import finish_commit
from components.release.delivery import deliver
from components.release.upkeep import prune as pruning
from components.release.upkeep.erase import erase_removed, holding_removed_text
from components.release.upkeep.migration import migrate
from components.release.upkeep.monitoring import removed_pairs_seen
from components.release.upkeep.repair import check_served_version
from components.release.version_folders import remove_version
from components.workspace.folders import Workspace
from components.workspace.reachability import open_for_publishing
from model.errors import InputError
from pipeline.cli import options
from pipeline.cli.each_target import for_each, targets_of
from pipeline.config import load_job
from serving.files import printable_lines
from serving.version import VersionFolder, versions_in


@click.command()
@options.config
@click.option("--removed", is_flag=True, help="Also erase the text of removed and excluded pairs.")
@click.option("--delete-versions", is_flag=True, help="With --removed, delete the versions that hold such text.")
@options.overrides
def prune(config: Path, removed: bool, overrides: tuple[str, ...], delete_versions: bool = False) -> None:
    """Remove old versions, candidates and caches, as every run does at its end."""
    if delete_versions and not removed:
        raise InputError("--delete-versions goes with --removed.")
    for_each(
        targets_of(config, overrides),
        lambda target: _prune(open_for_publishing(load_job(config, target.overrides)), removed, delete_versions),
    )


def _prune(workspace: Workspace, removed: bool, delete_versions: bool) -> None:
    with workspace.locked():
        finish_commit(workspace)
        check_served_version(workspace)
        migrate(workspace)
        gone = pruning.prune(workspace)
        holding = holding_removed_text(workspace) if removed else []
        if delete_versions:
            deleted = [folder for folder in holding if folder != workspace.version(workspace.served_version() or 0)]
            for folder in deleted:
                remove_version(folder)
            holding = [folder for folder in holding if folder not in deleted]
            gone = sorted([*gone, *(int(folder.path.name) for folder in deleted if _is_version(workspace, folder))])
        deliver(workspace)
        for warning in erase_removed(workspace) if removed else []:
            click.echo(printable_lines(f"Warning: {warning}"), err=True)
    listed = [", ".join(map(str, versions)) or "none" for versions in (gone, versions_in(workspace.serving))]
    click.echo("Versions removed: {}. Versions kept: {}.".format(*listed))
    if removed:
        click.echo(_outcome(workspace, holding))
        if marked := [str(version) for version, count in removed_pairs_seen(workspace).items() if count]:
            click.echo(f"The weights of version {', '.join(marked)} still trained on some of them.")


def _is_version(workspace: Workspace, folder: VersionFolder) -> bool:
    return folder.path.parent == workspace.serving


def _outcome(workspace: Workspace, holding: list[VersionFolder]) -> str:
    erased = "The text of removed and excluded pairs is erased from the workspace"
    if not holding:
        return f"{erased}."
    kinds = ("version" if _is_version(workspace, folder) else "the candidate of run" for folder in holding)
    names = ", ".join(f"{kind} {folder.path.name}" for kind, folder in zip(kinds, holding, strict=True))
    is_served = workspace.version(workspace.served_version() or 0) in holding
    first = "Replace the served version with `transloom run`, and then run" if is_served else "Run"
    return f"{erased}, but for the memory of {names}. {first} this command with --delete-versions."
