"""The arguments and options that several commands share."""

from pathlib import Path

import click

config = click.argument("config", type=click.Path(path_type=Path))
overrides = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Replace a key of the configuration. VALUE is YAML."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
verbose = click.option("--verbose", "-v", is_flag=True, help="Show what TensorFlow, TFX and Beam say.")
