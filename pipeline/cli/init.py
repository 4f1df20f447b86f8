"""`transloom init`."""

import json
from pathlib import Path

import click

from components.dataset.synced import lock
from components.steps.plan.checkpoint_names import outlook, routes_for
from model.errors import InputError
from model.settings import AUTO, ModelSettings
from pipeline.cli.outcome import command_line
from pipeline.sync.layouts import layouts_in
from pipeline.targets import listed_targets
from serving.settings import Languages

_STARTER = """\
name: {name}  # Also the served model's name. With several targets, each one's tag is appended.
languages: {{source: {source}, target: {target}}}
data:
  # A file, glob, folder or URL, or a list of them: TMX, XLIFF, PO, CSV, TSV, xlsx, JSON, Parquet or aligned text.
  train: corpus
  # Approved translations that overrule all others, in the same formats. `transloom correct` adds to them.
  corrections: corrections
  # Without these, 5% of the pairs (at most 1,000) are held out for each.
  # dev: dev.tsv
  # test: test.tsv
model:
  # Start from the best public model for these languages. Its name on the Hugging Face Hub, or a folder, works too.
  pretrained: auto
  # To train from new weights instead, give a preset: tiny, small, base or big.
  # preset: tiny
# Answer from your own translations, and follow the similar ones. Each published model then holds their text.
memory: {{exact: true, fuzzy: true}}
# `serve` and `translate` search in CTranslate2, in int8. Each version stays a whole SavedModel for TF Serving.
# These beams are quicker than one of 5 for every text, and about as good.
decoding: {{engine: ctranslate2, beam_size: 4, short_beam_size: 2}}
# training: {{steps: 3000}}
# gate: {{min_bleu: 20}}
"""
_SYNC = """\
# `transloom sync` keeps these up to date, and what people write in them is learnt.
sync:
  # copy: ["brand.*"]  # Keys that are never translated.
  files:
"""


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--source", default="zh", show_default=True, metavar="LANG")
@click.option(
    "--target", default=["en"], multiple=True, show_default=True, metavar="LANG", help="Repeat it for several."
)
def init(folder: Path, source: str, target: tuple[str, ...]) -> None:
    """Write a starter configuration, and empty folders for the corpus and corrections, into DIR.

    It tells which public model each target will start from, and downloads nothing.
    If DIR holds locale files, the configuration gets a `sync` section for them.
    """
    try:
        Languages(source, target[0])
        listed_targets({"languages": {"target": list(target)}})
    except ValueError as error:
        raise InputError(f"{error}.") from None
    config = folder / "transloom.yaml"
    values: dict[str, object] = {"name": f"{source}-{target[0]}", "source": source, "target": target[0]}
    if target[1:]:  # Each target's own name ends in its tag.
        values |= {"name": source, "target": target}
    try:
        layouts = layouts_in(folder, source)
        for name in ("corpus", "corrections"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        with config.open("x", encoding="utf-8") as file:
            file.write(_STARTER.format(**{key: json.dumps(value) for key, value in values.items()}))
            file.write(_SYNC * bool(layouts))
            file.writelines(
                f"    - {{source: {_quoted(ours)}, target: {_quoted(theirs)}}}\n" for ours, theirs in layouts
            )
        if layouts:
            _prepare_for_git(folder)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Choose another folder.") from error
    for tag in target:
        _tell_the_models(Languages(source, tag))
    if layouts:
        click.echo(f"Wrote {config}, and added a line each to .gitignore and .gitattributes. It syncs these files:")
        click.echo("\n".join(f"  {ours} → {theirs}" for ours, theirs in layouts))
        click.echo(f"Check that list, then:\n  {command_line('run', config)}\n  {command_line('sync', config)}")
        return
    click.echo(f"Wrote {config}. Put your translations in {folder / 'corpus'}, if you have any yet, then:")
    click.echo(f"  {command_line('run', config)}")


def _tell_the_models(languages: Languages) -> None:
    pair = f"{languages.source} → {languages.target}"
    if not (lines := outlook(routes_for(languages, ModelSettings(pretrained=AUTO)))):
        click.echo(f"{pair} has no sound public model, so training starts from new weights, and needs your pairs.\n")
        return
    click.echo(f"{pair} starts from the first of these that can be had:")
    for number, line in enumerate([*lines, "new weights, which need your pairs"], 1):
        click.echo(f"  {number}. {line}")
    click.echo()


def _quoted(path: str) -> str:
    return json.dumps(path, ensure_ascii=False)


def _prepare_for_git(folder: Path) -> None:
    """Git keeps no empty folder. With `union`, two branches' changes of the lock never conflict."""
    for name in ("corpus", "corrections"):
        (folder / name / ".gitkeep").touch()
    for name, line in ((".gitignore", b"/workspace/"), (".gitattributes", f"{lock.NAME} merge=union".encode())):
        content = (folder / name).read_bytes() if (folder / name).exists() else b""
        if line not in content.splitlines():
            with (folder / name).open("ab") as file:
                file.write(b"\n" * (content[-1:] not in (b"", b"\n")) + line + b"\n")
