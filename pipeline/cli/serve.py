"""`transloom serve`."""

import asyncio
import socket

import click

from model.errors import InputError
from pipeline.cli import options
from pipeline.cli.models import find_local_model
from pipeline.cli.screen import quiet, showing_progress


@click.command()
@click.argument("model")
@click.option("--port", type=click.IntRange(0, 65535), default=8501, show_default=True, help="0 picks a free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The server has no authentication.")
@options.overrides
@options.verbose
def serve(model: str, port: int, host: str, overrides: tuple[str, ...], verbose: bool) -> None:
    """Answer TF Serving's REST API, and pick up each new version.

    MODEL is a configuration, a SavedModel folder, or a folder of numbered versions.
    """
    found = find_local_model(model, overrides)
    name = found.newest.manifest().name
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}. Change --port or --host.") from error
    with listener, showing_progress(), quiet(verbose):
        from serving import server
        from serving.model_source import ModelSource

        asyncio.run(server.serve(ModelSource(name, found.versions), listener))
