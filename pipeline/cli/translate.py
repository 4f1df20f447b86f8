"""`transloom translate`."""

import itertools
import json
import sys
from collections.abc import Iterator, Sequence

import click

from components.corpus.streams import read_lines
from model.errors import InputError
from pipeline.cli import options
from pipeline.cli.models import open_model
from pipeline.cli.screen import quiet
from serving import client
from serving.settings import MAX_BEAM_SIZE


@click.command()
@click.argument("model")
@click.option("--beam", type=click.IntRange(1, MAX_BEAM_SIZE), help="Beam size; 1 is greedy. Default: the model's.")
@click.option("--n-best", type=click.IntRange(1, MAX_BEAM_SIZE), default=1, help="Translations a line, tab-separated.")
@options.overrides
@options.as_json
@options.verbose
def translate(
    model: str, beam: int | None, n_best: int, overrides: tuple[str, ...], as_json: bool, verbose: bool
) -> None:
    """Translate standard input to standard output, line for line.

    MODEL is a configuration, a SavedModel folder, or a URL such as http://127.0.0.1:8501/v1/models/NAME.
    """
    if beam and n_best > beam:
        raise InputError(f"--n-best {n_best} needs a beam of at least that size. Raise --beam, or leave it out.")
    with quiet(verbose):
        predictor = open_model(model, overrides)
        lines = read_lines(sys.stdin.buffer, "standard input")
        for batch in itertools.batched(lines, 1 if sys.stdin.isatty() else client.ROWS_PER_REQUEST):
            answers = _answers(predictor, batch, beam or 0, n_best, as_json)
            click.echo("\n".join(answers).encode())


def _answers(model: client.Predictor, texts: Sequence[str], beam: int, n_best: int, as_json: bool) -> Iterator[str]:
    for text, found in zip(texts, client.alternatives(model, texts, beam, n_best), strict=True):
        translations, scores = zip(*found, strict=True)
        if as_json:
            fields = {"source": text, "translation": translations[0], "translations": translations, "scores": scores}
            yield json.dumps(fields, ensure_ascii=False)
        else:
            yield "\t".join(translations)
