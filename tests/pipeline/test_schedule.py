"""What `transloom schedule` writes and refuses. test_airflow.py and test_kubeflow.py run what it writes."""

import ast

import pytest
from click.testing import CliRunner
from pydantic import TypeAdapter

from components.presets import with_preset
from components.settings import Job
from model.errors import InputError
from pipeline.cli.schedule import schedule
from pipeline.config import load_job
from pipeline.orchestrators.train_device import with_train_device
from tests.pipeline.kubeflow_driver import Cluster

CONFIG = "{name: toy, languages: {source: zh, target: en}, data: {train: 's3://corpora/zh'}, workspace: 's3://mt/ws'}"


@pytest.fixture
def write(tmp_path):
    """Runs the command, which writes into tmp_path and opens none of the URIs."""
    (tmp_path / "job.yaml").write_text(CONFIG)

    def run(orchestrator, *options):
        arguments = [str(tmp_path / "job.yaml"), f"--orchestrator={orchestrator}", f"--out={tmp_path}", "--verbose"]
        return CliRunner().invoke(schedule, [*arguments, *options], catch_exceptions=False)

    return run


def preset_for_a_large_corpus(job):
    return with_preset(job.model, job.training, 2_000_000, None).preset


@pytest.mark.parametrize(
    ("options", "device", "build_arguments"),
    [
        (["--accelerator=nvidia.com/gpu"], "gpu", ["ARG CUDA=true", "ARG TPU=false"]),
        (["--accelerator=google.com/tpu"], "tpu", ["ARG CUDA=false", "ARG TPU=true"]),
        (["--accelerator=TPU_V3", "--set=training.device=cpu"], "cpu", ["ARG CUDA=false", "ARG TPU=true"]),
    ],
)
def test_kubeflow_plans_for_the_accelerator_that_only_train_has(write, tmp_path, options, device, build_arguments):
    write("kubeflow", *options)

    cluster = Cluster(tmp_path / "transloom_toy.yaml")
    tasks = cluster.spec.root.dag.tasks
    job = TypeAdapter(Job).validate_json(tasks["Plan"].inputs.parameters["job"].runtime_value.constant.string_value)
    assert job.training.device == device
    assert (preset_for_a_large_corpus(job) == "base") == (device != "cpu")
    assert [name for name in tasks if cluster.container(name).resources.accelerator.count] == ["Train"]
    assert set(build_arguments) < set((tmp_path / "Dockerfile").read_text().splitlines())


def test_variables_and_secrets_reach_every_task_unchanged(write, tmp_path):
    result = write("kubeflow", "--env=A=1", "--env=B=$(A) $$ $A=", "--secret=C=login:key", "--set=publish.to=/models")

    cluster = Cluster(tmp_path / "transloom_toy.yaml", {"login": {"key": "hidden"}})
    for name in cluster.spec.root.dag.tasks:
        assert cluster.environment(name).items() >= {"A": "1", "B": "$(A) $$ $A=", "C": "hidden"}.items()
    assert "the local path /models" in result.stderr


@pytest.mark.parametrize(
    ("orchestrator", "option", "message"),
    [
        ("kubeflow", "--set=workspace=/srv/mt", "only in a bucket"),
        ("kubeflow", "--set=workspace=file:///srv/mt", "only in a bucket"),
        ("kubeflow", "--set=workspace=s3://mt/a?b", "only in a bucket"),
        ("kubeflow", "--env=REGION", "expected NAME=VALUE"),
        ("kubeflow", "--env=A={{b}}", "as a template"),
        ("kubeflow", "--secret=KEY=Not/AName", "expected NAME=SECRET"),
        ("kubeflow", "--train-device=gpu", "--accelerator"),
        ("airflow", "--secret=KEY=login", "are for Kubeflow"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(write, tmp_path, orchestrator, option, message):
    with pytest.raises(InputError, match=message):
        write(orchestrator, option)

    assert [path.name for path in tmp_path.iterdir()] == ["job.yaml"]


def constant_in_dag(folder, name):
    statements = ast.parse((folder / "transloom_toy.py").read_text()).body
    (value,) = (node.value for node in statements if isinstance(node, ast.Assign) and node.targets[0].id == name)
    return ast.literal_eval(value)


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ([], {"Plan", "Train"}),
        (["--train-device=gpu"], {"Train"}),
        (["--set=training.device=gpu"], {"Train"}),
        (["--set=model.preset=base"], {"Train"}),
    ],
)
def test_airflow_plans_on_the_queue_of_train_only_to_see_its_device(write, tmp_path, options, steps):
    write("airflow", "--train-queue=gpu", *options)

    assert constant_in_dag(tmp_path, "TASK_OPTIONS") == {step: {"queue": "gpu"} for step in steps}


def test_airflow_plans_for_the_train_device(write, tmp_path):
    write("airflow", "--train-device=gpu")

    assert "--train-device=gpu" in constant_in_dag(tmp_path, "COMMAND")
    assert preset_for_a_large_corpus(with_train_device(load_job(tmp_path / "job.yaml"), "gpu")) == "base"


@pytest.mark.parametrize("orchestrator", ["airflow", "kubeflow"])
@pytest.mark.parametrize(
    "setting",
    [
        "notify.webhook=https://chat.example/T01/x9Yq",
        "data.test=https://ann:word@a.example/a.tsv",
        "data.test=https://a.example/a.tsv?token=word",
        "beam.options={s3_secret_access_key: word}",
    ],
)
def test_no_secret_is_written_into_a_dag_or_a_pipeline(write, orchestrator, setting):
    with pytest.raises(InputError, match="secret"):
        write(orchestrator, f"--set={setting}")


def test_a_container_is_given_the_urls_that_hold_no_secret(write, tmp_path):
    urls = {"notify.webhook": "https://chat.example/hook/$KEY", "data.test": "https://a:$PW@a.example/a?raw=1&token=$T"}

    write("kubeflow", *(f"--set={key}={url}" for key, url in urls.items()))

    spec = (tmp_path / "transloom_toy.yaml").read_text()
    assert [url.partition("$")[0] in spec for url in urls.values()] == [True, True]
