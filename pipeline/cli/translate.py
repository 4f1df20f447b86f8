"""`transloom translate`."""

import logging
import queue
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from components.corpus.streams import read_lines
from model.errors import InputError
from pipeline.cli import options
from pipeline.cli.each_target import Target, for_each, targets_of
from pipeline.models import glossary_of, languages_of, open_model
from pipeline.screen import quiet, showing_progress
from pipeline.segments import segments_in
from serving import client
from serving.language_tags import distance, language_of
from serving.segments import Segment
from serving.settings import MAX_BEAM_SIZE, MAX_TEXT_BYTES, Languages
from serving.urls import is_url

if TYPE_CHECKING:
    from pipeline.documents import TranslatedFiles

log = logging.getLogger("transloom")


@click.command()
@click.argument("model")
@click.option("--beam", type=click.IntRange(1, MAX_BEAM_SIZE), help="Beam size; 1 is greedy. Default: the model's.")
@click.option("--n-best", type=click.IntRange(1, MAX_BEAM_SIZE), default=1, help="Translations a line, tab-separated.")
@click.option("--segments", is_flag=True, help="Read a JSON object a line, with a text and its context; write JSON.")
@click.option("--file", type=click.Path(path_type=Path), help="A document, or a folder of them, to translate.")
@click.option("--out", type=click.Path(path_type=Path), help="Where to write the translation of --file.")
@click.option("--overwrite", is_flag=True, help="Replace a file at --out that differs from the translation.")
@click.option("--source", metavar="LANG", help="With --target: the languages of a model at a URL, for --file.")
@click.option("--target", metavar="LANG", help="On its own: one of a configuration's several targets.")
@options.columns
@options.encoding
@options.overrides
@options.as_json
@options.verbose
def translate(
    model: str,
    beam: int | None,
    n_best: int,
    overrides: tuple[str, ...],
    as_json: bool,
    verbose: bool,
    segments: bool = False,
    file: Path | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    source: str | None = None,
    target: str | None = None,
    columns: tuple[int | str, int | str] | None = None,
    encoding: str = "utf-8",
) -> None:
    """Translate standard input to standard output, line for line, or else documents in their own format.

    MODEL is a configuration, a SavedModel folder, or a URL such as http://127.0.0.1:8501/v1/models/NAME.
    """
    if bool(file) != bool(out) or (source and not target) or (target and not source and is_url(model)):
        raise click.UsageError("--file and --out go together, and so do --source and --target.")
    if segments and (file or beam or n_best > 1):
        raise click.UsageError("--segments reads standard input, and goes with none of --file, --beam and --n-best.")
    targets = targets_of(model, overrides, target)
    if target and not source:
        _require_target(languages_of(model, targets[0].overrides), target)
    if file and out:
        if beam or n_best > 1:
            raise click.UsageError("--beam and --n-best are for standard input.")
        from pipeline import documents  # Its parsers are slow to import.

        def translate_documents(one: Target) -> None:
            is_folder = file.is_dir() or out.is_dir()
            own_out = out / one.tag if one.tag and is_folder else one.own_file(out)
            places = documents.documents_in(
                file, own_out / file.name if one.tag and is_folder and file.is_file() else own_out
            )
            languages = _given(source, target) if source and target else languages_of(model, one.overrides)
            with showing_progress(), quiet(verbose):
                predictor = open_model(model, one.overrides)
                how = columns, encoding, overwrite, glossary_of(model, one.overrides), file.is_dir()
                result = documents.translate_files(predictor, places, languages, *how)
            _report(one, result, as_json)

        for_each(targets, translate_documents, as_json)
        return
    if beam and n_best > beam:
        raise InputError(f"--n-best {n_best} needs a beam of at least that size. Raise --beam, or leave it out.")
    with showing_progress(), quiet(verbose):
        predictors = [open_model(model, one.overrides) for one in targets]
        # A file of its own, since Python aborts at exit if a thread is still reading sys.stdin.
        lines = read_lines(open(0, "rb", closefd=False), "standard input", on_bad_bytes=_warn)  # noqa: SIM115
        if segments:
            _translate_segments(predictors, targets, lines)
            return
        has_columns = not as_json and n_best * len(targets) > 1
        for batch in _as_they_arrive(_checked(lines, is_url(model), has_columns)):
            answers = [
                list(_answers(predictor, one, batch, beam or 0, n_best, as_json))
                for one, predictor in zip(targets, predictors, strict=True)
            ]
            click.echo("\n".join(map(("\n" if as_json else "\t").join, zip(*answers, strict=True))).encode())


