"""`transloom doctor`."""

import json
import socket

import pytest
from click.testing import CliRunner

from model.training.device_report import DeviceFinding
from pipeline import diagnosis
from pipeline.cli.doctor import doctor
from pipeline.demo.project import write_pairs
from serving.files import files_under, place

CPU_ONLY = [
    DeviceFinding("cpu", True, "2 cores"),
    DeviceFinding("gpu", False, "No NVIDIA driver is present."),
    DeviceFinding("tpu", False, "No TPU is attached."),
]


@pytest.fixture
def job_file(tmp_path, generated):
    write_pairs(tmp_path / "corpus/a.tsv", generated[:10])
    (tmp_path / "job.yaml").write_text("{name: m, languages: {source: zh, target: en}, data: {train: corpus}}")
    return tmp_path / "job.yaml"


@pytest.fixture
def checks(job_file, monkeypatch):
    """Returns the exit status and each setting's check. The real back ends are slow to start, so one test asks them."""
    monkeypatch.setattr(diagnosis, "describe_devices", lambda backend: CPU_ONLY)
    monkeypatch.setattr(diagnosis, "attached_accelerators", list)

    def run(*overrides):
        done = CliRunner().invoke(doctor, [str(job_file), "--json", *(f"--set={key}" for key in overrides)])
        answer = json.loads(done.stdout)
        assert answer["ok"] == (done.exit_code == 0)
        return done.exit_code, {check["setting"]: f"{check['status']}: {check['detail']}" for check in answer["checks"]}

    return run


@pytest.mark.slow
def test_the_real_back_ends_and_a_sound_configuration_fit_one_screen(job_file, transloom):
    screen = transloom("doctor", job_file).stdout

    rows = [line.split() for line in screen.splitlines()]
    assert [row[0] for row in rows if row[1:3] == ["CPU", "yes"]] == ["tensorflow", "jax"]
    assert screen.endswith(f"Everything that {job_file} needs can be reached.\n")
    assert len(rows) <= 30


def test_sound_places_pass_and_nothing_is_left_behind(checks, bucket, tmp_path):
    before = sorted(tmp_path.rglob("*"))

    local = checks(f"publish.to={tmp_path}/models/m")
    remote = checks(f"workspace={bucket}/workspace", f"publish.to={bucket}/models")

    for status, found in (local, remote):
        assert status == 0
        assert list(found) == ["training.device", "data.train", "workspace", "publish.to", "metadata"]
        assert all(outcome.startswith("ok: ") for outcome in found.values())
    assert sorted(tmp_path.rglob("*")) == before
    assert files_under(place(bucket)) == []


def test_every_fault_is_listed_at_once(checks, bucket, job_file, webhook, tmp_path):
    (tmp_path / "empty").mkdir()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        status, found = checks(
            "training.device=gpu",
            f"data.dev={tmp_path}/empty",
            f"data.test={webhook.url}",
            f"data.exclude={tmp_path}/gone",
            f"decoding.glossary={bucket}/terms.tsv",
            "workspace=s3://missing/workspace",
            f"publish.to={job_file}/models",
            f"metadata.mysql={{host: 127.0.0.1, port: {closed.getsockname()[1]}, database: d, user: u}}",
        )

    causes = {
        "training.device": "tensorflow finds no GPU. No NVIDIA driver is present.",
        "data.dev": "It holds no file",
        "data.test": "It cannot be downloaded (HTTP 501)",
        "data.exclude": "No such file or folder",
        "decoding.glossary": "Cannot be read",
        "workspace": "The bucket does not exist",
        "publish.to": "It cannot be written",
        "metadata.mysql": "No MySQL server answers",
    }
    assert status == 2
    assert found["data.train"] == "ok: It can be read, and holds 1 file."
    for setting, cause in causes.items():
        assert found[setting].startswith(f"failed: {cause}")


def test_a_gpu_that_goes_unused_is_a_warning_and_a_job_folder_needs_none(checks, monkeypatch, tmp_path):
    monkeypatch.setattr(diagnosis, "attached_accelerators", lambda: ["gpu"])

    status, found = checks()

    assert (status, found["training.device"].partition(":")[0]) == (0, "warning")
    assert checks("training.device=gpu", f"training.job_folder={tmp_path}/jobs")[0] == 0
