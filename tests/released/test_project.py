"""A project that the first release made: its workspace, unfinished checkpoint, job folder, DAG and Kubeflow spec."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from components.dataset.ledger import Ledger
from components.release.overruling import promote, rollback
from components.steps.plan.planning import make_plan
from components.workspace.folders import Workspace
from components.workspace.records import read_records
from model.errors import InputError
from pipeline import local
from pipeline.config import load_job
from serving.files import files_under, remove

AIRFLOW = Path(__file__).parents[2] / ".venv-airflow/bin/airflow"


@pytest.fixture
def project(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("project.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    for file in tmp_path.glob("transloom_released.*"):
        file.write_text(file.read_text().replace("@PROJECT@", str(tmp_path)).replace("@PYTHON@", sys.executable))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def job(*overrides):
    return load_job(Path("job.yaml"), overrides)


def test_an_upgraded_workspace_is_unchanged_and_its_candidate_can_be_promoted_and_rolled_back(project):
    workspace = Workspace(job())
    ledger = workspace.ledger.read_bytes()

    assert [local.run(job()).status for _ in range(2)] == ["unchanged"] * 2
    assert [promote(workspace, 2, "").version, rollback(workspace).version] == [2, 3]

    assert local.run(job()).status == "unchanged"
    assert workspace.ledger.read_bytes() == ledger
    assert workspace.version(3).manifest().files == workspace.version(1).digests()
    assert workspace.version(3).manifest().format_version == 1


def test_its_corpus_weights_are_known_by_pair(project):
    assert make_plan(job("data.train=[{path: orders, weight: 2}, corpus]"), "reordered").unchanged_because

    (project / "corpus/statements.tsv").rename(project / "orders/statements.tsv")

    moved = make_plan(job(), "moved")
    assert not moved.unchanged_because
    assert moved.changes.reweighted_pairs > 1_000


def test_damage_is_found_in_a_version_without_digests(project):
    version = Workspace(job()).version(1)
    for file in (file for file in files_under(version.path) if file.name != "fingerprint.pb"):
        whole = file.read_bytes()
        for size in (0, len(whole) // 2, len(whole) - 1):
            file.write_bytes(whole[:size])
            with pytest.raises(InputError, match=f"{file.name} is damaged"):
                version.check()
        file.write_bytes(whole)
    version.check()


def test_without_its_ledger_it_stops_until_a_fresh_run(project):
    workspace = Workspace(job())
    remove(workspace.ledger)
    (project / "later/questions.tsv").rename(project / "corpus/questions.tsv")

    with pytest.raises(InputError, match=r"ledger\.parquet is damaged: it is missing.*--fresh"):
        make_plan(job(), "attempt")
    make_plan(job(), "attempt", fresh=True)

    counts = read_records(workspace)[0].pairs
    assert len(Ledger.read(workspace.ledger).pair) == counts["dev"] + counts["test"]


@pytest.mark.slow
def test_its_unfinished_training_is_resumed(project):
    (project / "later/questions.tsv").rename(project / "corpus/questions.tsv")

    record = local.run(job())

    assert (record.status, record.work, record.version) == ("published", "finetune", 2)
    assert record.training["resumed_from"] > 0
    assert local.run(job()).status == "unchanged"


@pytest.mark.slow
def test_its_job_folder_trains_and_the_result_is_taken(project):
    (folder,) = (project / "jobs").iterdir()
    subprocess.run([sys.executable, "train.py"], cwd=folder, check=True, capture_output=True)

    record = local.run(load_job(project / "elsewhere.yaml"))

    assert (record.status, record.training["backend"]) == ("published", "jax")


@pytest.mark.orchestrator
def test_its_dag_runs(project):
    settings = {"HOME": str(project / "airflow"), "_CORE__DAGS_FOLDER": str(project / "transloom_released.py")}
    environment = os.environ | {f"AIRFLOW_{name}": value for name, value in settings.items()}
    environment["AIRFLOW__CORE__LOAD_EXAMPLES"] = "false"

    for command in (["db", "migrate"], ["dags", "test", "transloom_released"]):
        subprocess.run([AIRFLOW, *command], env=environment, check=True, capture_output=True)

    assert [record.status for record in read_records(Workspace(job()))] == ["published", "rejected", "unchanged"]
