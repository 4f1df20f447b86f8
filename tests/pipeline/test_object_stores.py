"""A store that cannot be used gives a one-line error that names the setting. Every server here is on loopback."""

import http.server
import json
import os
import socket
import subprocess
import sys

import boto3
import pytest
import s3fs
from moto import settings as moto_settings

from components.workspace.reachability import check_outputs, explaining_store_errors
from model.errors import InputError
from pipeline import api
from pipeline.cli.main import main
from pipeline.config import load_job
from pipeline.demo.project import write_pairs
from pipeline.models import find_local_model
from serving import object_stores
from serving.files import children, files_under, place, write_bytes
from tests.loopback import listening

MISSING = "s3://missing/folder"
COMMANDS = [["run"], ["history"], ["report"], ["rollback"], ["promote", "--run=1"], ["prune"], ["translate"], ["serve"]]


@pytest.fixture
def job_file(tmp_path, generated):
    write_pairs(tmp_path / "corpus/a.tsv", generated[:50])
    (tmp_path / "job.yaml").write_text(
        "{name: m, languages: {source: zh, target: en}, data: {train: corpus, settle_seconds: 0}}"
    )
    return tmp_path / "job.yaml"


@pytest.fixture
def refusal(monkeypatch, capfd):
    """Runs a command in this process, and returns the one line with which it exits."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["transloom", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capfd.readouterr()
        lines = [line for line in printed.err.splitlines() if not line.startswith("127.0.0.1 - - ")]  # The server's.
        assert (ended.value.code, printed.out, len(lines)) == (2, "", 1), printed.err
        return lines[0]

    return run


@pytest.fixture
def environment(bucket, monkeypatch, tmp_path):
    """Changes variables, where None removes one, and makes s3fs read them again."""

    def change(**variables):
        for name, value in variables.items():
            monkeypatch.delenv(name, raising=False) if value is None else monkeypatch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()

    # Nothing else on this machine may supply credentials.
    ours = ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION")
    change(**{name: None for name in os.environ if name.startswith("AWS_") and name not in ours})
    files = dict.fromkeys(("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "BOTO_CONFIG"), str(tmp_path / "none"))
    change(**files, AWS_EC2_METADATA_DISABLED="true", AWS_MAX_ATTEMPTS="1")
    yield change
    s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def limit_rights(environment, monkeypatch):
    """Switches to a user whom the server allows only these actions."""

    def limit(rights):
        iam = boto3.Session().client("iam")
        name = f"user-{len(iam.list_users()['Users'])}"
        statements = [{"Effect": "Allow", "Action": action, "Resource": "*"} for action in rights]
        iam.create_user(UserName=name)
        policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
        iam.put_user_policy(UserName=name, PolicyName="rights", PolicyDocument=policy)
        key = iam.create_access_key(UserName=name)["AccessKey"]
        environment(AWS_ACCESS_KEY_ID=key["AccessKeyId"], AWS_SECRET_ACCESS_KEY=key["SecretAccessKey"])
        monkeypatch.setattr(moto_settings, "INITIAL_NO_AUTH_ACTION_COUNT", 0)

    return limit


def test_every_command_names_a_workspace_whose_bucket_is_missing(job_file, environment, refusal):
    for command in COMMANDS:
        line = refusal(*command, job_file, f"--set=workspace={MISSING}")

        assert line == f"Error: workspace: {MISSING}: the bucket does not exist. Create it, or correct its name."
    assert refusal("translate", MISSING).startswith(f"Error: MODEL: {MISSING}: the bucket does not exist")


def test_a_run_names_each_setting_whose_bucket_is_missing_before_any_step(job_file, environment, refusal):
    inputs = ("data.train", "data.dev", "data.test", "data.exclude", "decoding.glossary", "embeddings.file")
    for setting in (*inputs, "publish.to", "training.job_folder"):
        line = refusal("run", job_file, f"--set={setting}={MISSING}")

        assert line.startswith(f"Error: {setting}: {MISSING}: the bucket does not exist")
    assert not list(job_file.parent.rglob("metadata.sqlite"))
    for command in ("rollback", "prune"):
        assert refusal(command, job_file, f"--set=publish.to={MISSING}").startswith("Error: publish.to: ")


def test_a_local_publish_to_that_cannot_be_written_stops_a_run_before_any_step(job_file, refusal):
    line = refusal("run", job_file, f"--set=publish.to={job_file}/models")

    assert line.startswith(f"Error: publish.to: {job_file}/models: it cannot be written (Not a directory)")


def test_missing_credentials_and_a_silent_endpoint_are_told_apart(job_file, bucket, environment, closed_port, refusal):
    def problem(**variables):
        environment(**variables)
        named, _, rest = refusal("history", job_file, f"--set=workspace={bucket}/w").partition("/w: ")
        assert named == f"Error: workspace: {bucket}"
        return rest

    assert "cannot be reached" in problem(AWS_ENDPOINT_URL=closed_port)
    assert "no AWS credentials" in problem(AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None)
    assert "no AWS credentials" in refusal("inspect", f"{bucket}/a.tsv", "--source=zh", "--target=en")
    assert "profile (nobody)" in problem(AWS_PROFILE="nobody")


def test_refused_credentials_are_one_line(job_file, bucket, environment, monkeypatch, refusal):
    monkeypatch.setattr(moto_settings, "INITIAL_NO_AUTH_ACTION_COUNT", 0)

    line = refusal("run", job_file, f"--set=data.train={bucket}/corpus/*.tsv")

    assert line.startswith(f"Error: data.train: {bucket}/corpus/*.tsv: access was refused (InvalidAccessKeyId)")


def test_credentials_that_only_read_cannot_start_a_run(job_file, bucket, limit_rights, refusal):
    limit_rights(["s3:ListBucket", "s3:GetObject"])

    object_stores.check_reachable("publish.to", f"{bucket}/models")
    for setting in ("workspace", "publish.to"):
        line = refusal("run", job_file, f"--set={setting}={bucket}/models")

        assert line.startswith(f"Error: {setting}: {bucket}/models: it cannot be written, because access was refused")


def test_one_readable_file_needs_no_right_to_list_its_bucket(bucket, limit_rights):
    write_bytes(place(f"{bucket}/terms.tsv"), b"a\tb\n")
    limit_rights(["s3:GetObject"])

    object_stores.check_reachable("decoding.glossary", f"{bucket}/terms.tsv")
    with pytest.raises(InputError, match="access was refused"):
        object_stores.check_reachable("data.train", f"{bucket}/corpus")


def test_credentials_that_cannot_delete_give_a_warning(bucket, limit_rights):
    limit_rights(["s3:ListBucket", "s3:GetObject", "s3:PutObject"])

    assert "may not delete" in object_stores.check_writable("publish.to", f"{bucket}/models")


def test_the_python_api_raises_input_errors(job_file, environment):
    for call in (api.run, api.Translator, api.build_pipeline):
        with pytest.raises(api.InputError, match=f"^workspace: {MISSING}: the bucket does not exist"):
            call(job_file, [f"workspace={MISSING}"])


def test_a_command_needs_only_the_places_that_it_uses(job_file, environment, refusal):
    unused = [f"data.train={MISSING}", f"publish.to={MISSING}"]
    write_bytes(job_file.parent / "workspace/serving/m/1/saved_model.pb", b"")

    assert list(find_local_model(str(job_file), unused).versions()) == [1]
    assert "No run of m has made a model" in refusal("report", job_file, *(f"--set={key}" for key in unused))


def test_a_bucket_that_goes_during_a_run_is_named(job_file, bucket, environment):
    job = load_job(job_file, [f"publish.to={bucket}/models"])
    check_outputs(job)
    boto3.Session().client("s3").delete_bucket(Bucket=bucket.removeprefix("s3://"))  # Only an empty one can go.

    with pytest.raises(InputError, match=r"^publish\.to: .* does not exist"), explaining_store_errors(job):
        write_bytes(place(f"{bucket}/models/1/saved_model.pb"), b"")


def test_a_folder_marker_is_not_listed_as_a_file(bucket):
    """Consoles and `aws s3 sync` leave an empty object named `corpus/` for a folder."""
    client = boto3.Session().client("s3")
    for key in ("corpus/", "corpus/a.tsv", "corpus/empty/", "corpus/more/", "corpus/more/b.tsv"):
        client.put_object(Bucket=bucket.removeprefix("s3://"), Key=key, Body=b"")
    corpus = place(f"{bucket}/corpus")

    assert [child.name for child in children(corpus)] == ["a.tsv", "empty", "more"]
    assert [str(file) for file in files_under(corpus)] == [f"{corpus}/a.tsv", f"{corpus}/more/b.tsv"]


class GoogleErrors(http.server.BaseHTTPRequestHandler):
    """Answers in the error form of Cloud Storage's JSON API, with the status that the bucket's name gives."""

    def do_GET(self):
        status = int(self.path.partition("/b/status-")[2][:3])
        body = json.dumps({"error": {"code": status, "message": "The caller has no storage.objects.list access."}})
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())


ASK_FOR_EACH = """
import sys
from serving import object_stores
for location in sys.argv[1:]:
    try:
        object_stores.check_reachable("workspace", location)
    except object_stores.UnreachableError as error:
        print(error, flush=True)
    object_stores.PROBE_SECONDS = 2  # gcsfs would try a 503 again for half a minute.
"""


@pytest.mark.slow
def test_googles_refusals_are_one_line_each(tmp_path):
    """Runs in a process of its own, since google.auth reads its switches when it is imported."""
    causes = {401: "credentials are missing", 403: "access was refused", 404: "does not exist", 503: "be reached"}
    with listening(GoogleErrors) as server:
        only_loopback = {
            "HOME": str(tmp_path),
            "STORAGE_EMULATOR_HOST": f"http://127.0.0.1:{server.server_port}",
            "NO_GCE_CHECK": "true",
            "GCSFS_NO_TELEMETRY": "1",
            "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
        }
        command = [sys.executable, "-P", "-c", ASK_FOR_EACH, *(f"gs://status-{status}/w" for status in causes)]
        done = subprocess.run(command, env=only_loopback, capture_output=True, text=True, timeout=300)

    assert (done.returncode, done.stderr) == (0, "")
    for line, (status, cause) in zip(done.stdout.splitlines(), causes.items(), strict=True):
        assert line.startswith(f"workspace: gs://status-{status}/w: ")
        assert cause in line
