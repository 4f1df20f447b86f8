"""`transloom init`."""

import json
from pathlib import Path

import click

from model.errors import InputError
from pipeline.cli.outcome import command_line
from serving.settings import Languages

_STARTER = """\
name: {name}  # Also the served model's name.
languages: {{source: {source}, target: {target}}}
data:
  # A file, glob, folder or URL, or a list of them: TMX, XLIFF, PO, CSV, TSV, xlsx, JSON, Parquet or aligned text.
  train: corpus
  # Without these, 5% of the pairs (at most 1,000) are held out for each.
  # dev: dev.tsv
  # test: test.tsv
# Without a preset (tiny, small, base or big), the first run chooses one for the corpus and the device.
# model: {{preset: tiny}}
# training: {{steps: 3000}}
# gate: {{min_bleu: 20}}
"""


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--source", default="zh", show_default=True, metavar="LANG")
@click.option("--target", default="en", show_default=True, metavar="LANG")
def init(folder: Path, source: str, target: str) -> None:
    """Write a starter configuration and an empty corpus folder into DIR."""
    try:
        Languages(source, target)
    except ValueError as error:
        raise InputError(f"{error}.") from None
    config = folder / "transloom.yaml"
    values = {"name": f"{source}-{target}", "source": source, "target": target}
    try:
        (folder / "corpus").mkdir(parents=True, exist_ok=True)
        with config.open("x", encoding="utf-8") as file:
            file.write(_STARTER.format(**{key: json.dumps(value) for key, value in values.items()}))
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Choose another folder.") from error
    click.echo(f"Wrote {config}. Put your translations in {folder / 'corpus'}, then:\n  {command_line('run', config)}")
