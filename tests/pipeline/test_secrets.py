"""A secret in a URL reaches its server, and nothing else."""

import base64
import http.server
import json
import socket
from types import SimpleNamespace

import pytest

from components.runners import beam_arguments
from components.settings import Job, texts_in
from model.errors import InputError
from pipeline.config import keys_of, load_job
from pipeline.demo.project import write_pairs
from serving.files import to_json
from serving.urls import Url
from tests.loopback import listening

CONFIG = """
name: m
languages: {source: zh, target: en}
data: {settle_seconds: 0}
vocabulary: {size: 700}
model: {layers: 1, width: 16, feed_forward: 16}
training: {steps: 2, batch_tokens: 256}
memory: {exact: true}
"""
SECRET = "s3cr3t"
FILES = {"fixes.tsv": "你好\tHi\n", "dev.tsv": "我喝茶。\tI drink tea.\n", "terms.tsv": "咖啡\tespresso\n"}
FILES |= {"a.zh": "你吃饭。\n", "a.en": "You eat.\n", "test.tsv": "他爱猫。\tHe loves cats.\n"}


@pytest.fixture
def site():
    """Serves files, a model and a webhook, but only to those who give the password and the token."""
    site = SimpleNamespace(posted=[], fails=False)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            (path, _, query), body = self.path.partition("?"), self.rfile.read(int(self.headers["Content-Length"] or 0))
            login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
            is_let_in = (login.decode(), query) == (f"ann:{SECRET}", f"token={SECRET}")
            site.posted += [body.decode()] * (path == f"/hook/{SECRET}" and is_let_in)
            self.send_response(200 if is_let_in and not site.fails else 404)
            self.end_headers()
            self.wfile.write(FILES.get(path[1:], '{"predictions": []}').encode())

        do_POST = do_GET

    with listening(Handler) as server:
        site.url = lambda path, port=server.server_port: f"http://ann:{SECRET}@127.0.0.1:{port}/{path}?token={SECRET}"
        yield site


@pytest.mark.slow
def test_no_output_file_or_webhook_has_it_after_success_or_failure(site, transloom, tmp_path, generated):
    config, shown = tmp_path / "job.yaml", []
    config.write_text(CONFIG)
    write_pairs(tmp_path / "corpus/a.tsv", generated[:200])
    (tmp_path / "corrections").mkdir()
    settings = {
        "data.train": ["corpus", {"source": site.url("a.zh"), "target": site.url("a.en")}],
        "data.exclude": [{"source": site.url("a.zh"), "target": site.url("a.en")}],
        "data.corrections": ["corrections", site.url("fixes.tsv")],
        "data.dev": site.url("dev.tsv"),
        "data.test": site.url("test.tsv"),
        "decoding": {"glossary": site.url("terms.tsv"), "max_output_length": 4},
        "publish": {"verify_url": site.url("v1/models/m"), "verify_seconds": 0.1},
        "notify.webhook": site.url(f"hook/{SECRET}"),
        "beam.options": {"s3_secret_access_key": SECRET},
    }

    def command(name, *arguments, code=0, changes=()):
        overrides = [f"--set={key}={json.dumps(value)}" for key, value in (settings | dict(changes)).items()]
        done = transloom(name, *arguments, *overrides, cwd=tmp_path, code=code, stdin="你好\n")
        shown.append(done.stdout + done.stderr)
        return shown[-1]

    assert '"status": "published"' in command("run", config, "--json")
    write_pairs(tmp_path / "corrections/a.tsv", [("再见", "Bye")])
    assert '"status": "published"' in command("run", config, "--json")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = site.url("v1/models/b", closed.getsockname()[1])
        assert "ConnectionError" in command("run", config, "--verbose", code=2, changes={"data.dev": dead})
        assert "did not answer" in command(
            "run", config, code=1, changes={"publish": settings["publish"] | {"verify_url": dead}}
        )
    site.fails = True
    assert "HTTP 404" in command("run", config, code=2)
    texts = {"decoding": {}, "synthetic.back_translate": {"model": "./none", "text": site.url("b.en")}}
    assert "b.en#hidden" in command("run", config, code=2, changes=texts)
    assert "answered 404" in command("translate", site.url("v1/models/m"), code=2)
    assert "HTTP 404" in command(
        "inspect", site.url("b.tsv"), "--source=zh", "--target=en", code=2, changes={"data.train": site.url("b.tsv")}
    )
    command("history", config, "--json")

    statuses = [json.loads(body)["status"] for body in site.posted]
    assert statuses == [*["published"] * 2, "failed", "unchanged", *["failed"] * 3]
    assert [text for text in shown + site.posted if SECRET in text] == []
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert {"plan.json", "metadata.sqlite", "000001.html", "000001.log"} <= {file.name for file in files}
    assert [file for file in files if SECRET in str(file) or SECRET.encode() in file.read_bytes()] == []


@pytest.fixture
def config(tmp_path):
    (tmp_path / "job.yaml").write_text("{name: m, languages: {source: zh, target: en}, data: {train: corpus}}")
    return tmp_path / "job.yaml"


@pytest.mark.parametrize(
    "url",
    [
        f"https://ann:{SECRET}@a.example/v1/models/m",
        f"https://ann:a/{SECRET}#b@a.example/v1/models/m",
        f"HTTP://{SECRET}@a.example/v1/models/m?sig={SECRET}",
        f"s3://id:{SECRET}@bucket/a",
        f"ftp://a.example/a?token={SECRET}",
    ],
)
def test_every_setting_either_seals_a_secret_or_refuses_it_without_quoting_it(config, url):
    keys, kept = [key for key in keys_of(Job) if not key.endswith(("languages.source", "languages.target"))], 0
    for key in [*keys, "beam.options.flink_master"]:
        further = ["synthetic.distil.model=x"] * key.startswith("synthetic.distil.")
        try:
            job = load_job(config, [*further, f"{key}={url}"])
        except InputError as error:
            text = str(error)
        else:
            text, kept = f"{job!r} {to_json(job)}", kept + any(isinstance(text, Url) for _, text in texts_in(job))
        assert SECRET not in text, key
    assert (kept > 6) == url.lower().startswith("http")


@pytest.mark.parametrize("name", ["s3_session_token", "s3_access_key_id", "api_key", "azure_connection_string"])
def test_a_credential_among_beams_options_reaches_only_beam(config, name):
    job = load_job(config, [f"beam.options={{{name}: {SECRET}, dataflow_kms_key: rings/ours}}"])

    assert SECRET not in f"{job!r} {to_json(job)}"
    assert f"--{name}={SECRET}" in beam_arguments(job.beam)
    assert job.beam.options["dataflow_kms_key"] == "rings/ours"


def test_a_fault_in_the_yaml_or_in_an_override_does_not_quote_it(config):
    url = f"https://ann:{SECRET}@a.example/{SECRET}?token={SECRET}"
    with pytest.raises(InputError, match="expected KEY=VALUE") as override:
        load_job(config, [f"data.train:{url}"])
    config.write_text(f"notify:\n  webhook: {url}\n  webhook: {url}\n")
    with pytest.raises(InputError, match="duplicate key") as yaml:
        load_job(config)

    assert SECRET not in f"{override.value} {yaml.value}"


def test_a_variable_in_a_url_is_filled_in_only_for_the_request(site, config, monkeypatch, transloom):
    monkeypatch.setenv("TOKEN", SECRET)
    url = site.url("dev.tsv").replace(SECRET, "${TOKEN}")

    assert "I drink tea." in transloom("inspect", url, "--source=zh", "--target=en").stdout
