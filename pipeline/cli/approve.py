"""`transloom approve`."""

from fnmatch import fnmatchcase
from pathlib import Path

import click

from components.dataset.synced.lock import Line
from components.dataset.synced.repository import read_lock
from model.errors import InputError
from pipeline.cli import options
from pipeline.cli.sync import described, echo_json, jobs_of, only_target, place, quote, report
from pipeline.sync import syncing
from pipeline.sync.locales import repositories


@click.command()
@options.config
@click.argument("keys", metavar="[KEY]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Approve all that waits.")
@click.option("--file", metavar="PATTERN", help="Only in the target files that match, as the lock names them.")
@only_target
@options.overrides
@options.as_json
def approve(
    config: Path,
    keys: tuple[str, ...],
    everything: bool,
    file: str | None,
    language: str | None,
    overrides: tuple[str, ...],
    as_json: bool,
) -> None:
    """Approve drafts in the locale files as they stand. Without KEY or --all, list what waits for review.

    KEY is a key, a context or a source text, and may have wildcards.
    """
    jobs = jobs_of(config, overrides, language)
    if keys and jobs[1:] and not file:
        tags = ", ".join(job.languages.target for job in jobs)
        raise click.UsageError(f"Say with --target in which language you have read these: {tags}.")

    def keys_of(line: Line) -> set[str]:
        names = (line.key.replace("\4", "|"), line.sense.context, line.source)
        is_there = not file or line.file == file or fnmatchcase(line.file, file)
        return {key for key in keys or ["*"] for name in names if is_there and (key == name or fnmatchcase(name, key))}

    surveys = (survey for one in repositories(jobs, read_lock(jobs[0])) for survey in one.surveys.values())
    waiting = [line for survey in surveys for line in survey.waiting() if keys_of(line)]
    if unknown := set(keys).difference(*map(keys_of, waiting)):
        raise InputError(f"No draft waits under {min(unknown)!r}. `transloom approve {config}` lists those that do.")
    if keys or everything:
        report(syncing.approve(jobs, lambda line: bool(keys_of(line))), as_json)
    elif as_json:
        echo_json(
            {"waiting": [described(line) | {"state": line.state, "translation": line.target} for line in waiting]}
        )
    else:
        rows = (f"{place(line)} ({line.state}): {quote(line.source)} → {line.target!r}" for line in waiting)
        click.echo("\n".join(rows) or "Nothing waits for review.")
