"""A compiled pipeline under a strict imitation of Kubeflow, with its data and workspace on an S3 server."""

import os

import pytest

from components.release.upkeep.prune import prune
from components.workspace.folders import Workspace
from components.workspace.records import read_records
from pipeline.config import load_job
from pipeline.demo.project import write_pairs
from serving.files import children, copy_file, files_under, place, remove, write_bytes
from tests.pipeline.conftest import CONFIG
from tests.pipeline.kubeflow_driver import Cluster

pytestmark = pytest.mark.slow

AWKWARD_FOLDER = """it's "{{ here }}" $(HOME) $$"""  # Argo and Kubernetes would each replace a part of it.


def test_a_first_run_an_unchanged_run_a_retraining_and_a_failure(bucket, material, transloom, webhook, tmp_path):
    data = f"{bucket}/{AWKWARD_FOLDER}"
    quoted = data.replace("'", "''")
    settings = CONFIG.replace("corpus", f"'{quoted}/corpus'").replace("test.tsv", f"'{quoted}/test.tsv'")
    settings += f"workspace: {bucket}/mt\nkeep: {{runs: 1}}\nnotify: {{webhook: $HOOK}}\n"
    settings += "gate: {tolerance: 5}\n"  # So short a fine-tuning forgets about one point, depending on the processor.
    (config := tmp_path / "job.yaml").write_text(settings)
    plain = ("AWS_ENDPOINT_URL", "AWS_DEFAULT_REGION", "AWS_EC2_METADATA_DISABLED")
    options = [f"--env={name}={os.environ[name]}" for name in plain]
    options += ["--secret=AWS_ACCESS_KEY_ID=s3", "--secret=AWS_SECRET_ACCESS_KEY=s3:key", "--secret=HOOK=chat:url"]
    transloom("schedule", config, "--orchestrator=kubeflow", f"--out={tmp_path}", "--retries=1", *options)
    secrets = {"s3": {"AWS_ACCESS_KEY_ID": "test", "key": "test"}, "chat": {"url": webhook.url}}
    cluster, workspace = Cluster(tmp_path / "transloom_toy.yaml", secrets), Workspace(load_job(config))

    def upload(name, pairs):
        write_pairs(tmp_path / "upload.tsv", pairs)
        copy_file(tmp_path / "upload.tsv", place(data) / name)

    def runs_with_artifacts():
        return {folder.name for folder in children(workspace.kubeflow / "transloom-toy")}

    upload("test.tsv", material.test)  # Only now, since compiling must not need the data.
    upload("corpus/a.tsv", material.train)
    first = cluster.run()
    assert len(first.tasks("Succeeded")) == 12, first.log
    assert set(first.tries.values()) == {1}, first.log
    assert files_under(place(first.outputs["ExampleValidator"]["anomalies"].uri))

    unchanged = cluster.run()
    assert (unchanged.tasks("Succeeded"), unchanged.tasks("Skipped")) == (["Plan"], ["Ingest"]), unchanged.log
    assert runs_with_artifacts() == {first.id, unchanged.id}

    hidden = []

    def fail_gate_once(run, name):
        if name == "Gate":
            evaluation = place(run.outputs["Evaluate"]["evaluation"].uri) / "evaluation.json"
            if hidden:
                write_bytes(evaluation, hidden.pop())
                prune(workspace)  # Someone may do so between two tasks.
            else:
                hidden.append(evaluation.read_bytes())
                remove(evaluation)

    upload("corpus/questions.tsv", material.questions)
    retraining = cluster.run(fail_gate_once)
    assert (len(retraining.tasks("Succeeded")), retraining.tries.get("Gate")) == (12, 2), retraining.log
    assert runs_with_artifacts() == {retraining.id}
    assert transloom("translate", config, stdin="我爱机器学习").stdout == "I love machine learning.\n"

    assert "Warning" not in transloom("prune", config, "--removed").stderr
    assert not files_under(workspace.kubeflow)

    remove(place(data) / "test.tsv")
    failure = cluster.run()
    assert (failure.tasks("Failed"), failure.tries) == (["Plan"], {"Plan": 2})

    records = read_records(workspace)
    assert [(record.run, record.status, record.version, record.parent) for record in records] == [
        (1, "published", 1, None),
        (2, "unchanged", 1, None),
        (3, "published", 2, 1),
        (4, "failed", 2, None),
    ]
    assert "test.tsv: no such file" in records[-1].reason
    assert [body["status"] for body in webhook.received] == [record.status for record in records]
