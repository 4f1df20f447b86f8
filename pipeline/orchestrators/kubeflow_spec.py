"""Compiles the graph for Kubeflow Pipelines v2 and Vertex AI."""

import json
import re
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from ruamel.yaml import YAML
from tfx import v1 as tfx
from tfx.orchestration.kubeflow.v2 import kubeflow_v2_dag_runner as runner

from components.runners import EMBEDDED
from components.settings import Job, texts_in
from pipeline.graph import build_steps
from pipeline.orchestrators.kubeflow_options import SpecOptions, pipeline_root
from pipeline.orchestrators.kubeflow_run import RETRIES_VARIABLE, STEP_VARIABLE
from pipeline.orchestrators.train_device import with_train_device
from serving.files import to_json
from serving.urls import Url

_IMPLICIT_PLAN = "_Plan.plan"  # The input that TFX adds to a task so that its condition can read the plan.


def write_spec(job: Job, options: SpecOptions, out: Path) -> Path:
    """Writes the file to upload: the pipeline and, if there are secrets, a second document that names them."""
    spec = _compile(with_train_device(job, options.train_device), options.image)
    tasks = spec["root"]["dag"]["tasks"]
    for step, task in tasks.items():
        _repair_condition(task)
        task["retryPolicy"] = {"maxRetryCount": options.retries, "backoffDuration": f"{options.retry_seconds}s"}
        task["cachingOptions"] = {"enableCache": False}  # Plan's inputs never change, though the data does.
        environment = {**options.environment, STEP_VARIABLE: step, RETRIES_VARIABLE: str(options.retries)}
        _container(spec, step)["env"] = [
            {"name": name, "value": _unexpandable(value)} for name, value in environment.items()
        ]
    # Branches run side by side. Without this, Publish could replace the record of the other branch's failure.
    tasks["Publish"]["dependentTasks"].append("ExampleValidator")
    if options.accelerator:
        kind, count = options.accelerator, str(options.accelerators)
        # Vertex AI reads the first two, and newer Kubeflow the others.
        accelerator = {"type": kind, "count": count, "resourceType": kind, "resourceCount": count}
        for step in {"Train", "Synthesize"} & tasks.keys():
            _container(spec, step)["resources"] = {"accelerator": dict(accelerator)}

    path = out / f"transloom_{job.name}.yaml"
    yaml = YAML(typ="safe")
    yaml.default_flow_style = False
    yaml.width = 2**30  # Its folding of a long line can split an escape in two.
    yaml.dump_all([spec, _platform_spec(spec, options)] if options.secrets else [spec], path)
    return path


def write_dockerfile(options: SpecOptions, out: Path) -> Path:
    template = Template(files(__package__).joinpath("Dockerfile.template").read_text())
    path = out / "Dockerfile"
    device = options.train_device
    path.write_text(template.substitute(cuda=str(device == "gpu").lower(), tpu=str(device == "tpu").lower()))
    return path


def _compile(job: Job, image: str) -> dict[str, Any]:
    root = pipeline_root(job)
    pipeline = tfx.dsl.Pipeline(
        pipeline_name="transloom-" + re.sub("[^a-z0-9]", "-", job.name.lower()),
        pipeline_root=root,
        components=build_steps(job),
        beam_pipeline_args=EMBEDDED,
        enable_cache=False,
    )
    job_json = to_json(job).decode()
    command = ["python", "-P", "-m", "pipeline.orchestrators.kubeflow_task", _verbatim(_with_urls(job_json, job))]
    config = runner.KubeflowV2DagRunnerConfig(default_image=image, default_commands=command, use_pipeline_spec_2_1=True)
    spec = runner.KubeflowV2DagRunner(config).run(pipeline, write_out=False)["pipelineSpec"]
    spec["defaultPipelineRoot"] = root
    spec["root"]["dag"]["tasks"]["Plan"]["inputs"]["parameters"]["job"]["runtimeValue"]["constant"] = _verbatim(
        job_json
    )
    return spec


def _with_urls(job_json: str, job: Job) -> str:
    """A container has no configuration to read, so its command has the URLs as written, unless they hold a secret."""
    for _, url in texts_in(job):
        if isinstance(url, Url) and url.may_be_stored:
            job_json = job_json.replace(to_json(str(url)).decode(), json.dumps(url.revealed(), ensure_ascii=False))
    return job_json


def _verbatim(job_json: str) -> str:
    """Kubernetes expands $(NAME) in a command, and Argo and Kubeflow expand {{...}}. JSON's own escapes hide both."""
    return job_json.replace("$", "\\u0024").replace("{{", "\\u007b\\u007b")


def _repair_condition(task: dict[str, Any]) -> None:
    """TFX names the implicit input in every condition, even in that of a task to which it did not add one."""
    if (policy := task.get("triggerPolicy")) and _IMPLICIT_PLAN not in task["inputs"]["artifacts"]:
        policy["condition"] = policy["condition"].replace(f"'{_IMPLICIT_PLAN}'", "'plan'")


def _container(spec: dict[str, Any], step: str) -> dict[str, Any]:
    return spec["deploymentSpec"]["executors"][spec["components"][step]["executorLabel"]]["container"]


def _unexpandable(value: str) -> str:
    """Kubernetes replaces $(NAME) in a variable's value, and reads $$ as one dollar sign."""
    return re.sub(r"\$(?=[$(])", "$$", value)


def _platform_spec(spec: dict[str, Any], options: SpecOptions) -> dict[str, Any]:
    executors = {
        label: {
            "secretAsEnv": [
                {"secretName": source.secret, "keyToEnv": [{"secretKey": source.key, "envVar": source.variable}]}
                for source in options.secrets
            ]
        }
        for label in spec["deploymentSpec"]["executors"]
    }
    return {"platforms": {"kubernetes": {"deploymentSpec": {"executors": executors}}}}
