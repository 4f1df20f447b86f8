"""Compiles the graph for Kubeflow Pipelines v2 and Vertex AI."""

import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from string import Template

from ruamel.yaml import YAML
from tfx import v1 as tfx
from tfx.orchestration.kubeflow.v2 import kubeflow_v2_dag_runner as runner

from components.settings import Job
from pipeline.graph import EMBEDDED_BEAM, build_steps
from serving.files import to_json


@dataclass(frozen=True)
class SpecOptions:
    image: str
    accelerator: str | None
    accelerators: int
    retries: int
    retry_seconds: int


def write_spec(job: Job, options: SpecOptions, out: Path) -> Path:
    root = f"{job.workspace}/state/{job.name}/kubeflow"
    pipeline = tfx.dsl.Pipeline(
        pipeline_name="transloom-" + re.sub("[^a-z0-9]", "-", job.name.lower()),
        pipeline_root=root,
        components=build_steps(job),
        beam_pipeline_args=EMBEDDED_BEAM,
        enable_cache=False,
    )
    # Kubernetes expands $(NAME) in a command, and Kubeflow {{$...}}.
    job_json = to_json(job).decode().replace("$", "\\u0024")
    command = ["python", "-P", "-m", "pipeline.orchestrators.kubeflow_task", job_json]
    config = runner.KubeflowV2DagRunnerConfig(
        default_image=options.image, default_commands=command, use_pipeline_spec_2_1=True
    )
    spec = runner.KubeflowV2DagRunner(config).run(pipeline, write_out=False)["pipelineSpec"]

    spec["defaultPipelineRoot"] = root
    for task in spec["root"]["dag"]["tasks"].values():
        task["retryPolicy"] = {"maxRetryCount": options.retries, "backoffDuration": f"{options.retry_seconds}s"}
        task["cachingOptions"] = {"enableCache": False}  # Plan's inputs never change, though the data does.
    if options.accelerator:
        kind, count = options.accelerator, str(options.accelerators)
        # Vertex AI reads the first two, and newer Kubeflow the others.
        accelerator = {"type": kind, "count": count, "resourceType": kind, "resourceCount": count}
        train = spec["deploymentSpec"]["executors"][spec["components"]["Train"]["executorLabel"]]
        train["container"]["resources"] = {"accelerator": accelerator}

    path = out / f"transloom_{job.name}.yaml"
    yaml = YAML(typ="safe")
    yaml.default_flow_style = False
    yaml.width = 2**30  # Its folding of a long line can split an escape in two.
    yaml.dump(spec, path)
    return path


def write_dockerfile(options: SpecOptions, out: Path) -> Path:
    template = Template(files(__package__).joinpath("Dockerfile.template").read_text())
    path = out / "Dockerfile"
    path.write_text(template.substitute(cuda=str(bool(options.accelerator)).lower()))
    return path
