"""The graph under a real Airflow."""

import os
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from components.release.plan import Plan
from components.workspace.folders import Workspace
from components.workspace.records import read_records
from pipeline.config import load_job
from pipeline.demo.project import write_pairs
from tests.pipeline.conftest import CONFIG

pytestmark = pytest.mark.orchestrator

AIRFLOW = Path(__file__).parents[2] / ".venv-airflow/bin/airflow"
AWKWARD_FOLDER = """it's "{{ here }}" $HOME"""  # Would break a shell, or Airflow's templates.


def kill_training(airflow, workspace):
    while not list(workspace.checkpoints.glob("*.npz")):
        assert airflow.poll() is None
        time.sleep(0.2)
    for process in psutil.Process(airflow.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "--step=Train" in process.cmdline():
                process.kill()


def test_a_first_run_whose_training_is_killed_an_unchanged_run_and_a_failure(material, transloom, webhook, tmp_path):
    home, folder = tmp_path / "airflow", tmp_path / AWKWARD_FOLDER
    write_pairs(folder / "test.tsv", material.test)
    write_pairs(folder / "corpus/a.tsv", material.train)
    (config := folder / "job.yaml").write_text(CONFIG)
    workspace = Workspace(load_job(config))
    options = ["--retry-seconds=1", "--retries=1", "--train-queue=big", "--train-device=cpu"]
    options += ["--set=training.checkpoint_seconds=1", f"--set=notify.webhook={webhook.url}"]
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

    assert not workspace.root.exists()
    state, tasks = run_dag(lambda airflow: kill_training(airflow, workspace))
    assert (state, len(tasks), tasks["Train"]) == ("success", 12, ("success", 2, "big"))
    (plan,) = workspace.artifacts.rglob("plan.json")
    assert Plan.read(str(plan.parent)).job.training.device == "cpu"

    state, tasks = run_dag()
    assert (state, [name for name, task in tasks.items() if task[0] != "skipped"]) == ("success", ["Plan"])

    (folder / "test.tsv").unlink()
    assert run_dag()[0] == "failed"

    records = read_records(workspace)
    assert [(record.status, record.version) for record in records] == [
        ("published", 1),
        ("unchanged", 1),
        ("failed", 1),
    ]
    assert records[0].training["resumed_from"] > 0
    assert "test.tsv: no such file" in records[2].reason
    assert [body["status"] for body in webhook.received] == [record.status for record in records]
