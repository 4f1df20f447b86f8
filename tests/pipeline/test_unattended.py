"""Whole runs that are killed, run out of room, or keep everything in an object store."""

import json
import resource
import subprocess

import pytest

from components.workspace.folders import Workspace
from components.workspace.records import read_records
from pipeline.config import load_job
from pipeline.demo.project import write_pairs
from serving.files import copy_folder, place
from tests.forking import TRANSLOOM, running_server


@pytest.mark.slow
def test_after_a_full_disk_and_a_kill_the_next_run_resumes_and_finishes(config, material, transloom):
    write_pairs(config.parent / "corpus/questions.tsv", material.questions)
    arguments = ["run", config, "--json", "--set=training.checkpoint_seconds=0"]
    workspace = Workspace(load_job(config))

    def no_room_for_a_checkpoint():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))

    full = subprocess.run([TRANSLOOM, *arguments], capture_output=True, text=True, preexec_fn=no_room_for_a_checkpoint)
    assert (full.returncode, read_records(workspace)[-1].status) == (1, "failed")
    assert "File too large" in full.stderr
    assert "Traceback" not in full.stderr

    with subprocess.Popen([TRANSLOOM, *arguments], stderr=subprocess.PIPE, text=True) as run:
        checks = (line for line in run.stderr if "dev loss" in line)
        next(checks)
        assert "Another command is at work" in transloom(*arguments, code=2).stderr
        run.kill()
    assert workspace.served_version() == 1

    result = json.loads(transloom(*arguments).stdout)

    assert (result["status"], result["version"]) == ("published", 2)
    assert result["training"]["resumed_from"] > 0
    assert not workspace.checkpoints.exists()
    assert len(list(workspace.artifacts.iterdir())) == 2


@pytest.mark.slow
def test_data_and_workspace_in_an_object_store_reach_a_server_that_polls_elsewhere(
    config, material, bucket, transloom, webhook, tmp_path
):
    write_pairs(config.parent / "corpus/questions.tsv", material.questions)
    for folder in ("corpus", "workspace/serving", "workspace/state/toy/runs"):
        copy_folder(config.parent / folder, place(f"{bucket}/{folder}"))
    to = tmp_path / "models/toy"
    copy_folder(config.parent / "workspace/serving/toy", to)

    with running_server(to) as url:
        settings = {
            "workspace": f"{bucket}/workspace",
            "data.train": f"{bucket}/corpus/*.tsv",
            "publish": {"to": str(to), "verify_url": url},
            "notify.webhook": webhook.url,
        }
        options = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
        result = json.loads(transloom("run", config, "--json", *options).stdout)
        answer = transloom("translate", f"{url}/versions/2", stdin="你爱机器学习吗？").stdout

    assert (result["status"], result["model_dir"]) == ("published", f"{bucket}/workspace/serving/toy/2")
    assert answer == "Do you love machine learning?\n"
    assert answer == transloom("translate", config, *options, stdin="你爱机器学习吗？").stdout
    assert [(body["status"], body["bleu"]) for body in webhook.received] == [("published", result["bleu"])]

    gone = transloom("run", config, *options, "--set=publish.verify_seconds=1", code=1)
    assert "did not answer" in gone.stderr
