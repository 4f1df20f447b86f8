"""Writes TF Serving's configuration for the models under OUT/models."""

import io
import itertools
import json
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

from google.protobuf.text_encoding import CEscape
from ruamel.yaml import YAML

from serving.deployment import compose, kubernetes
from serving.deployment.containers import SERVER_IMAGE
from serving.files import write_bytes

_COPIED = ("batching.config", "monitoring.config", "serve.sh", "probe.sh", "follow.sh")


def write_deployment(names: Sequence[str], out: Path, sources: Mapping[str, str]) -> None:
    """Writes every file of a deployment but the models.

    sources: for each model that follows its retraining, the folder where its new versions appear.
    """
    _write(out / "config/models.config", _model_config(names).encode())
    shipped = resources.files(__package__)
    for file in _COPIED:
        _write(out / "config" / file, (shipped / file).read_bytes())
    dockerfile = Template((shipped / "Dockerfile.template").read_text())
    _write(out / "Dockerfile", dockerfile.substitute(image=SERVER_IMAGE).encode())
    _write_yaml(out / "compose.yaml", compose.HEADER, [compose.compose_file(names, sources)])
    _write_yaml(out / "kubernetes.yaml", kubernetes.HEADER, kubernetes.kubernetes_objects(names, sources))


def _model_config(names: Sequence[str]) -> str:
    escaped = [CEscape(name.encode(), False) for name in names]
    models = "".join(
        f'  config {{ name: "{name}" base_path: "/models/{name}" model_platform: "tensorflow" }}\n' for name in escaped
    )
    return f"model_config_list {{\n{models}}}\n"


def _write_yaml(path: Path, header: str, documents: list[dict[str, Any]]) -> None:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 10_000  # A path is easier to edit on one line.
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump_all(json.loads(json.dumps(documents)), text)  # Through JSON, so that shared parts get no YAML aliases.
    _write(path, (header + text.getvalue()).encode())


def _write(path: Path, content: bytes) -> None:
    """People edit these files, so one that differs is kept beside the new one, under the first free number."""
    if path.exists() and path.read_bytes() != content:
        names = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
        path.rename(next(name for name in names if not name.exists()))
    write_bytes(path, content)
