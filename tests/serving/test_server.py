"""What the embedded server does beyond answering: limits, versions, batching, metrics and draining."""

import asyncio
import gzip
import http.server
import shutil
import subprocess
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import requests
import tensorflow as tf
from ruamel.yaml import YAML

from model.errors import InputError
from serving.client import RemoteModel, translate
from serving.server.batcher import Batcher
from serving.server.bodies import MAX_NESTING
from serving.server.registry import Models
from serving.server.rest_api import MAX_BODY_BYTES
from serving.server.rest_json import MAX_ROWS, MAX_TEXT_BYTES
from serving.version import VersionFolder
from tests.forking import TRANSLOOM, transloom_command
from tests.loopback import listening
from tests.serving.conftest import wait_for
from tests.serving.projects import copy_without_warm_up


def states(url):
    return {int(status["version"]): status["state"] for status in requests.get(url).json()["model_version_status"]}


def ask(url, text="a"):
    return requests.post(f"{url}:predict", json={"instances": [text]})


def test_it_binds_loopback(embedded):
    assert embedded.startswith("http://127.0.0.1:")


@pytest.mark.parametrize(
    "body",
    [
        pytest.param('{"instances":' + "[" * 200_000, id="endless nesting"),
        pytest.param('{"instances":["a"],"x":' + "[" * MAX_NESTING + "]" * MAX_NESTING + "}", id="nesting"),
        pytest.param('{"instances":[' + '"a",' * MAX_ROWS + '"a"]}', id="rows"),
        pytest.param('{"signature_name":"attention","instances":["a","a","a","a","a"]}', id="attention rows"),
        pytest.param('{"instances":["' + "a" * (MAX_TEXT_BYTES + 1) + '"]}', id="length"),
        pytest.param('{"signature_name":"n_best","instances":[{"text":"a","beam_size":33,"n_best":1}]}', id="beam"),
    ],
)
def test_a_request_past_a_limit_gets_a_400(embedded, body):
    reply = requests.post(f"{embedded}:predict", data=body)

    assert reply.status_code == 400
    assert "the limit is" in reply.json()["error"]


def test_a_huge_body_gets_a_413_however_it_is_sent(embedded):
    body, url = b" " * (MAX_BODY_BYTES + 1), f"{embedded}:predict"

    assert requests.post(url, data=body).status_code == 413
    assert requests.post(url, data=iter([body])).status_code == 413
    assert requests.post(url, data=gzip.compress(body), headers={"Content-Encoding": "gzip"}).status_code == 413


def test_waiting_requests_run_together_and_get_what_they_would_alone(loaded, monkeypatch):
    requests = [
        {"text": [f"我{'爱' * n}".encode()], "beam_size": [1 + n % 3], "n_best": [1 + n % 2]} for n in range(12)
    ]
    alone = [loaded.run("n_best", inputs)["translations"].tolist() for inputs in requests]
    runs, run = [], loaded.run
    monkeypatch.setattr(loaded, "run", lambda *arguments: runs.append(arguments) or run(*arguments))

    async def all_at_once():
        batcher = Batcher(64, 0)
        return await asyncio.gather(*(batcher.run(loaded, "n_best", inputs) for inputs in requests))

    assert [outputs["translations"].tolist() for outputs in asyncio.run(all_at_once())] == alone
    assert len(runs) == 4


def test_faulty_terms_fail_no_request_that_shares_their_batch(loaded):
    async def all_at_once():
        batcher, segment = Batcher(64, 0), {"text": [b"tea"], "context": [b""], "plural_form": [b""]}
        asked = (
            batcher.run(loaded, "segments", segment | {"terms": [terms]}) for terms in (*[b'{"tea": "Tee"}'] * 3, b"[")
        )
        return await asyncio.gather(*asked, return_exceptions=True)

    *sound, faulty = asyncio.run(all_at_once())

    assert [outputs["translation"].tolist() for outputs in sound] == [[b"Tee"]] * 3
    assert "JSON object" in faulty.message


def test_versions_come_and_go_and_no_request_fails(embedded, base, exported):
    done, answers = threading.Event(), set()

    def keep_asking():
        while not done.wait(0.1):
            answers.add(ask(embedded).text)

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(keep_asking)
        try:
            copy_without_warm_up(exported, base / "staged").path.rename(base / "2")
            wait_for(lambda: states(embedded) == {1: "END", 2: "AVAILABLE"})
            (base / "3").mkdir()
            (base / "3/saved_model.pb").write_bytes(b"broken")
            wait_for(lambda: states(embedded) == {1: "END", 2: "AVAILABLE", 3: "END"})
            for version in ("2", "3"):
                (base / version).rename(base / f"removed-{version}")
            wait_for(lambda: states(embedded) == {1: "AVAILABLE", 2: "END", 3: "END"})
        finally:
            done.set()

    asking.result()
    assert answers == {ask(f"{embedded}/versions/1").text}


