"""The options of a Kubeflow pipeline, and the checks that can be made before TFX is imported."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from components.settings import Job
from model.errors import InputError
from model.settings import DeviceKind

# Kubeflow also takes minio://, which transloom cannot open, and reads what follows a ? as options.
_BUCKET_URI = re.compile(r"(gs|s3)://[^/ ?]+(/[^?]*)?")
_VARIABLE = re.compile(r"([A-Za-z_]\w*)=(.*)", re.ASCII | re.DOTALL)
_SECRET = re.compile(r"([A-Za-z_]\w*)=([a-z0-9](?:[a-z0-9.-]*[a-z0-9])?)(?::([\w.-]+))?", re.ASCII)


@dataclass(frozen=True)
class SecretVariable:
    """An environment variable whose value is one key of a Kubernetes secret."""

    variable: str
    secret: str
    key: str


@dataclass(frozen=True)
class SpecOptions:
    """The options of `transloom schedule` that shape a Kubeflow pipeline."""

    image: str
    accelerator: str | None
    accelerators: int
    retries: int
    retry_seconds: int
    environment: dict[str, str] = field(default_factory=dict)
    secrets: tuple[SecretVariable, ...] = ()

    @property
    def train_device(self) -> DeviceKind | None:
        """The kind of device that the accelerator is. TPUs have names such as google.com/tpu and TPU_V3."""
        if not self.accelerator:
            return None
        return "tpu" if "tpu" in self.accelerator.lower() else "gpu"


def parse_environment(assignments: Sequence[str]) -> dict[str, str]:
    """Reads the values of `--env`."""
    environment = {}
    for assignment in assignments:
        if not (match := _VARIABLE.fullmatch(assignment)):
            raise InputError(f"--env {assignment}: expected NAME=VALUE, such as AWS_REGION=eu-west-1.")
        if "{{" in match[2]:
            raise InputError(f"--env {match[1]}: Kubeflow would read '{{{{' as a template. Pass it with --secret.")
        environment[match[1]] = match[2]
    return environment


def parse_secrets(assignments: Sequence[str]) -> tuple[SecretVariable, ...]:
    """Reads the values of `--secret`."""
    secrets = []
    for assignment in assignments:
        if not (match := _SECRET.fullmatch(assignment)):
            # The text is not repeated, in case it holds the secret's value instead of its name.
            raise InputError(
                "--secret: expected NAME=SECRET or NAME=SECRET:KEY, where SECRET is the name of a Kubernetes secret, "
                "such as AWS_SECRET_ACCESS_KEY=s3-login:password."
            )
        secrets.append(SecretVariable(variable=match[1], secret=match[2], key=match[3] or match[1]))
    return tuple(secrets)


def pipeline_root(job: Job) -> str:
    """Returns the URI under which Kubeflow puts the artifacts, and refuses a workspace that cannot hold them."""
    if not _BUCKET_URI.fullmatch(job.workspace):
        raise InputError(
            f"The workspace of {job.name} is {job.workspace}, and Kubeflow keeps a pipeline's artifacts only in a "
            "bucket. Set `workspace` to s3://BUCKET/FOLDER or gs://BUCKET/FOLDER."
        )
    return f"{job.workspace.rstrip('/')}/state/{job.name}/kubeflow"
