"""Lets a command do its work once for each target of a configuration."""

import json
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from model.errors import InputError
from pipeline.config import load_job
from pipeline.exits import explained
from pipeline.targets import SeveralTargetsError, selecting
from serving.files import printable_lines
from serving.language_tags import closest, language_of


@dataclass(frozen=True)
class Target:
    """What a command works on. `name` and `tag` are set where it is one of several."""

    overrides: tuple[str, ...]
    name: str | None = None
    tag: str | None = None

    def json_line(self, fields: dict[str, Any]) -> str:
        return json.dumps({"name": self.name, **fields} if self.name else fields, ensure_ascii=False)

    def own_file(self, path: Path) -> Path:
        """Returns where this target's version of an output goes, as `page.de.html` for `page.html`."""
        return path.with_stem(f"{path.stem}.{self.tag}") if self.tag else path


def targets_of(model: str | Path, overrides: Sequence[str], only: str | None = None) -> list[Target]:
    """Returns a configuration's targets. A folder or a URL is one. only: a language, which chooses among several."""
    try:
        if "://" not in str(model) and Path(model).is_file():
            load_job(Path(model), overrides)
    except SeveralTargetsError as several:
        targets = [Target((*overrides, selecting(tag)), name, tag) for tag, name in several.names.items()]
        if not only:
            return targets
        if not (wanted := language_of(only)) or not (chosen := closest(list(several.names), str(wanted))):
            raise InputError(f"--target {only}: the targets of {model} are {', '.join(several.names)}.") from None
        return [Target(targets[chosen[0]].overrides)]
    return [Target(tuple(overrides))]


def for_each(
    targets: Sequence[Target], work: Callable[[Target], None], as_json: bool = False, titled: bool = True
) -> None:
    """Does the work for every target, even after one has failed, and then exits with the failure's status.

    titled: each target's output begins with its name.
    """
    if len(targets) == 1:
        work(targets[0])
        return
    statuses = {}
    for number, target in enumerate(targets):
        if titled:
            click.secho(f"{'\n' * bool(number)}{target.name}", bold=True, err=as_json)
        try:
            work(target)
        except SystemExit as stop:  # It has said why.
            statuses[target.name] = stop.code
        except Exception as error:
            reason, statuses[target.name] = explained(error) or (f"{type(error).__name__}: {error}", 1)
            if not explained(error):
                traceback.print_exc()
            click.echo(printable_lines(f"Error: {target.name}: {reason}"), err=True)
            if as_json:
                click.echo(target.json_line({"status": "failed", "reason": printable_lines(reason)}))
    if statuses:
        click.echo(f"{len(statuses)} of {len(targets)} targets failed: {', '.join(map(str, statuses))}.", err=True)
        sys.exit(2 if {*statuses.values()} == {2} else 1)
