"""`transloom serve`."""

import asyncio
import ipaddress
import os
import socket
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from components.workspace.correction_files import CorrectionFiles
from components.workspace.folders import sent_glossaries_in, suggestions_in
from components.workspace.own_places import cache_folder
from components.workspace.reachability import open_workspace
from components.workspace.unused import latest_unused_files
from model.errors import InputError
from pipeline.cli import options
from pipeline.cli.each_target import targets_of
from pipeline.config import load_job
from pipeline.correcting import StoredCorrections
from pipeline.models import LocalModel, find_local_model
from pipeline.screen import quiet, showing_progress
from serving.engines.latency import prefer_low_latency
from serving.files import Place, place
from serving.object_stores import check_reachable
from serving.server.keys import ApiKeys
from serving.settings import ServerSettings

_PORT, _SECONDS = click.IntRange(0, 65535), click.FloatRange(0)
_SWITCH: dict[str, Any] = {"type": bool, "is_flag": False, "flag_value": True, "metavar": "[=BOOL]"}


def _setting(flag: str, name: str, **details: Any) -> Callable:
    return click.option(flag, name, default=getattr(ServerSettings, name), **details)


@click.command(context_settings={"show_default": True})
@click.argument("models", metavar="[MODEL]...", nargs=-1)
@click.option("--port", type=_PORT, default=8501, help="0 picks a free one.")
@click.option("--host", default="127.0.0.1", help="Beyond loopback, it needs --api-key-file or --no-keys.")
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
@_setting("--api-key-file", "api_key_file", type=click.Path(path_type=Path), help="One key a line. Changes apply.")
@_setting("--no-keys", "no_keys", is_flag=True, help="Go without keys beyond loopback, behind a proxy of your own.")
@_setting("--access-log", "access_log", is_flag=True, help="A line of JSON for each request, on standard output.")
@click.option(
    "--suggestions", is_flag=True, help="Let people suggest corrections, which go to a file in the workspace."
)
@_setting(
    "--corrections", "corrections", is_flag=True, help="Take corrections, which are served at once, and offer /review."
)
@click.option("--glossaries", metavar="FOLDER", help="For those that DeepL's clients send. Else in the workspace.")
@_setting("--opus-cat", "opus_cat", is_flag=True, help="Answer OPUS-CAT's plugins for Trados and memoQ, and Wordfast.")
@options.overrides
@options.verbose
def serve(models: tuple[str, ...], host: str, overrides: tuple[str, ...], verbose: bool, **flags: Any) -> None:
    """Answer the APIs of TF Serving and of translators' tools, offer a playground at /, and pick up new versions.

    MODEL is a configuration, a SavedModel folder, or a folder of numbered versions.
    """
    config_file, models = flags["model_config_file"], models or tuple(filter(None, [flags["model_base_path"]]))
    if not models and not config_file:
        raise click.UsageError("Give MODEL, --model_base_path or --model_config_file.")
    if flags["api_key_file"] and flags["no_keys"]:
        raise click.UsageError("Give either --api-key-file or --no-keys.")
    if not (flags["api_key_file"] or flags["no_keys"] or _is_loopback(host)):
        raise InputError(
            f"--host {host}: anyone who can reach it could use the models and read their memory. Give --api-key-file "
            "or, if a proxy in front checks every client, --no-keys."
        )
    if flags["corrections"] and flags["cors"] and not flags["api_key_file"]:
        raise InputError("With CORS, any site's page could store corrections. Give --api-key-file as well.")
    found = {} if config_file else _by_name(models, overrides, flags["model_name"])
    suggestion_files = _suggestion_files(found) if flags["suggestions"] else None
    glossaries = _glossary_folder(flags["glossaries"], found, config_file)
    projects = _projects(() if config_file else models, overrides, flags["model_name"], flags["corrections"])
    if flags["corrections"] and (not found or projects.keys() != found.keys()):
        raise InputError("--corrections keeps them in each model's project, so give each MODEL as its configuration.")
    if flags["api_key_file"]:
        ApiKeys(flags["api_key_file"])  # A fault in it should not wait for the models.
    port = flags["port"] if flags["rest_api_port"] is None else flags["rest_api_port"]
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}. Change --port or --host.") from error
    if flags["threads"] is not None:
        os.environ["TF_NUM_INTRAOP_THREADS"] = str(flags["threads"])
    with listener, showing_progress(), quiet(verbose):
        prefer_low_latency()
        from components.corpus.formats.open_tables import column_finder
        from pipeline.reviewing import ProjectReview, placeholder_fault
        from serving.server import app as server
        from serving.server.model_source import ModelSource, Policy
        from serving.server.registry import Models, settings_in

        given = {key: value for key, value in flags.items() if key in ServerSettings.__annotations__}
        given |= settings_in(flags["batching_parameters_file"], flags["monitoring_config_file"])
        settings = ServerSettings(**given if flags["enable_batching"] else given | {"batch_rows": 0})
        policy, may_wait = Policy(flags["versions"]), len(found) > 1
        sources = [
            ModelSource(name, model.versions, policy, may_wait, projects.get(name)) for name, model in found.items()
        ]
        if not (served := Models(*sources, config_file=config_file)).newest_versions():
            raise InputError("\n".join(cause for source in sources for cause in source.ended.values()))
        reviewed = {name: ProjectReview(project) for name, project in projects.items()}
        unused_files = partial(_unused_files, found)
        surroundings = server.Surroundings(
            suggestion_files, column_finder, unused_files, reviewed, placeholder_fault, glossaries
        )
        asyncio.run(server.serve(served, listener, settings, surroundings))