def _translate_segments(models: list[client.Predictor], targets: Sequence[Target], lines: Iterator[str]) -> None:
    def answers(model: client.Predictor, target: Target, batch: list[Segment]) -> Iterator[str]:
        for segment, found in zip(batch, client.segments(model, batch), strict=True):
            fields = {"source": segment.text, "context": segment.context, "plural_form": segment.plural_form}
            # The signature has no search's score to give.
            yield target.json_line(fields | found._asdict() | {"translations": [found.translation], "scores": [None]})

    for batch in _as_they_arrive(segments_in(lines, "standard input")):
        by_target = [list(answers(model, target, batch)) for model, target in zip(models, targets, strict=True)]
        click.echo("\n".join(map("\n".join, zip(*by_target, strict=True))).encode())


def _require_target(languages: Languages | None, wanted: str) -> None:
    if languages and (not (language := language_of(wanted)) or distance(languages.target, str(language)) is None):
        raise InputError(f"--target {wanted}: this model translates into {languages.target}.")


def _checked(lines: Iterator[str], is_remote: bool, has_columns: bool) -> Iterator[str]:
    """Yields the lines, and reports by its number one that would fail a whole batch or be misread afterwards."""
    for number, line in enumerate(lines, 1):
        if is_remote and len(line.encode()) > MAX_TEXT_BYTES:
            raise InputError(
                f"standard input:{number}: the line is over {MAX_TEXT_BYTES:,} bytes, which is a server's limit. "
                "Split it."
            )
        if has_columns and "\t" in line:
            log.warning("Warning: standard input:%d: its tab becomes a space, since tabs divide the output.", number)
            line = line.replace("\t", " ")
        yield line


def _given(source: str, target: str) -> Languages:
    try:
        return Languages(source, target)
    except ValueError as error:
        raise InputError(f"{error}.") from None


def _report(target: Target, result: "TranslatedFiles", as_json: bool) -> None:
    from serving.documents.document import listed  # Only files need it.

    for name in result.not_documents:
        click.echo(f"Skipped {name}: it is not a document.", err=True)
    for name in result.already_translated:
        click.echo(f"Skipped {name}: it is in the target language already.", err=True)
    if result.flagged and not as_json:
        click.echo("\n  ".join(["Check these first:", *listed(result.flagged)]), err=True)
    counts = ", ".join(f"{count:,} {outcome.replace('_', ' the ')}" for outcome, count in result.texts.items())
    summary = f"Wrote {len(result.written):,} file(s). Texts: {counts}."
    summary += f" The {result.marked_unsure:,} least sure are marked." * bool(result.marked_unsure)
    remarks = {name: [remark._asdict() for remark in getattr(result, name)] for name in ("untranslated", "flagged")}
    click.echo(target.json_line(vars(result) | remarks) if as_json else summary)
    if result.failed:
        raise InputError("\n".join(result.failed))


def _warn(where: str) -> None:
    log.warning("Warning: %s: bytes that are not UTF-8 were read as U+FFFD.", where)


def _as_they_arrive[T](lines: Iterator[T]) -> Iterator[list[T]]:
    """Yields batches of the lines that have arrived: full ones from a file, single lines from a slow pipe."""
    arrived: queue.Queue[T | Exception | None] = queue.Queue(client.ROWS_PER_REQUEST)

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
        if batch := [item for item in items if item is not None and not isinstance(item, Exception)]:
            yield batch
        if isinstance(items[-1], Exception):
            raise items[-1]
        if items[-1] is None:
            return


def _answers(
    model: client.Predictor, target: Target, texts: Sequence[str], beam: int, n_best: int, as_json: bool
) -> Iterator[str]:
    details = _details(model, texts) if as_json else [{}] * len(texts)
    for text, found, detail in zip(texts, client.alternatives(model, texts, beam, n_best), details, strict=True):
        translations, scores = zip(*found, strict=True)
        if as_json:
            fields = {"source": text, "translation": translations[0], "translations": translations, "scores": scores}
            yield target.json_line(fields | detail)
        else:
            yield "\t".join(translations)


def _details(model: client.Predictor, texts: Sequence[str]) -> list[dict[str, Any]]:
    """Returns the fields that `detailed` adds for each text. They are null if the model is too old to have it."""
    names = [name for name in client.Detailed._fields if name != "translation"]
    try:
        return [{name: getattr(row, name) for name in names} for row in client.detailed(model, texts)]
    except client.MissingSignatureError:
        return [dict.fromkeys(names)] * len(texts)
