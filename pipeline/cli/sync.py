"""`transloom sync`, and what the commands on locale files share."""

import json
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from components.dataset.synced import lock
from components.dataset.synced.lock import Line
from components.dataset.synced.repository import read_lock
from components.dataset.synced.standing import Need
from components.settings import Job
from model.errors import InputError
from pipeline.cli import options
from pipeline.cli.each_target import targets_of
from pipeline.config import load_job
from pipeline.screen import quiet, showing_progress
from pipeline.sync import checking, syncing
from pipeline.sync.budget import BANDS, budget
from pipeline.sync.locales import repositories
from pipeline.sync.translator import Local, Served
from serving.files import printable
from serving.language_tags import closest, language_of
from serving.urls import is_url

_QUOTED = 60
only_target = click.option("--target", "language", metavar="LANG", help="Only this one of the configuration's targets.")


@click.command()
@options.config
@click.option("--check", is_flag=True, help="Change nothing, name each missing or stale key, and then exit with 1.")
@click.option("--dry-run", is_flag=True, help="Change nothing, and count the words to translate by match band.")
@click.option("--server", metavar="URL", help="Ask this server, and not the workspace's model.")
@only_target
@options.overrides
@options.as_json
@options.verbose
def sync(
    config: Path,
    check: bool,
    dry_run: bool,
    server: str | None,
    language: str | None,
    overrides: tuple[str, ...],
    as_json: bool,
    verbose: bool,
) -> None:
    """Bring the locale files of sync.files up to date, and record whose text each entry is in transloom.lock."""
    if check and dry_run:
        raise click.UsageError("Give either --check or --dry-run.")
    if server and not is_url(server):
        raise click.UsageError("--server takes a URL such as http://127.0.0.1:8501.")
    jobs, model_of = jobs_of(config, overrides, language), partial(Served, server=server) if server else Local
    if check:
        _check(jobs, as_json)
    elif dry_run:
        with showing_progress(), quiet(verbose):
            locales = repositories(jobs, read_lock(jobs[0]))
            found = {one.locale: (budget(one, model_of(one.job)), one.faults) for one in locales}
        _report_budget({locale: bands for locale, (bands, _) in found.items()}, as_json)
        _fail([fault for _, faults in found.values() for fault in faults.values()])
    else:
        with showing_progress(), quiet(verbose):
            outcome = syncing.sync(jobs, model_of)
        report(outcome, as_json)


def jobs_of(config: Path, overrides: Sequence[str], language: str | None) -> list[Job]:
    jobs = [load_job(config, target.overrides) for target in targets_of(config, overrides, language)]
    if not jobs[0].sync.files:
        raise InputError(f"{config} has no sync.files. docs/sync.md shows their form, and `transloom init` finds them.")
    if language and not (language_of(language) and closest([jobs[0].languages.target], str(language_of(language)))):
        raise InputError(f"--target {language}: the target of {config} is {jobs[0].languages.target}.")
    return jobs


def _check(jobs: Sequence[Job], as_json: bool) -> None:
    (needs, faults), has_conflicts = checking.check(jobs)
    is_current = not (needs or faults or has_conflicts)
    by_need = {name: [described(line) for need, line in needs if need == name] for name in get_args(Need.__value__)}
    if as_json:
        echo_json({"up_to_date": is_current, **by_need, "lock_has_conflicts": has_conflicts, "failed": faults})
    else:
        # A paragraph's key is a digest, which tells a person nothing.
        lines = [f"{place(line)}: {need}" + f" ({quote(line.source)})" * (line.key[:1] == "#") for need, line in needs]
        lines += [f"{lock.NAME} has the marks of a merge's conflict."] * has_conflicts
        counts = ", ".join(f"{len(rows):,} {need}" for need, rows in by_need.items())
        lines += [f"Keys: {counts}. `transloom sync` brings the files up to date."] * bool(lines)
        click.echo("\n".join(lines + ["The locale files are up to date."] * is_current), nl=bool(lines or is_current))
    _fail(faults)
    sys.exit(0 if is_current else 1)


def report(outcome: syncing.Outcome, as_json: bool) -> None:
    results = outcome.locales.values()
    if outcome.unreadable:
        click.echo(f"Warning: {outcome.unreadable:,} line(s) of {lock.NAME} could not be read, and are gone.", err=True)
    failed = list(dict.fromkeys(fault for result in results for fault in result.failed))
    if as_json:
        locales = {locale: _fields(result) for locale, result in outcome.locales.items()}
        echo_json({"written": outcome.written, "locales": locales, "failed": failed})
    else:
        lines = [line for locale, result in outcome.locales.items() for line in _summary(locale, result)]
        lines += [f"Wrote {len(outcome.written):,} file(s). Commit them together."] * bool(outcome.written)
        click.echo("\n".join(lines))
    if rows := [f"{place(line)}: {quote(line.source)}" for result in results for line in result.untranslated]:
        failed.append("\n  ".join(["The model gave no translation that fits. Translate these by hand:", *rows]))
    _fail(failed)


def _fields(result: syncing.Synced) -> dict[str, Any]:
    listed = {name: list(map(described, getattr(result, name))) for name in ("untranslated", "unconfirmed")}
    return {**result.texts, "waiting": result.waiting, **listed, "without_source": result.without_source}


def _summary(locale: str, result: syncing.Synced) -> list[str]:
    counts = ", ".join(f"{count:,} {name.replace('_', ' the ')}" for name, count in result.texts.items() if count)
    doubt = "It may translate another source, so it is learnt only once you approve it."
    return [
        f"{locale}: {counts or 'nothing has changed'}." + f" {result.waiting:,} to review." * bool(result.waiting),
        *(f"  {place(line)} stays. {doubt}" for line in result.unconfirmed),
        *(f"  {name} has no source any more. Delete it, if that is meant." for name in result.without_source),
    ]


def _report_budget(locales: dict[str, dict[str, dict[str, int]]], as_json: bool) -> None:
    words = {locale: [band["words"] for band in bands.values()] for locale, bands in locales.items()}
    rows = [[locale, *(f"{count:,}" for count in (*counts, sum(counts)))] for locale, counts in words.items()]
    echo_json({"locales": locales}) if as_json else click.echo(table([["Words", *BANDS, "total"], *rows]))


def _fail(faults: list[str]) -> None:
    if faults:
        raise InputError("\n".join(dict.fromkeys(faults)))


def echo_json(fields: dict[str, Any]) -> None:
    click.echo(json.dumps(fields, ensure_ascii=False).encode(errors="backslashreplace"))


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)


def described(line: Line) -> dict[str, str]:
    return {"file": line.file, "locale": line.locale, "key": line.key, "source": line.source}


def place(line: Line) -> str:
    """The key of a text with a context has gettext's separator in it."""
    return printable(f"{line.file}: {line.key.replace(chr(4), '|')}")


def quote(text: str) -> str:
    return repr(text[:_QUOTED] + "…" * (len(text) > _QUOTED))
