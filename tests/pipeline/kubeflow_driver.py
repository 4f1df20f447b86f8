"""Runs a compiled pipeline as Kubeflow Pipelines 2 does, with a local process in place of each pod.

It follows backend/src/v2 of kubeflow/pipelines: the Argo compiler for the order of tasks, the driver for inputs,
conditions and outputs, and the launcher for what happens before and after a container's command.
"""

import graphlib
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import boto3
import celpy
from google.protobuf import json_format
from kfp.kubernetes.kubernetes_executor_config_pb2 import KubernetesExecutorConfig
from kfp.pipeline_spec import pipeline_spec_pb2 as specs
from ruamel.yaml import YAML

from tests import forking

LOGS = "executor-logs"


class DriverError(Exception):
    """Kubeflow would fail the run without starting the task's container."""


@dataclass
class Run:
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    states: dict[str, str] = field(default_factory=dict)  # Argo's: Succeeded, Failed, Skipped or Omitted.
    tries: dict[str, int] = field(default_factory=dict)
    outputs: dict[str, dict[str, specs.RuntimeArtifact]] = field(default_factory=dict)
    log: str = ""  # Of the latest try that failed.

    def tasks(self, state):
        return [name for name in self.states if self.states[name] == state]


class Cluster:
    def __init__(self, spec_file, secrets=None, python=sys.executable):
        """Loads a compiled pipeline.

        secrets: the namespace's, by name and key. python: the interpreter that the image has on its PATH.
        """
        pipeline, *platform = YAML(typ="safe").load_all(Path(spec_file))
        # Parsing fails on an unknown field or a wrong type.
        self.spec = json_format.ParseDict(pipeline, specs.PipelineSpec())
        self.executors = json_format.ParseDict(pipeline["deploymentSpec"], specs.PipelineDeploymentConfig()).executors
        self.platform = json_format.ParseDict(platform[0] if platform else {}, specs.PlatformSpec())
        self.secrets, self.python, self.artifact_ids = secrets or {}, Path(python), itertools.count(1)
        self._has_started = set()
        if not re.fullmatch(r"(gs|s3|minio)://[^/ ?]+(/[^?]*)?(\?.+)?", self.spec.default_pipeline_root):
            raise DriverError(f"unsupported pipeline root: {self.spec.default_pipeline_root}")

    def container(self, name):
        return self.executors[self.spec.components[name].executor_label].container

    def run(self, before_try=lambda run, name: None):
        run, tasks = Run(), self.spec.root.dag.tasks
        upstream = {
            name: {
                *task.dependent_tasks,
                *(i.task_output_artifact.producer_task for i in task.inputs.artifacts.values()),
            }
            for name, task in sorted(tasks.items())
        }
        for name in graphlib.TopologicalSorter(upstream).static_order():
            if any(run.states[earlier] != "Succeeded" for earlier in upstream[name]):
                run.states[name] = "Omitted"
                continue
            message = specs.ExecutorInput(inputs=resolve_inputs(tasks[name], run))
            if (condition := tasks[name].trigger_policy.condition) and not holds(condition, message):
                run.states[name] = "Skipped"
                continue
            self._provision_outputs(name, run, message)  # Once, so every retry has the same URIs.
            run.states[name] = "Failed"
            for retry in range(tasks[name].retry_policy.max_retry_count + 1):
                run.tries[name] = retry + 1
                before_try(run, name)
                with tempfile.TemporaryDirectory() as pod:
                    if self._launch(name, run, message, Path(pod)):
                        run.states[name] = "Succeeded"
                        break
        return run

    def environment(self, name):
        """Returns the variables that the spec gives a task's container."""
        variables = {}
        for variable in self.container(name).env:
            variables[variable.name] = expand(variable.value, variables)
        configs = self.platform.platforms["kubernetes"].deployment_spec.executors
        config = json_format.MessageToDict(configs[self.spec.components[name].executor_label])
        for source in json_format.ParseDict(config, KubernetesExecutorConfig()).secret_as_env:
            variables |= {key.env_var: self.secrets[source.secret_name][key.secret_key] for key in source.key_to_env}
        return variables

    def _provision_outputs(self, name, run, message):
        folder = f"{self.spec.default_pipeline_root}/{self.spec.pipeline_info.name}/{run.id}/{name}/{uuid.uuid4()}"
        declared = self.spec.components[name].output_definitions.artifacts
        types = {key: output.artifact_type for key, output in declared.items()}
        for key, kind in (types | {LOGS: specs.ArtifactTypeSchema(schema_title="system.Artifact")}).items():
            message.outputs.artifacts[key].artifacts.add(uri=f"{folder}/{key}", type=kind)

    def _launch(self, name, run, provisioned, pod):
        message = specs.ExecutorInput()
        message.CopyFrom(provisioned)
        message.outputs.output_file = str(pod / "tmp/kfp_outputs/output_metadata.json")
        logs = message.outputs.artifacts[LOGS].artifacts[0]
        logs.uri += f"-{run.tries[name] - 1}"
        for folder in ("home", "tmp/kfp_outputs"):
            (pod / folder).mkdir(parents=True)
        image = {"PATH": f"{self.python.parent}:{os.defpath}", "HOME": str(pod / "home"), "TMPDIR": str(pod / "tmp")}
        environment = image | self.environment(name)

        container = self.container(name)
        sent = json_format.MessageToJson(message, indent=None)
        if any(re.search(r"\{\{(?!\$\}\})", text) for text in (*container.command, *container.args, sent)):
            raise DriverError(f"{name}: Argo would read a part of the command as a template")
        # The launcher gets the message as an argument too, so Kubernetes expands variables in it.
        sent = expand(sent, environment)
        command = [expand(text, environment).replace("{{$}}", sent) for text in (*container.command, *container.args)]
        if name in self._has_started:  # Its first pod has shown that it starts in a new interpreter.
            assert command[:2] == ["python", "-P"]
            command[:2] = forking.python("pipeline")
        self._has_started.add(name)
        done = subprocess.run(command, env=environment, cwd=pod, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

        bucket, key = logs.uri.removeprefix("s3://").split("/", 1)
        boto3.Session().client("s3").put_object(Bucket=bucket, Key=key, Body=done.stdout)
        if done.returncode:
            run.log = done.stdout.decode(errors="replace")[-4_000:]
            return False
        reported = json_format.Parse(Path(message.outputs.output_file).read_text(), specs.ExecutorOutput())
        run.outputs[name] = {
            key: self._record(listed.artifacts[0], reported.artifacts[key].artifacts)
            for key, listed in message.outputs.artifacts.items()
        }
        return True

    def _record(self, artifact, reported):
        """Returns an output as later tasks get it from ML Metadata: with a number for a name, and an empty schema."""
        stored = specs.RuntimeArtifact(name=str(next(self.artifact_ids)), uri=artifact.uri)
        stored.type.instance_schema = ""
        for update in reported[:1]:
            stored.uri = update.uri or stored.uri
            stored.metadata.MergeFrom(update.metadata)
        if any(value.HasField("null_value") for value in stored.metadata.fields.values()):
            raise DriverError(f"{artifact.uri}: ML Metadata cannot store a null")
        return stored


def resolve_inputs(task, run):
    inputs = specs.ExecutorInput.Inputs()
    for key, parameter in task.inputs.parameters.items():
        inputs.parameter_values[key].CopyFrom(parameter.runtime_value.constant)
    for key, artifact in task.inputs.artifacts.items():
        source = artifact.task_output_artifact
        inputs.artifacts[key].artifacts.append(run.outputs[source.producer_task][source.output_artifact_key])
    return inputs


def holds(condition, message):
    """Evaluates a condition in CEL, over the fields of the task's ExecutorInput."""
    cel = celpy.Environment()
    # A Struct's numbers are all doubles, even those that JSON writes as integers.
    fields = json.loads(json_format.MessageToJson(message, preserving_proto_field_name=True), parse_int=float)
    try:
        result = cel.program(cel.compile(condition)).evaluate({k: celpy.json_to_cel(v) for k, v in fields.items()})
    except celpy.CELEvalError as error:
        raise DriverError(f"evaluation error in {condition}: {error.args[0]}") from None
    if not isinstance(result, celpy.celtypes.BoolType):
        raise DriverError(f"evaluation error in {condition}: the result is not a bool")
    return bool(result)


def expand(text, variables):
    """Does what Kubernetes does to a command or a variable's value: $$ becomes $, and $(NAME) that variable."""
    return re.sub(r"\$\$|\$\((\w+)\)", lambda match: variables.get(match[1], match[0]) if match[1] else "$", text)
