"""Writes TF Serving's configuration for the models under OUT/models."""

import json
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from string import Template

from serving.files import write_bytes

IMAGE = "tensorflow/serving:2.20.0"
_ARGUMENTS = [
    "--model_config_file=/config/models.config",
    "--enable_batching=true",
    "--batching_parameters_file=/config/batching.config",
    "--monitoring_config_file=/config/monitoring.config",
    "--rest_api_timeout_in_ms=300000",
    "--tensorflow_intra_op_parallelism=1",  # The graph spreads its own work over the cores.
]


def write_deployment(names: Sequence[str], out: Path) -> None:
    models = "".join(
        f'  config {{ name: "{name}" base_path: "/models/{name}" model_platform: "tensorflow" }}\n' for name in names
    )
    write_bytes(out / "config/models.config", f"model_config_list {{\n{models}}}\n".encode())
    shipped = resources.files(__package__)
    for file in ("batching.config", "monitoring.config"):
        write_bytes(out / "config" / file, (shipped / file).read_bytes())
    for file in ("compose.yaml", "kubernetes.yaml", "Dockerfile"):
        template = Template((shipped / f"{file}.template").read_text())
        write_bytes(
            out / file, template.substitute(image=IMAGE, arguments=json.dumps(_ARGUMENTS), name=names[0]).encode()
        )