def _is_loopback(host: str) -> bool:
    try:
        addresses = [found[4][0] for found in socket.getaddrinfo(host or None, 0, flags=socket.AI_PASSIVE)]
    except (OSError, UnicodeError):
        return True  # Nothing can listen there, and trying to says why.
    return all(ipaddress.ip_address(address).is_loopback for address in addresses)


def _by_name(models: tuple[str, ...], overrides: tuple[str, ...], own_name: str | None) -> dict[str, LocalModel]:
    """Returns the models to serve. One of several targets may have no version yet, as long as some model has one."""
    found: list[tuple[str, LocalModel]] = []
    for model, target in ((given, one) for given in models for one in targets_of(given, overrides)):
        if target.name:
            found.append((target.name, LocalModel(open_workspace(load_job(Path(model), target.overrides)).serving)))
        else:
            local = find_local_model(model, target.overrides)
            found.append((own_name or local.newest.manifest().name, local))
    if own_name and len(found) > 1:
        raise click.UsageError("--model_name is for one model. Several are served under their own names.")
    if len(dict(found)) < len(found):
        raise InputError("Two of the models have the same name. Give each its own.")
    if not any(model.versions() for _, model in found):
        raise InputError(f"{found[0][1].path} holds no model. `transloom run CONFIG` trains and publishes one.")
    return dict(found)


def _projects(
    models: tuple[str, ...], overrides: tuple[str, ...], own_name: str | None, is_required: bool
) -> dict[str, StoredCorrections]:
    """Returns the stored corrections of the models that are given as configurations, by their served names."""
    projects = {}
    for config in (Path(model).absolute() for model in models if "://" not in model and Path(model).is_file()):
        for target in targets_of(config, overrides):
            workspace = open_workspace(load_job(config, target.overrides))
            files = CorrectionFiles.required(workspace) if is_required else CorrectionFiles.of(workspace)
            # A server may be allowed to read only the versions.
            if files and (is_required or os.access(files.corrections.path.parent, os.X_OK)):
                name = target.name or own_name or LocalModel(workspace.serving).newest.manifest().name
                projects[name] = StoredCorrections(files, config, target.overrides)
    return projects


def _suggestion_files(found: dict[str, LocalModel]) -> dict[str, Place]:
    files = {name: suggestions_in(*model.home) for name, model in found.items() if model.home}
    if not files or len(files) < len(found):
        raise InputError("--suggestions keeps them in each model's workspace, so give each MODEL as its configuration.")
    return files


def _glossary_folder(given: str | None, found: dict[str, LocalModel], config_file: Path | None) -> Place:
    """Of the possible folders, one that is in use wins, so that the models may be given in another order."""
    if given:
        check_reachable("--glossaries", given)
        if isinstance(folder := place(given), Path) and not _is_writable(folder):
            raise InputError(f"--glossaries {given}: this is not a folder that can be written. Give another.")
        return folder
    in_workspaces = [sent_glossaries_in(model.home[0]) for model in found.values() if model.home]
    served = [config_file.absolute()] if config_file else [model.path for model in found.values()]
    folders = [*filter(_is_writable, in_workspaces), *(cache_folder(str(path)) / "glossaries" for path in served)]
    return next((folder for folder in folders if _is_in_use(folder)), folders[0])


def _is_writable(folder: Place) -> bool:
    """A server may be allowed to read only the versions. An object store does not tell until it is asked to write."""
    if not isinstance(folder, Path):
        return True
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))
    return existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)


def _is_in_use(folder: Place) -> bool:
    try:
        return folder.is_dir()
    except OSError:
        return False


def _unused_files(found: dict[str, LocalModel]) -> dict[str, int]:
    return {name: len(latest_unused_files(*model.home)) for name, model in found.items() if model.home}
