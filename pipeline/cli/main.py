"""The `transloom` command."""

import importlib
import importlib.util
from collections import UserDict
from collections.abc import Iterator
from typing import Any

import click

from pipeline.exits import exiting_plainly

# Each command's module. Only the wanted one is imported, so the small install runs those that need no model.
_MODULES = {
    **{name: name for name in ("init", "demo", "doctor", "inspect", "run", "translate", "serve", "correct", "sync")},
    **{name: name for name in ("approve", "savings", "evaluate", "report", "attention", "prune", "schedule", "export")},
    "terms": "terms",
    **dict.fromkeys(("history", "rollback", "promote"), "history"),
}
_OF_THE_SMALL_INSTALL = ("approve", "savings", "sync")


class _Commands(UserDict[str, Any]):
    """Holds each command's module by name, and gives the command."""

    def __getitem__(self, name: str) -> click.Command:
        return getattr(importlib.import_module(f"pipeline.cli.{self.data[name]}"), name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.data if importlib.util.find_spec("tensorflow") else _OF_THE_SMALL_INSTALL)


@click.group(
    commands=_Commands(_MODULES), context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="transloom")
def transloom() -> None:
    """Train, evaluate and serve your own machine translation model."""


def main() -> None:
    with exiting_plainly():
        transloom()
