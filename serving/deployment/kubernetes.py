"""The Kubernetes manifest of an exported deployment."""

from collections.abc import Mapping, Sequence
from typing import Any

from serving.deployment import containers

_IMAGE = "transloom-serving"
_SECRET = "transloom-store"
HEADER = (
    f"# Build the Dockerfile, push it, and put its name in place of each `{_IMAGE}`.\n"
    "# The service is reachable only inside the cluster.\n"
)


def kubernetes_objects(names: Sequence[str], sources: Mapping[str, str]) -> list[dict[str, Any]]:
    """Returns the Deployment and its Service."""
    annotations = {
        "prometheus.io/scrape": "true",
        "prometheus.io/port": str(containers.REST_PORT),
        "prometheus.io/path": "/monitoring/prometheus/metrics",
    }
    pod = _following_pod(_server(names), sources) if sources else {"containers": [_server(names)]}
    deployment = {
        "replicas": 2,
        "selector": {"matchLabels": {"app": "transloom"}},
        "template": {"metadata": {"labels": {"app": "transloom"}, "annotations": annotations}, "spec": pod},
    }
    service = {"selector": {"app": "transloom"}, "ports": [{"name": "rest", "port": containers.REST_PORT}]}
    return [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "transloom"}, "spec": deployment},
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "transloom"}, "spec": service},
    ]


def _server(names: Sequence[str]) -> dict[str, Any]:
    return {
        "name": "serving",
        "image": _IMAGE,
        "command": list(containers.SERVER_COMMAND),
        "args": list(containers.SERVER_FLAGS),
        "ports": [{"containerPort": containers.REST_PORT}],
        "resources": {"requests": {"cpu": "2", "memory": "2Gi"}},
        "readinessProbe": {"exec": {"command": containers.probe_command(names)}, "timeoutSeconds": 10},
        # The server drops its requests when it stops, so the Service first gets time to send them elsewhere.
        "lifecycle": {"preStop": {"exec": {"command": ["sleep", "5"]}}},
    }


def _following_pod(server: dict[str, Any], sources: Mapping[str, str]) -> dict[str, Any]:
    """Starts from the versions in the image, so that a pod can serve while a source is down."""
    disks = {f"source-{index}": paths for index, paths in enumerate(containers.disk_mounts(sources).items())}
    seed = {
        "name": "seed",
        "image": _IMAGE,
        "command": ["cp", "-R", "/models", "/config", "/shared/"],
        "volumeMounts": [_mount("models", "/shared/models"), _mount("config", "/shared/config")],
    }
    sidecar = {
        "image": containers.SIDECAR_IMAGE,
        "envFrom": [{"secretRef": {"name": _SECRET, "optional": True}}],
        "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}},
        "volumeMounts": [
            _mount("models", "/models"),
            _mount("config", "/config", read_only=True),
            *(_mount(volume, in_sidecar, read_only=True) for volume, (in_sidecar, _) in disks.items()),
        ],
    }
    # Without this, a new pod would answer from the image's old version until the first copy had ended.
    catch_up = {"name": "catch-up", "command": containers.sidecar_command(sources, once=True)} | sidecar
    return {
        "initContainers": [seed, catch_up],
        "containers": [
            server | {"volumeMounts": [_mount("models", "/models", read_only=True)]},
            {"name": "follow", "command": containers.sidecar_command(sources)} | sidecar,
        ],
        "volumes": [
            {"name": "models", "emptyDir": {}},
            {"name": "config", "emptyDir": {}},
            *(
                {"name": volume, "hostPath": {"path": on_host, "type": "DirectoryOrCreate"}}
                for volume, (_, on_host) in disks.items()
            ),
        ],
    }


def _mount(volume: str, path: str, read_only: bool = False) -> dict[str, Any]:
    return {"name": volume, "mountPath": path} | ({"readOnly": True} if read_only else {})
