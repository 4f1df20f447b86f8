"""The arguments and options that several commands share."""

from pathlib import Path

import click


def _two_columns(given: str) -> tuple[int | str, ...]:
    if len(names := [name.strip() for name in given.split(",")]) != 2 or "0" in names:
        raise click.BadParameter("give two, as in English,German or 2,1")
    return tuple(int(name) if name.isdecimal() else name for name in names)


def _known_encoding(context: click.Context, option: click.Parameter, name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise click.BadParameter("write one such as cp1252 or gb18030") from None
    return name


config = click.argument("config", type=click.Path(path_type=Path))
overrides = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Replace a key of the configuration. VALUE is YAML."
)
columns = click.option(
    "--columns",
    metavar="SOURCE,TARGET",
    callback=lambda context, option, given: given and _two_columns(given),
    help="A table's columns, by name or by position from 1.",
)
encoding = click.option(
    "--encoding",
    default="utf-8",
    callback=_known_encoding,
    help="Of a file that is not UTF-8 and has no byte order mark.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
verbose = click.option("--verbose", "-v", is_flag=True, help="Show what TensorFlow, TFX and Beam say.")
