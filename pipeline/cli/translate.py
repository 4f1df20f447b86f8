"""`transloom translate`."""

import json
import logging
import queue
import threading
from collections.abc import Iterator, Sequence

import click

from components.corpus.streams import read_lines
from model.errors import InputError
from pipeline.cli import options
from pipeline.cli.models import open_model
from pipeline.cli.screen import quiet, showing_progress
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
    with showing_progress(), quiet(verbose):
        predictor = open_model(model, overrides)
        # A file of its own, since Python aborts at exit if a thread is still reading sys.stdin.
        lines = read_lines(open(0, "rb", closefd=False), "standard input", on_bad_bytes=_warn)  # noqa: SIM115
        for batch in _as_they_arrive(lines):
            answers = _answers(predictor, batch, beam or 0, n_best, as_json)
            click.echo("\n".join(answers).encode())


def _warn(where: str) -> None:
    logging.getLogger("transloom").warning("Warning: %s: bytes that are not UTF-8 were read as U+FFFD.", where)


def _as_they_arrive(lines: Iterator[str]) -> Iterator[list[str]]:
    """Full batches from a file, and each line at once from a person or a slow pipe."""
    arrived: queue.Queue[str | Exception | None] = queue.Queue(client.ROWS_PER_REQUEST)

    def read() -> None:
        try:
            for line in lines:
                arrived.put(line)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        items = [arrived.get()]
        items += [arrived.get() for _ in range(min(arrived.qsize(), client.ROWS_PER_REQUEST - 1))]
        if batch := [item for item in items if isinstance(item, str)]:
            yield batch
        if isinstance(items[-1], Exception):
            raise items[-1]
        if items[-1] is None:
            return


def _answers(model: client.Predictor, texts: Sequence[str], beam: int, n_best: int, as_json: bool) -> Iterator[str]:
    for text, found in zip(texts, client.alternatives(model, texts, beam, n_best), strict=True):
        translations, scores = zip(*found, strict=True)
        if as_json:
            fields = {"source": text, "translation": translations[0], "translations": translations, "scores": scores}
            yield json.dumps(fields, ensure_ascii=False)
        else:
            yield "\t".join(translations)
