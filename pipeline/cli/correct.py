"""`transloom correct`."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click

from components.release.amending import Amended, amend
from components.release.delivery import deliver, verify
from components.workspace.correction_files import CorrectionFiles
from components.workspace.folders import Workspace
from components.workspace.reachability import explaining_store_errors, open_for_publishing, open_workspace
from pipeline.cli import options
from pipeline.cli.each_target import Target, for_each, targets_of
from pipeline.config import load_job
from pipeline.correcting import StoredCorrections
from pipeline.screen import quiet
from serving.corrections import Correction
from serving.files import printable, printable_lines
from serving.segments import PLURAL_FORMS


@click.command()
@options.config
@click.argument("texts", metavar="[SOURCE TARGET]", nargs=-1)
@click.option("--context", default="", help="The msgctxt, unit id or key that it is for.")
@click.option("--plural-form", type=click.Choice(PLURAL_FORMS), help="The plural form that it is for.")
@click.option("--target", "language", metavar="LANG", help="Which of the configuration's targets it is for.")
@options.overrides
@options.verbose
def correct(
    config: Path,
    texts: tuple[str, ...],
    context: str,
    plural_form: str | None,
    language: str | None,
    overrides: tuple[str, ...],
    verbose: bool,
) -> None:
    """Store a correction and publish it, without a run and also while one trains.

    Without SOURCE and TARGET, it publishes the corrections and removals that are stored already.
    """
    if len(texts) not in (0, 2) or (not texts and (context or plural_form)):
        raise click.UsageError("Give SOURCE and TARGET, each in quotes.")
    targets = targets_of(config, overrides, language)
    if texts and targets[1:]:
        raise click.UsageError(f"Say with --target which it is for: {', '.join(str(one.tag) for one in targets)}.")

    def correct_one(target: Target) -> None:
        workspace = open_workspace(load_job(config, target.overrides))
        if texts:
            project = StoredCorrections(CorrectionFiles.required(workspace), config)
            (held,) = project.store([Correction(texts[0], texts[1], context, plural_form or "")])
            click.echo(f"Stored in {printable(project.files.corrections.path)}.")
            if held:
                click.echo(f"It is held. {held}", err=True)
                sys.exit(2)
        with quiet(verbose), explaining_store_errors(workspace.job):
            amended = _publish(open_for_publishing(workspace.job))
        for warning in amended.warnings:
            click.echo(printable_lines(f"Warning: {warning}"), err=True)
        if amended.version is None:
            click.echo("No version is served yet. The first one that `transloom run` publishes has the corrections.")
        else:
            click.echo(f"Version {amended.version} is served" + ("." if amended.is_new else ", and lacks nothing."))

    for_each(targets, correct_one)


def _publish(workspace: Workspace) -> Amended:
    if served := workspace.served_version():
        with ThreadPoolExecutor(1) as beside:
            beside.submit(workspace.version(served).is_whole)  # The weights' digests are then known in time.
            _import_tensorflow_alone()
    amended = amend(workspace)
    deliver(workspace)
    verify(workspace)
    return amended


def _import_tensorflow_alone() -> None:
    """TensorFlow imports Keras and JAX if it finds them. That takes a third of its time, and a memory needs neither."""
    hidden: dict[str, Any] = {name: None for name in ("keras", "jax") if name not in sys.modules}
    sys.modules.update(hidden)
    try:
        import tensorflow  # noqa: F401
    finally:
        for name in hidden:
            del sys.modules[name]
