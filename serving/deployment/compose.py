"""The Docker Compose file of an exported deployment."""

from collections.abc import Mapping, Sequence
from typing import Any

from serving.deployment import containers

HEADER = "# Start it with `docker compose up`. TF Serving has no authentication, so the port is on loopback.\n"
# Compose takes their values from the shell, or from a .env file beside the Compose file.
_VARIABLES = {
    "s3": (
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "AWS_REGION",
        "AWS_DEFAULT_REGION",
        "AWS_ENDPOINT_URL",
        "AWS_ENDPOINT_URL_S3",
    ),
    "gs": ("RCLONE_GCS_SERVICE_ACCOUNT_CREDENTIALS",),
}


def compose_file(names: Sequence[str], sources: Mapping[str, str]) -> dict[str, Any]:
    """Returns the server's service, and the sidecar's if any model has a source to follow."""
    server = {
        "image": containers.SERVER_IMAGE,
        "entrypoint": list(containers.SERVER_COMMAND),
        "command": list(containers.SERVER_FLAGS),
        "ports": [f"127.0.0.1:{containers.REST_PORT}:{containers.REST_PORT}"],
        "volumes": ["./models:/models:ro", "./config:/config:ro"],
        "healthcheck": {"test": ["CMD", *containers.probe_command(names)], "interval": "10s", "start_period": "2m"},
        "restart": "unless-stopped",
    }
    return {"services": {"translation": server} | ({"follow": _sidecar(sources)} if sources else {})}


def _sidecar(sources: Mapping[str, str]) -> dict[str, Any]:
    schemes = {uri.partition(":")[0] for source in sources.values() if (uri := containers.bucket_uri(source))}
    disks = [
        {
            "type": "bind",
            "source": containers.literal(on_host),
            "target": in_sidecar,
            "read_only": True,
            "bind": {"create_host_path": True},  # So that it also starts on a machine without the source.
        }
        for in_sidecar, on_host in containers.disk_mounts(sources).items()
    ]
    return {
        "image": containers.SIDECAR_IMAGE,
        "entrypoint": containers.sidecar_command(sources),
        "environment": ["FOLLOW_SECONDS", *(name for scheme in sorted(schemes) for name in _VARIABLES[scheme])],
        "volumes": ["./models:/models", "./config:/config:ro", *disks],
        "restart": "unless-stopped",
    }
