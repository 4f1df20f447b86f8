"""`transloom attention`."""

from pathlib import Path

import click

from model.errors import InputError
from pipeline.cli import options
from pipeline.cli.each_target import Target, for_each, targets_of
from pipeline.models import open_model
from pipeline.screen import quiet, showing_progress
from serving.files import write_bytes
from serving.pages.attention_maps import KINDS, Kind, View, attend, attention_page

MOST_TEXTS = 4


@click.command()
@click.argument("model")
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True)
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A .html, .png or .svg file."
)
@click.option("--kind", type=click.Choice(list(KINDS)), help="Default: all three.")
@click.option("--layer", type=click.IntRange(1), help="From 1. Default: the mean of all.")
@click.option("--head", type=click.IntRange(1), help="From 1. Default: the mean of all.")
@options.overrides
@options.verbose
def attention(
    model: str,
    texts: tuple[str, ...],
    out: Path,
    kind: Kind | None,
    layer: int | None,
    head: int | None,
    overrides: tuple[str, ...],
    verbose: bool,
) -> None:
    """Draw where MODEL looks while it translates TEXT. Several texts stand side by side."""
    if (suffix := out.suffix.lower()) not in (".html", ".htm", ".png", ".svg"):
        raise InputError(f"--out {out}: its suffix chooses the format. Give a .html, .png or .svg file.")
    if len(texts) > MOST_TEXTS:
        raise InputError(f"{len(texts)} texts were given, and {MOST_TEXTS} fit. Put each sentence in quotes.")

    def draw(target: Target) -> None:
        with showing_progress(), quiet(verbose):
            predictor, view = open_model(model, target.overrides), View(kind, layer, head)
            attended = [attend(predictor, text.encode(errors="replace").decode()) for text in texts]
            if suffix.startswith(".htm"):
                write_bytes(target.own_file(out), attention_page(attended, view).encode())
            else:
                from serving.pages.attention_picture import attention_picture  # matplotlib is slow to import.

                write_bytes(target.own_file(out), attention_picture(attended, view, suffix[1:]))
        click.echo(target.own_file(out))

    for_each(targets_of(model, overrides), draw, titled=False)
