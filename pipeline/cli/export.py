"""`transloom export`."""

import importlib.util
from pathlib import Path

import click

from components.publish.folders import put_version
from model.errors import InputError
from pipeline.cli import options
from pipeline.cli.models import find_local_model
from pipeline.cli.screen import quiet
from serving.deployment.files import write_deployment
from serving.version import VersionFolder, versions_in


@click.command()
@click.argument("configs", metavar="CONFIG...", nargs=-1, required=True)
@click.option("--format", "kind", type=click.Choice(["tf-serving", "ctranslate2"]), required=True)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True, metavar="DIR")
@click.option("--quantization", type=click.Choice(["float32", "int8"]), default="float32", help="For CTranslate2.")
@options.overrides
@options.verbose
def export(
    configs: tuple[str, ...], kind: str, out: Path, quantization: str, overrides: tuple[str, ...], verbose: bool
) -> None:
    """Write each CONFIG's served version to a folder that is ready to deploy."""
    served = [max(find_local_model(config, overrides).versions().items()) for config in configs]
    versions = {VersionFolder(path).manifest().name: (number, VersionFolder(path)) for number, path in served}
    if len(versions) < len(configs):
        raise InputError("Two of the models have the same name. Give each its own.")
    if kind == "tf-serving" and quantization != "float32":
        raise InputError("--quantization goes with --format ctranslate2. A SavedModel is float32.")
    if kind == "ctranslate2" and not importlib.util.find_spec("ctranslate2"):
        raise InputError("CTranslate2 is not installed. Add it with: pip install 'transloom[ctranslate2]'")
    for name, (number, version) in versions.items():
        if kind == "tf-serving":
            click.echo(_copied(version, out / "models" / name, number))
            continue
        with quiet(verbose):
            from serving.to_ctranslate2 import convert

            convert(version, folder := out / name if len(versions) > 1 else out, quantization)
        click.echo(folder)
    if kind == "tf-serving":
        write_deployment(list(versions), out)
        click.echo(f"Start it with `docker compose up` in {out}, or see kubernetes.yaml there.", err=True)


def _copied(version: VersionFolder, base: Path, number: int) -> Path:
    there = versions_in(base)
    if max(there, default=0) < number:
        put_version(version, version.manifest(), base, number)
    elif max(there) > number or VersionFolder(there[number]).manifest() != version.manifest():
        raise InputError(f"{there[max(there)]} is another model, which would be served instead. Give an empty --out.")
    return base / str(number)
