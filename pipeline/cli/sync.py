"""`transloom sync` and `transloom approve`."""

import fnmatch
import gc
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from components.corpus.locale_files.base import LocaleFile
from components.dataset.synced import lock
from components.dataset.synced.lock import Line, Lock
from components.dataset.synced.repository import Repository, read_lock
from components.settings import Job
from model.errors import InputError
from pipeline.cli import options
from pipeline.cli.each_target import targets_of
from pipeline.config import load_job
from pipeline.screen import quiet, showing_progress
from pipeline.sync import syncing
from pipeline.sync.budget import BANDS, budget
from pipeline.sync.committing import alone_in, write_lock
from pipeline.sync.translator import Local, Served
from serving.files import printable
from serving.urls import is_url

_QUOTED = 60
only_target = click.option("--target", "language", metavar="LANG", help="Only this one of the configuration's targets.")


def jobs_of(config: Path, overrides: Sequence[str], language: str | None) -> list[Job]:
    jobs = [load_job(config, target.overrides) for target in targets_of(config, overrides, language)]
    if not jobs[0].sync.files:
        raise InputError(f"{config} has no sync.files. docs/sync.md shows their form, and `transloom init` finds them.")
    if language and not jobs[0].data.other_targets and language.lower() != jobs[0].languages.target.lower():
        raise InputError(f"--target {language}: the target of {config} is {jobs[0].languages.target}.")
    return jobs


def repositories(jobs: Sequence[Job], known: Lock) -> Iterator[Repository]:
    """Reads each locale only when its turn comes, since several may share a file."""
    sources = dict[str, LocaleFile]()
    for job in jobs:
        gc.disable()  # Half a million entries make no garbage, and searching them for some takes a third of the time.
        try:
            repository = Repository(job, known, sources)
        finally:
            gc.enable()
        yield repository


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
    jobs = jobs_of(config, overrides, language)
    if check:
        _check(jobs, as_json)
        return
    results = dict[str, Any]()
    with ExitStack() as stack:
        for context in (showing_progress(), quiet(verbose), *[alone_in(jobs[0])] * (not dry_run)):
            stack.enter_context(context)
        for repository in repositories(jobs, known := read_lock(jobs[0])):
            model = Served(repository.job, server) if server else Local(repository.job)
            if dry_run:
                results[repository.locale] = {
                    "bands": budget(repository, model),
                    "failed": [*repository.faults.values()],
                }
            else:
                results[repository.locale] = syncing.sync(repository, model)
        is_written = not dry_run and write_lock(jobs[0], known)
    if dry_run:
        _report_budget(results, as_json)
    else:
        _report(results, known, is_written, as_json)


@click.command()
@options.config
@click.argument("keys", metavar="[KEY]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Approve all that waits.")
@click.option(
    "--file", metavar="PATTERN", default="*", help="Only in the target files that match, as the lock names them."
)
@only_target
@options.overrides
@options.as_json
def approve(
    config: Path,
    keys: tuple[str, ...],
    everything: bool,
    file: str,
    language: str | None,
    overrides: tuple[str, ...],
    as_json: bool,
) -> None:
    """Approve drafts in the locale files as they stand. Without KEY or --all, list what waits for review.

    KEY is a key, a context or a source text, and may have wildcards.
    """
    jobs = jobs_of(config, overrides, language)
    if (keys or everything) and jobs[1:] and not (everything or file != "*"):
        raise click.UsageError(
            f"Say with --target which you have read: {', '.join(job.languages.target for job in jobs)}."
        )

    def matching(line: Line) -> set[str]:
        names = (line.key, line.sense.context, line.source) if fnmatch.fnmatchcase(line.file, file) else ()
        return {key for key in keys or ["*"] for name in names if key == name or fnmatch.fnmatchcase(name, key)}

    waiting = [
        line
        for one in repositories(jobs, read_lock(jobs[0]))
        for survey in one.surveys.values()
        for line in survey.waiting()
    ]
    if not keys and not everything:
        rows = [
            _described(line) | {"state": line.state, "translation": line.target} for line in filter(matching, waiting)
        ]
        lines = (
            f"{_place(row)} ({row['state']}): {_quote(row['source'])} → {_quote(row['translation'])}" for row in rows
        )
        click.echo(
            json.dumps({"waiting": rows}, ensure_ascii=False)
            if as_json
            else "\n".join(lines) or "Nothing waits for review."
        )
        return
    if unknown := set(keys).difference(*map(matching, waiting)):
        raise InputError(f"No draft waits under {min(unknown)!r}. `transloom approve {config}` lists those that do.")
    with alone_in(jobs[0]):
        known = read_lock(jobs[0])
        results = {
            one.locale: syncing.approve(one, lambda line: bool(matching(line))) for one in repositories(jobs, known)
        }
        is_written = write_lock(jobs[0], known)
    _report(results, known, is_written, as_json)


