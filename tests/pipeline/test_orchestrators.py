"""The graph under a real Airflow, and Kubeflow's containers as local processes."""

import graphlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from google.protobuf import json_format
from kfp.pipeline_spec import pipeline_spec_pb2
from ruamel.yaml import YAML

from components.records import read_records
from components.workspace import Workspace
from pipeline.config import load_job
from pipeline.demo.project import write_pairs
from tests.pipeline.conftest import CONFIG

pytestmark = pytest.mark.orchestrator

AIRFLOW = Path(__file__).parents[2] / ".venv-airflow/bin/airflow"
AWKWARD_FOLDER = """it's "{{ here }}" $HOME"""  # Would break a shell, or Airflow's templates.


@pytest.fixture(scope="module")
def kubeflow(tmp_path_factory, material, transloom):
    """A pipeline that was compiled without its data, after its first run."""
    root = tmp_path_factory.mktemp("kubeflow")
    folder = root / AWKWARD_FOLDER
    write_pairs(folder / "test.tsv", material.test)
    (config := folder / "job.yaml").write_text(CONFIG)
    transloom("schedule", config, "--orchestrator=kubeflow", f"--out={root}/out", "--accelerator=nvidia.com/gpu")
    write_pairs(folder / "corpus/a.tsv", material.train)
    spec = YAML(typ="safe").load(root / "out/transloom_toy.yaml")
    return SimpleNamespace(config=config, out=root / "out", spec=spec, ran=run_containers(spec, root / "first"))


@pytest.fixture
def config(kubeflow, tmp_path):
    """Of a copy of that folder, with its version 1."""
    return shutil.copytree(kubeflow.config.parent, tmp_path / AWKWARD_FOLDER) / "job.yaml"


def kill_training(airflow, workspace):
    while not list(workspace.checkpoints.glob("*.npz")):
        assert airflow.poll() is None
        time.sleep(0.2)
    (train,) = (each for each in psutil.Process(airflow.pid).children(True) if "--step=Train" in each.cmdline())
    train.kill()


def test_airflow_skips_retries_a_killed_task_publishes_and_reports_a_failure(
    config, material, transloom, webhook, tmp_path
):
    home, workspace = tmp_path / "airflow", Workspace(load_job(config))
    earlier = len(read_records(workspace))
    options = ["--retry-seconds=1", "--retries=1", "--train-queue=gpu", "--set=training.checkpoint_seconds=1"]
    options += [f"--set=notify.webhook={webhook.url}"]
    transloom("schedule", config, "--orchestrator=airflow", f"--out={home}/dags", *options)
    environment = {**os.environ, "AIRFLOW_HOME": str(home), "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}
    subprocess.run([AIRFLOW, "db", "migrate"], env=environment, check=True, capture_output=True)

    def run_dag(meanwhile=lambda airflow: None):
        with (tmp_path / "airflow.log").open("w") as log:
            command = [AIRFLOW, "dags", "test", "transloom_toy"]
            with subprocess.Popen(command, env=environment, stdout=log, stderr=log) as airflow:
                meanwhile(airflow)
        with closing(sqlite3.connect(home / "airflow.db")) as database:
            run_id, state = database.execute("SELECT run_id, state FROM dag_run ORDER BY id DESC").fetchone()
            query = "SELECT task_id, state, try_number, queue FROM task_instance WHERE run_id = ?"
            return state, {name: tuple(rest) for name, *rest in database.execute(query, [run_id])}

    state, tasks = run_dag()
    assert (state, [name for name, task in tasks.items() if task[0] != "skipped"]) == ("success", ["Plan"])

    write_pairs(config.parent / "corpus/questions.tsv", material.questions)
    state, tasks = run_dag(lambda airflow: kill_training(airflow, workspace))
    assert (state, len(tasks), tasks["Train"]) == ("success", 12, ("success", 2, "gpu"))

    (config.parent / "test.tsv").unlink()
    assert run_dag()[0] == "failed"

    records = read_records(workspace)[earlier:]
    assert [(each.status, each.version, each.parent) for each in records] == [
        ("unchanged", 1, None),
        ("published", 2, 1),
        ("failed", 2, None),
    ]
    assert records[1].training["resumed_from"] > 0
    assert "test.tsv: no such file" in records[2].reason
    assert [body["status"] for body in webhook.received] == [each.status for each in records]


def run_containers(spec, root):
    """Does what Kubeflow's driver does for each task. Returns the names of those that ran."""
    tasks, made = spec["root"]["dag"]["tasks"], {}
    for name in graphlib.TopologicalSorter({n: t.get("dependentTasks", []) for n, t in tasks.items()}).static_order():
        task, component = tasks[name], spec["components"][name]
        if condition := task.get("triggerPolicy", {}).get("condition"):
            assert re.fullmatch(
                r"\(inputs\.artifacts\['.*'\]\.artifacts\[0\]\.metadata\['has_work'\] == 1\.0\)", condition
            )
            if made["Plan"]["plan"]["artifacts"][0]["metadata"]["has_work"] != 1:
                continue
        sources = {key: value["taskOutputArtifact"] for key, value in task["inputs"].get("artifacts", {}).items()}
        outputs = {
            key: {"name": f"{name}/{key}", "type": value["artifactType"], "uri": str(root / name / key)}
            for key, value in component.get("outputDefinitions", {}).get("artifacts", {}).items()
        }
        invocation = {
            "inputs": {
                "artifacts": {key: made[of["producerTask"]][of["outputArtifactKey"]] for key, of in sources.items()},
                "parameterValues": {
                    key: value["runtimeValue"]["constant"]
                    for key, value in task["inputs"].get("parameters", {}).items()
                },
            },
            "outputs": {
                "artifacts": {key: {"artifacts": [artifact]} for key, artifact in outputs.items()},
                "outputFile": str(root / name / "executor_output.json"),
            },
        }
        container = spec["deploymentSpec"]["executors"][component["executorLabel"]]["container"]
        arguments = [json.dumps(invocation) if each == "{{$}}" else each for each in container["args"]]
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            [*container["command"], *arguments], env={**os.environ, "PATH": path}, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()[-3_000:]
        reported = json.loads((root / name / "executor_output.json").read_text()).get("artifacts", {})
        made[name] = {key: {"artifacts": [outputs[key] | each["artifacts"][0]]} for key, each in reported.items()}
    return list(made)


def test_kubeflow_compiles_without_the_data_and_its_tasks_publish_a_model(kubeflow, transloom, tmp_path):
    config, spec = kubeflow.config, kubeflow.spec

    json_format.ParseDict(spec, pipeline_spec_pb2.PipelineSpec())  # Fails on an unknown field or a wrong type.
    deployment = json_format.ParseDict(spec["deploymentSpec"], pipeline_spec_pb2.PipelineDeploymentConfig())
    containers = {label: executor.container for label, executor in deployment.executors.items()}
    assert {container.image for container in containers.values()} == {"transloom:latest"}
    assert [label for label, each in containers.items() if each.resources.accelerator.count] == ["Train_executor"]
    assert "make setup" in (kubeflow.out / "Dockerfile").read_text()

    assert len(kubeflow.ran) == 12
    assert transloom("translate", config, stdin="我爱机器学习").stdout == "I love machine learning.\n"
    assert run_containers(spec, tmp_path / "second") == ["Plan"]
    assert [record.status for record in read_records(Workspace(load_job(config)))] == ["published", "unchanged"]