def test_an_exported_deployment_is_served_with_its_own_flags_until_it_is_drained(base, transloom, tmp_path):
    version = VersionFolder(shutil.copytree(base / "1", tmp_path / "1"))
    version.write_manifest(replace(version.manifest(), files=version.digests()))
    transloom("export", version.path, "--format=tf-serving", f"--out={tmp_path}")
    arguments = YAML().load(tmp_path / "compose.yaml")["services"]["translation"]["command"]
    deployment, _ = YAML().load_all(tmp_path / "kubernetes.yaml")
    assert deployment["spec"]["template"]["spec"]["containers"][0]["args"] == arguments
    config = tmp_path / "config/models.config"
    labelled = f'version_labels {{ key: "stable" value: 1 }} base_path: "{tmp_path}'
    config.write_text(config.read_text().replace('base_path: "', labelled))
    flags = [argument.replace("=/", f"={tmp_path}/") for argument in arguments]
    command = transloom_command("serve", *flags, "--rest_api_port=0", "--max_queue=1", "--rest_api_enable_cors_support")

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor() as pool:
        try:
            url = server.stderr.readline().split()[-1]
            metrics = url.split("/v1/")[0] + "/monitoring/prometheus/metrics"
            reply = ask(f"{url}/labels/stable")
            assert (reply.status_code, reply.headers["Access-Control-Allow-Origin"]) == (200, "*")
            assert ':tensorflow:serving:request_count{model_name="m",status="OK"} 1.0' in requests.get(metrics).text

            long = pool.submit(ask, url, "我爱数学。" * 2_000)
            wait_for(lambda: "transloom_queued_requests 1.0" in requests.get(metrics).text)
            assert ask(url).status_code == 503
        finally:
            server.terminate()
        assert long.result().status_code == 200
    assert server.returncode == 0


def test_a_changed_model_config_file_takes_over_and_a_faulty_one_changes_nothing(tmp_path):
    signature = tf.function(lambda text: {"translation": text}, [tf.TensorSpec([None], tf.string, "text")])
    tf.saved_model.save(tf.Module(), tmp_path / "echo/1", signature)  # Far quicker to load than a translator.
    shutil.copytree(tmp_path / "echo/1", tmp_path / "echo/2")
    file = tmp_path / "models.config"

    def write(**models):
        configs = "".join(f'config {{ name: "{name}" base_path: "echo" {rest} }}' for name, rest in models.items())
        file.write_text(f"model_config_list {{ {configs} }}")

    def served():
        return {name: (set(source.loaded), source.policy.labels) for name, source in models.sources.items()}

    label = 'version_labels { key: "stable" value: 1 }'
    write(a="", b="")
    models = Models(config_file=file)
    replaced = weakref.ref(models.sources["a"].loaded[2])
    assert served() == {"a": ({2}, {}), "b": ({2}, {})}

    write(a=f"model_version_policy {{ specific {{ versions: 1 }} }} {label}", c="model_version_policy { all {} }")
    models.read_config()
    assert served() == (changed := {"a": ({1}, {"stable": 1}), "c": ({1, 2}, {})})
    assert replaced() is None

    write(a=label)
    with pytest.raises(InputError, match="version 1"):
        models.read_config()
    assert served() == changed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model_config_list {\n config { nam: 1 } }", "models.config:2:"),
        ("", "list each model once"),
        ('model_config_list { config { name: "m" base_path: "none" } }', "holds none"),
        ('model_config_list { config { name: "m" base_path: "x" version_labels { key: "a" value: 7 } } }', "version 7"),
    ],
)
def test_a_faulty_model_config_file_is_explained(tmp_path, text, message):
    (tmp_path / "models.config").write_text(text)

    with pytest.raises(InputError, match=message):
        Models(config_file=tmp_path / "models.config")


def test_the_client_retries_a_full_queue_and_not_a_bad_request():
    replies = [(503, b"{}"), (200, b'{"outputs": ["x"]}'), (400, b'{"error": "no"}'), (200, b"unasked")]

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            status, body = replies.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with listening(Handler) as server:
        model = RemoteModel(f"http://127.0.0.1:{server.server_port}/v1/models/m")
        assert list(translate(model, ["a"])) == ["x"]
        with pytest.raises(InputError, match="400: no"):
            list(translate(model, ["a"]))


def test_translate_answers_each_line_before_the_next_is_written(embedded):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([TRANSLOOM, "translate", embedded], bufsize=0, **pipes) as process:
        for line in (b"12345\n", b"\xff 67890\n"):
            process.stdin.write(line)
            assert line[-6:-1] in process.stdout.readline()
        assert b"standard input:2: bytes that are not UTF-8" in process.communicate()[1]
    assert process.returncode == 0
