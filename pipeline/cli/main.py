"""The `transloom` command."""

import importlib
import importlib.util

import click

from pipeline.exits import exiting_plainly

# Each command's module. Only the wanted one is imported, so the small install runs those that need no model.
COMMANDS = {
    **{name: name for name in ("init", "demo", "doctor", "inspect", "run", "translate", "serve", "correct", "sync")},
    **{name: name for name in ("approve", "savings", "evaluate", "report", "attention", "prune", "schedule", "export")},
    **dict.fromkeys(("history", "rollback", "promote"), "history"),
}
_OF_THE_SMALL_INSTALL = ("approve", "savings", "sync")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS if importlib.util.find_spec("tensorflow") else _OF_THE_SMALL_INSTALL)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(importlib.import_module(f"pipeline.cli.{COMMANDS[name]}"), name) if name in COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="transloom")
def transloom() -> None:
    """Train, evaluate and serve your own machine translation model."""


def main() -> None:
    with exiting_plainly():
        transloom()