def _check(jobs: Sequence[Job], as_json: bool) -> None:
    found: dict[str, list] = {"missing": [], "stale": [], "deleted": [], "failed": []}
    for repository in repositories(jobs, known := read_lock(jobs[0])):
        found["failed"] += [fault for fault in repository.faults.values() if fault not in found["failed"]]
        for survey in repository.surveys.values():
            for key, need in survey.needs.items():
                source = survey.wanted[key].text if key in survey.wanted else ""
                found[need].append(_described(Line(survey.name, survey.locale, key, "", source, "")))
    needs = [(need, row) for need in ("missing", "stale", "deleted") for row in found[need]]
    is_current = not needs and not found["failed"] and not known.has_conflicts
    if as_json:
        click.echo(
            json.dumps(
                {"up_to_date": is_current, **found, "lock_has_conflicts": known.has_conflicts}, ensure_ascii=False
            )
        )
    else:
        lines = [
            f"{_place(row)}: {need}" + f" ({_quote(row['source'])})" * row["key"].startswith("#") for need, row in needs
        ]
        lines += [f"{lock.NAME} has the marks of a merge's conflict."] * known.has_conflicts
        counts = ", ".join(f"{len(found[need]):,} {need}" for need in ("missing", "stale", "deleted"))
        summary = f"Keys: {counts}. `transloom sync` brings the files up to date."
        click.echo("\n".join([*lines, "The locale files are up to date." if is_current else summary]))
    if found["failed"]:
        raise InputError("\n".join(found["failed"]))
    sys.exit(0 if is_current else 1)


def _report(results: dict[str, syncing.Synced], known: Lock, lock_is_written: bool, as_json: bool) -> None:
    if known.unreadable:
        click.echo(f"Warning: {known.unreadable:,} line(s) of {lock.NAME} could not be read, and are gone.", err=True)
    written = [
        *dict.fromkeys(name for result in results.values() for name in result.written),
        *[lock.NAME] * lock_is_written,
    ]
    failed = list(dict.fromkeys(fault for result in results.values() for fault in result.failed))
    locales = {
        locale: {**result.texts, "waiting": result.waiting, "without_source": result.without_source}
        | {name: list(map(_described, getattr(result, name))) for name in ("untranslated", "unconfirmed")}
        for locale, result in results.items()
    }
    if as_json:
        click.echo(json.dumps({"written": written, "locales": locales, "failed": failed}, ensure_ascii=False))
    for locale, result in () if as_json else results.items():
        counts = ", ".join(f"{count:,} {name.replace('_', ' the ')}" for name, count in result.texts.items() if count)
        click.echo(
            f"{locale}: {counts or 'nothing has changed'}."
            + f" {result.waiting:,} wait for review." * bool(result.waiting)
        )
        for line in result.unconfirmed:
            click.echo(f"  {_place(_described(line))} may be for another source. It is learnt once you approve it.")
        for name in result.without_source:
            click.echo(f"  {name} has no source any more. Delete it, if that is meant.")
    if written and not as_json:
        click.echo(f"Wrote {len(written):,} file(s). Commit them together, with {lock.NAME}.")
    if untranslated := [_described(line) for result in results.values() for line in result.untranslated]:
        rows = (f"{_place(row)}: {_quote(row['source'])}" for row in untranslated)
        failed.append("\n  ".join(["The model gave no translation that fits. Translate these by hand:", *rows]))
    if failed:
        raise InputError("\n".join(failed))


def _report_budget(results: dict[str, Any], as_json: bool) -> None:
    failed = list(dict.fromkeys(fault for result in results.values() for fault in result["failed"]))
    if as_json:
        click.echo(
            json.dumps({"locales": {locale: result["bands"] for locale, result in results.items()}, "failed": failed})
        )
    else:
        rows = [["Words", *BANDS, "total"]]
        for locale, result in results.items():
            words = [band["words"] for band in result["bands"].values()]
            rows.append([locale, *(f"{count:,}" for count in (*words, sum(words)))])
        click.echo(table(rows))
    if failed:
        raise InputError("\n".join(failed))


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)


def _described(line: Line) -> dict[str, str]:
    return {"file": line.file, "locale": line.locale, "key": line.key, "source": line.source}


def _place(row: dict[str, str]) -> str:
    return printable(f"{row['file']}: {row['key'].replace(chr(4), '|')}")


def _quote(text: str) -> str:
    return repr(text[:_QUOTED] + "…" * (len(text) > _QUOTED))
