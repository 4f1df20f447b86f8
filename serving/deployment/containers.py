"""The images and commands that the Compose file and the Kubernetes manifest have in common."""

from collections.abc import Mapping, Sequence
from urllib.parse import quote

SERVER_IMAGE = "tensorflow/serving:2.20.0"
SIDECAR_IMAGE = "rclone/rclone:1.73.3"
REST_PORT = 8501
SERVER_COMMAND = ("/bin/bash", "/config/serve.sh")
SERVER_FLAGS = (
    "--model_config_file=/config/models.config",
    "--enable_batching=true",
    "--batching_parameters_file=/config/batching.config",
    "--monitoring_config_file=/config/monitoring.config",
    "--rest_api_timeout_in_ms=300000",
    "--tensorflow_intra_op_parallelism=1",  # The graph spreads its own work over the cores.
)
_SCHEMES = {"s3": "s3", "s3a": "s3", "gs": "gs", "gcs": "gs"}


def literal(text: str) -> str:
    """Escapes text for Compose, or for a Kubernetes command. Both expand variables, and read `$$` as `$`."""
    return text.replace("$", "$$")


def bucket_uri(source: str) -> str | None:
    """Returns the source as an s3:// or gs:// URI, or None if it is in neither store."""
    scheme, _, path = source.partition("://")
    return f"{_SCHEMES[scheme]}://{path.rstrip('/')}" if path and scheme in _SCHEMES else None


def can_follow(source: str) -> bool:
    """Says whether the sidecar can read this kind of place."""
    return "://" not in source or bucket_uri(source) is not None


def disk_mounts(sources: Mapping[str, str]) -> dict[str, str]:
    """Maps the path in the sidecar to the path on the host, for each source that is on a disk."""
    return {f"/sources/{index}": source for index, source in enumerate(sources.values()) if not bucket_uri(source)}


def sidecar_command(sources: Mapping[str, str], once: bool = False) -> list[str]:
    """Returns the command that copies each model's new versions from its source to /models."""
    command = ["/bin/sh", "/config/follow.sh", *(["--once"] if once else [])]
    for index, (name, source) in enumerate(sources.items()):
        command += [literal(bucket_uri(source) or f"/sources/{index}"), literal(f"/models/{name}")]
    return command


def probe_command(names: Sequence[str]) -> list[str]:
    """Returns the command that succeeds only if every model is served."""
    # The status route answers 200 even when no version serves. The metadata route does not.
    routes = [f"/v1/models/{quote(name, safe='')}/metadata" for name in names]
    return ["/bin/bash", "/config/probe.sh", str(REST_PORT), *routes]
