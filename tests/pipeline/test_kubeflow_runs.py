"""The records and artifacts that Kubeflow's runs leave when tasks fail, are killed or are still at work."""

import pytest

from components.release.upkeep.erase import erase_removed
from components.release.upkeep.prune import prune
from components.workspace.folders import Workspace
from components.workspace.records import next_run_number, read_records
from pipeline.config import job_from
from pipeline.orchestrators.kubeflow_run import Task, attempt_of, end_run, tracking
from serving.files import children, write_bytes


@pytest.fixture
def workspace(tmp_path, webhook):
    (tmp_path / "a.tsv").write_text("Hund\tdog\n")
    data = {"train": "a.tsv", "settle_seconds": 0}
    document = {"name": "toy", "languages": {"source": "de", "target": "en"}, "data": data}
    return Workspace(job_from(document | {"notify": {"webhook": webhook.url}}, tmp_path))


def succeed(workspace, attempt, step):
    with tracking(Task(workspace.job, attempt, step, retries=1)):
        write_bytes(workspace.kubeflow / "transloom-toy" / attempt / step / "text", b"Hund")


def fail(workspace, attempt, step, retries=1):
    with pytest.raises(OSError, match="No space"), tracking(Task(workspace.job, attempt, step, retries)):
        raise OSError("No space left.")


def outcomes(workspace):
    return [(record.run, record.status, record.reason) for record in read_records(workspace)]


def test_only_the_last_try_of_a_task_is_recorded_and_reported(workspace, webhook):
    fail(workspace, "a", "Plan")
    succeed(workspace, "a", "Plan")
    fail(workspace, "a", "Train")
    assert (next_run_number(workspace), webhook.received) == (1, [])

    fail(workspace, "a", "Train")
    succeed(workspace, "b", "Plan")

    assert outcomes(workspace) == [(1, "failed", "Train: No space left.")]
    assert [body["status"] for body in webhook.received] == ["failed"]


def test_a_run_that_was_killed_is_recorded_by_the_next(workspace):
    succeed(workspace, "a", "Plan")
    succeed(workspace, "b", "Plan")

    assert outcomes(workspace) == [(1, "failed", "The Kubeflow run a was stopped, or one of its tasks was killed.")]


def test_pruning_and_erasing_spare_only_the_run_in_progress(workspace):
    def runs_with_artifacts():
        return [folder.name for folder in children(workspace.kubeflow / "transloom-toy")]

    succeed(workspace, "a", "Plan")
    succeed(workspace, "b", "Plan")
    prune(workspace)
    assert runs_with_artifacts() == ["b"]

    assert any("run b has not ended" in warning for warning in erase_removed(workspace))
    assert runs_with_artifacts() == ["b"]

    end_run(Task(workspace.job, "b", "Report", retries=1))
    assert not any("Kubeflow" in warning for warning in erase_removed(workspace))
    assert runs_with_artifacts() == []


def test_an_attempt_is_named_after_the_folder_of_its_run(workspace):
    root = "gs://mt/state/toy/kubeflow"

    assert attempt_of(workspace.job, f"{root}/transloom-toy/run-1/Plan/salt/plan") == "run-1"
    assert attempt_of(workspace.job, f"{root}/1234567/vertex-job/Plan_-42/plan") == "vertex-job"
    assert attempt_of(workspace.job, "gs://other/1/Plan/plan") != attempt_of(workspace.job, "gs://other/2/Plan/plan")
