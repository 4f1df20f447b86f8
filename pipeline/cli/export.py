"""`transloom export`."""

import os
from pathlib import Path

import click

from components.release.version_folders import put_version
from model.errors import InputError
from pipeline.cli import options
from pipeline.cli.each_target import Target, targets_of
from pipeline.config import load_job
from pipeline.models import LocalModel, find_local_model
from pipeline.screen import quiet
from serving.deployment.containers import can_follow
from serving.deployment.files import write_deployment
from serving.files import make_private_folder
from serving.version import VersionFolder, versions_in


@click.command()
@click.argument("configs", metavar="CONFIG...", nargs=-1, required=True)
@click.option("--format", "kind", type=click.Choice(["tf-serving", "ctranslate2"]), required=True)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True, metavar="DIR")
@click.option("--quantization", type=click.Choice(["float32", "int8"]), default="float32", help="For CTranslate2.")
@click.option("--follow/--no-follow", default=True, help="For TF Serving: serve each later version too. On by default.")
@options.overrides
@options.verbose
def export(
    configs: tuple[str, ...],
    kind: str,
    out: Path,
    quantization: str,
    overrides: tuple[str, ...],
    verbose: bool,
    follow: bool = True,
) -> None:
    """Write each CONFIG's served version to a folder that is ready to deploy."""
    chosen, models, missing = list[tuple[str, Target]](), list[LocalModel](), list[str]()
    for config, target in ((given, one) for given in configs for one in targets_of(given, overrides)):
        try:
            models.append(find_local_model(config, target.overrides))
            chosen.append((config, target))
        except InputError as error:
            if not target.name:
                raise
            missing.append(f"{target.name}: {error}")
    if not models:
        raise InputError("\n".join(missing))
    is_several = len(models) + len(missing) > 1
    served = [max(model.versions().items()) for model in models]
    versions = {VersionFolder(path).manifest().name: (number, VersionFolder(path)) for number, path in served}
    for _, version in versions.values():
        version.check()
    if len(versions) < len(models):
        raise InputError("Two of the models have the same name. Give each its own.")
    wrong = [name for name in versions if "/" in name or name in ("", ".", "..")]
    if wrong and (kind == "tf-serving" or is_several):
        raise InputError(f"The model's name {wrong[0]!r} cannot name a folder. Correct it in the model's manifest.")
    if kind == "tf-serving" and quantization != "float32":
        raise InputError("--quantization goes with --format ctranslate2. A SavedModel is float32.")
    for name, (number, version) in versions.items():
        if kind == "tf-serving":
            make_private_folder(out / "models")
            click.echo(_copied(version, out / "models" / name, number))
            continue
        with quiet(verbose):
            from serving.savedmodel.to_ctranslate2 import convert

            convert(version, folder := out / name if is_several else out, quantization)
        click.echo(folder)
    if kind == "tf-serving":
        sources = {
            name: _source(config, model, target.overrides)
            for name, (config, target), model in zip(versions, chosen, models, strict=True)
        }
        write_deployment(list(versions), out, _followed(sources) if follow else {})
        click.echo(f"Start it with `docker compose up` in {out}, or see kubernetes.yaml there.", err=True)
    if missing:
        raise InputError("\n".join([*missing, "The other targets are exported."]))


def _source(config: str, model: LocalModel, overrides: tuple[str, ...]) -> str | None:
    """Returns the folder where the model's later versions will appear. A single version's folder has none."""
    if VersionFolder(model.path).graph.exists():
        return None
    if Path(config).is_file() and (published_to := load_job(Path(config), overrides).publish.to):
        # It is only named, never opened, so exporting needs no credentials for it.
        location = published_to.removeprefix("file://")
        return location if "://" in location else os.path.abspath(location)
    return str(model.path)


def _followed(sources: dict[str, str | None]) -> dict[str, str]:
    """Keeps the sources that the sidecar can read, and tells the user which they are."""
    followed = {}
    for name, source in sources.items():
        if source is None:
            continue
        if can_follow(source):
            followed[name] = source
            click.echo(f"{name} will follow the versions in {source}.", err=True)
        else:
            click.echo(f"Warning: {name} cannot follow {source}. Set publish.to to a path, gs:// or s3://.", err=True)
    return followed


def _copied(version: VersionFolder, base: Path, number: int) -> Path:
    there = versions_in(base)
    if max(there, default=0) < number:
        put_version(version, version.manifest(), base, number)
    elif max(there) > number or VersionFolder(there[number]).manifest() != version.manifest():
        raise InputError(f"{there[max(there)]} is another model, which would be served instead. Give an empty --out.")
    return base / str(number)
