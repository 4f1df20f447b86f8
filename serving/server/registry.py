"""TF Serving's configuration files, and the models and settings that they give the embedded server."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from google.protobuf import text_format
from tensorflow_serving.config.model_server_config_pb2 import ModelConfig, ModelServerConfig

from model.errors import InputError
from serving.files import place
from serving.server.errors import ApiError
from serving.server.keys import current_access
from serving.server.model_source import ModelSource, Policy, Servable
from serving.version import versions_in

MAX_CONFIG_BYTES = 2**20
_BATCH_SIZE = re.compile(r"(?m)^[^#\n]*?max_batch_size\W+value\W+(\d{1,9})")
_METRICS_PATH = re.compile(r"""(?m)^[^#\n]*?path\s*:\s*["'](/[\w/.-]*)""")


class Models:
    """The served models by name. With a `model_config_file`, they are those that it lists."""

    def __init__(self, *sources: ModelSource, config_file: Path | None = None) -> None:
        self.sources = {source.name: source for source in sources}
        self._config_file, self._base_paths = config_file, dict[str, str]()
        self.read_config()

    def poll(self) -> None:
        for source in self.sources.values():
            source.poll()

    def follow_projects(self) -> None:
        for source in self.sources.values():
            source.follow_project()

    def allowed(self) -> dict[str, ModelSource]:
        """Returns the models that the current request's key may use."""
        return {name: source for name, source in self.sources.items() if current_access.get().allows(name)}

    def source(self, name: str) -> ModelSource | None:
        """Returns a model by the name that a request gives. A limited key is not told which others exist."""
        if not current_access.get().allows(name):
            raise ApiError(f"This API key is not for the model {name}.", 403)
        return self.sources.get(name)

    def servable(self, name: str, version: int | None = None, label: str = "") -> Servable:
        """Returns a loaded version, by default the newest. Raises `ApiError`, in TF Serving's words, if it has none."""
        source = self.source(name)
        if label:
            if not source or label not in source.policy.labels:
                raise ApiError(f"Unrecognized servable version label: {label}")
            version = source.policy.labels[label]
        loaded = source.loaded if source else {}
        if (chosen := max(loaded, default=0) if version is None else version) not in loaded:
            wanted = f"Latest({name})" if version is None else f"Specific({name}, {version})"
            raise ApiError(f"Servable not found for request: {wanted}", 404)
        return Servable(chosen, loaded[chosen])

    def newest_versions(self) -> dict[str, int]:
        """Returns the newest loaded version of each model that has one."""
        return {name: max(loaded) for name, source in self.sources.items() if (loaded := source.loaded)}

    def read_config(self) -> None:
        if not self._config_file:
            return
        configs = _parsed(self._config_file).model_config_list.config
        if not configs or len({config.name for config in configs if config.name and config.base_path}) < len(configs):
            raise InputError(f"{self._config_file}: list each model once, with a name and a base_path.")
        self.sources = {config.name: self._source(config, self._config_file) for config in configs}
        self._base_paths = {config.name: config.base_path for config in configs}

    def _source(self, config: ModelConfig, file: Path) -> ModelSource:
        given, labels = config.model_version_policy, dict(config.version_labels)
        latest = None if given.HasField("all") else given.latest.num_versions or 1
        policy = Policy(latest, tuple(given.specific.versions), labels)
        base = place(config.base_path if "://" in config.base_path else os.path.abspath(file.parent / config.base_path))
        versions = versions_in(base)
        if unserved := set(labels.values()) - set(policy.choose(versions)):
            raise InputError(
                f"{file}: a label of {config.name} names version {min(unserved)}, which is not served. "
                "Check that it exists, and add it to model_version_policy."
            )
        if self._base_paths.get(config.name) != config.base_path:
            return ModelSource(config.name, partial(versions_in, base), policy)
        source = self.sources[config.name]
        # Both policies' versions are loaded before any label moves.
        source.policy = Policy(None, (*source.loaded, *policy.choose(versions)), source.policy.labels)
        source.serve(versions)
        source.policy = policy
        source.serve(versions)
        return source


def settings_in(batching_file: Path | None, monitoring_file: Path | None) -> dict[str, Any]:
    """Returns the server settings in TF Serving's batching and monitoring files.

    They are found by pattern, because TF Serving's Python package lacks these files' schemas.
    """
    settings: dict[str, Any] = {}
    if batching_file and (found := _BATCH_SIZE.search(_text(batching_file))):
        settings["batch_rows"] = int(found[1])
    if monitoring_file and (found := _METRICS_PATH.search(_text(monitoring_file))):
        settings["metrics_path"] = found[1]
    return settings


def _parsed(file: Path) -> ModelServerConfig:
    try:
        return text_format.Parse(_text(file), ModelServerConfig())
    except text_format.ParseError as error:
        raise InputError(f"{file}:{error}. docs/serving.md shows the form.") from None


def _text(file: Path) -> str:
    try:
        if file.stat().st_size > MAX_CONFIG_BYTES:
            raise InputError(f"{file}: over {MAX_CONFIG_BYTES:,} bytes, so this is not a configuration.")
        return file.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{file}: cannot be read ({error}). Give a text file in UTF-8.") from None
