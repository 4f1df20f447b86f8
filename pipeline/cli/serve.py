"""`transloom serve`."""

import asyncio
import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from model.errors import InputError
from pipeline.cli import options
from pipeline.models import find_local_model
from pipeline.screen import quiet, showing_progress
from serving.engines.latency import prefer_low_latency
from serving.settings import ServerSettings

_PORT, _SECONDS = click.IntRange(0, 65535), click.FloatRange(0)
_SWITCH: dict[str, Any] = {"type": bool, "is_flag": False, "flag_value": True, "metavar": "[=BOOL]"}


def _setting(flag: str, name: str, **details: Any) -> Callable:
    return click.option(flag, name, default=getattr(ServerSettings, name), **details)


@click.command(context_settings={"show_default": True})
@click.argument("model", required=False)
@click.option("--port", type=_PORT, default=8501, help="0 picks a free one.")
@click.option("--host", default="127.0.0.1", help="The server has no authentication.")
@click.option("--rest_api_port", type=_PORT, help="In place of --port, which to TF Serving means gRPC.")
@click.option("--model_name", help="In place of the model's own.")
@click.option("--model_base_path", help="In place of MODEL.")
@click.option("--model_config_file", type=click.Path(path_type=Path), help="Several models, versions and labels.")
@_setting("--model_config_file_poll_wait_seconds", "config_poll_seconds", type=_SECONDS)
@_setting("--file_system_poll_wait_seconds", "poll_seconds", type=_SECONDS, help="0 looks once.")
@_setting("--rest_api_timeout_in_ms", "timeout_ms", type=click.IntRange(1))
@_setting("--rest_api_enable_cors_support", "cors", **_SWITCH)
@click.option("--enable_batching", **_SWITCH, default=True)
@click.option("--batching_parameters_file", type=click.Path(path_type=Path), help="For its max_batch_size.")
@click.option("--monitoring_config_file", type=click.Path(path_type=Path), help="For its path.")
@click.option("--tensorflow_intra_op_parallelism", "threads", type=click.IntRange(0), help="Else 1; 0 is all cores.")
@_setting("--max_queue", "max_queue", type=click.IntRange(1), help="Unanswered requests before a 503.")
@_setting("--playground/--no-playground", "playground", help="The page at /.")
@click.option("--versions", type=click.IntRange(1), default=1, help="How many of MODEL's newest versions to load.")
@options.overrides
@options.verbose
def serve(model: str | None, host: str, overrides: tuple[str, ...], verbose: bool, **flags: Any) -> None:
    """Answer TF Serving's REST API, offer a playground at /, and pick up each new version.

    MODEL is a configuration, a SavedModel folder, or a folder of numbered versions.
    """
    model, config_file = model or flags["model_base_path"], flags["model_config_file"]
    if not model and not config_file:
        raise click.UsageError("Give MODEL, --model_base_path or --model_config_file.")
    found = find_local_model(model, overrides) if model and not config_file else None
    name = flags["model_name"] or (found.newest.manifest().name if found else "")
    port = flags["port"] if flags["rest_api_port"] is None else flags["rest_api_port"]
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}. Change --port or --host.") from error
    if flags["threads"] is not None:
        os.environ["TF_NUM_INTRAOP_THREADS"] = str(flags["threads"])
    prefer_low_latency()
    with listener, showing_progress(), quiet(verbose):
        from serving.server import app as server
        from serving.server.model_source import ModelSource, Policy
        from serving.server.registry import Models, settings_in

        given = {key: value for key, value in flags.items() if key in ServerSettings.__annotations__}
        given |= settings_in(flags["batching_parameters_file"], flags["monitoring_config_file"])
        settings = ServerSettings(**given if flags["enable_batching"] else given | {"batch_rows": 0})
        models = (
            Models(ModelSource(name, found.versions, Policy(flags["versions"])))
            if found
            else Models(config_file=config_file)
        )
        asyncio.run(server.serve(models, listener, settings))
