"""TF Serving's REST behaviour, for any server of a transloom model.

These run against the embedded server, against `tensorflow_model_server` if that is on the PATH, and against the model
URL in TRANSLOOM_TEST_URL if that is set.
"""

import gzip
import os
import shutil
import subprocess
from contextlib import suppress

import portpicker
import pytest
import requests

from tests.serving.conftest import wait_for

SERVERS = ["embedded", *["real"] * bool(shutil.which("tensorflow_model_server"))]
SERVERS += ["given"] * ("TRANSLOOM_TEST_URL" in os.environ)


def answers(url):
    with suppress(requests.ConnectionError):
        return requests.get(f"{url}/metadata").ok


@pytest.fixture(scope="module", params=SERVERS)
def url(request):
    if request.param != "real":
        yield os.environ["TRANSLOOM_TEST_URL"] if request.param == "given" else request.getfixturevalue("embedded")
        return
    base, rest, grpc = request.getfixturevalue("base"), portpicker.pick_unused_port(), portpicker.pick_unused_port()
    flags = [f"--port={grpc}", f"--rest_api_port={rest}", "--model_name=m", f"--model_base_path={base}"]
    with subprocess.Popen(["tensorflow_model_server", *flags]) as server:
        try:
            wait_for(lambda: answers(f"http://127.0.0.1:{rest}/v1/models/m"))
            yield f"http://127.0.0.1:{rest}/v1/models/m"
        finally:
            server.terminate()


def predict(url, **body):
    reply = requests.post(f"{url}:predict", json=body)
    assert reply.status_code == 200, reply.text
    return reply.json()


def test_every_form_of_request_gives_the_same_answer(url):
    (answer,) = predict(url, instances=["a"])["predictions"]

    assert answer
    for instance in ({"text": "a"}, {"b64": "YQ=="}):
        assert predict(url, instances=[instance]) == {"predictions": [answer]}
    for inputs in (["a"], {"text": ["a"], "unknown": 1}):
        assert predict(url, inputs=inputs) == {"outputs": [answer]}


def test_several_outputs_keep_their_names(url):
    (row,) = predict(url, signature_name="n_best", instances=[{"text": "a", "beam_size": 3, "n_best": 2}])[
        "predictions"
    ]
    columns = predict(url, signature_name="n_best", inputs={"text": ["a"], "beam_size": [3], "n_best": [2]})["outputs"]

    assert len(row["translations"]) == len(row["scores"]) == 2
    assert columns == {name: [value] for name, value in row.items()}


def test_metadata_describes_the_signatures(url):
    metadata = requests.get(f"{url}/metadata").json()

    text = metadata["metadata"]["signature_def"]["signature_def"]["serving_default"]["inputs"]["text"]
    assert metadata["model_spec"]["name"] == url.rpartition("/")[2]
    assert (text["dtype"], text["tensor_shape"]["dim"]) == ("DT_STRING", [{"size": "-1", "name": ""}])


def test_a_gzipped_body_is_read_and_a_broken_one_is_empty(url):
    good, bad = (
        requests.post(f"{url}:predict", data=body, headers={"Content-Encoding": "gzip"})
        for body in (gzip.compress(b'{"instances": ["a"]} trailing'), b"not gzip")
    )

    assert good.json() == predict(url, instances=["a"])
    assert (bad.status_code, bad.json()) == (400, {"error": "JSON Parse error: The document is empty"})


@pytest.mark.parametrize(
    ("method", "path", "status", "message"),
    [
        ("GET", "/models/no", 404, "Could not find any versions of model no"),
        ("GET", "/models/{m}/versions/999", 404, "Could not find version 999 of model {m}"),
        ("POST", "/models/no:predict", 404, "Servable not found for request: Latest(no)"),
        ("GET", "/models/no/metadata", 404, "Servable not found for request: Latest(no)"),
        ("POST", "/models/{m}/versions/999:predict", 404, "Servable not found for request: Specific({m}, 999)"),
        ("GET", "/models/{m}/versions/999/metadata", 404, "Servable not found for request: Specific({m}, 999)"),
        ("POST", "/models/{m}/labels/x:predict", 400, "Unrecognized servable version label: x"),
        ("GET", "/models/{m}/labels/x/metadata", 400, "Unrecognized servable version label: x"),
        ("GET", "/models", 400, "Missing model name in request."),
        ("GET", "/models/{m}:predict", 400, "Malformed request: GET /v1/models/{m}:predict"),
        ("POST", "/models/{m}", 400, "Malformed request: POST /v1/models/{m}"),
        ("POST", "/models/{m}:predict?x=1", 400, "Malformed request"),
        ("PUT", "/models/{m}", 400, "Malformed request"),
        ("DELETE", "/models/{m}", 400, "Malformed request"),
        ("GET", "/x", 400, "Malformed request"),
        ("GET", "/models/{m}/versions/abc", 400, "Malformed request"),
    ],
)
def test_a_wrong_url(url, method, path, status, message):
    root, name = url.split("/models/")

    reply = requests.request(method, root + path.format(m=name), json={"instances": ["a"]})

    assert reply.status_code == status
    assert message.format(m=name) in reply.json()["error"]


@pytest.mark.parametrize("path", ["/", "/health"])
def test_there_is_nothing_outside_v1(url, path):
    reply = requests.get(url.split("/v1/")[0] + path)

    assert reply.status_code == 404
    assert "json" not in reply.headers["Content-Type"]


@pytest.mark.parametrize(("headers", "status"), [({"Origin": "https://a.example"}, 200), ({}, 400)])
def test_options_needs_an_origin(url, headers, status):
    reply = requests.options(url, headers=headers)

    assert (reply.status_code, reply.text) == (status, "")


def test_syntax_is_checked_before_the_model(url):
    reply = requests.post(f"{url}-no:predict", data='{"instances":[')

    assert reply.status_code == 400
    assert reply.json()["error"].startswith("JSON Parse error: ")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("", "The document is empty"),
        ('{"instances":[', "at offset: 14"),
        ('["a"]', "Is not object"),
        ("{}", "Missing 'inputs' or 'instances' key"),
        ('{"instances":["a"],"inputs":["a"]}', "expecting only one of 'inputs' or 'instances'"),
        ('{"instances":[]}', "No values in 'instances' array"),
        ('{"instances":"a"}', "Expecting 'instances' to be an list/array"),
        ('{"instances":[5]}', "Type: Number is not of expected type: string"),
        ('{"instances":[{"x":"a"}]}', "does not have named input: x"),
        ('{"instances":["a",{"text":"b"}]}', "Expecting value/list but got object at item 1"),
        ('{"instances":[{"b64":"!"}]}', "Unable to base64 decode"),
        ('{"signature_name":"x","instances":["a"]}', '"x" not found in signature def'),
        ('{"signature_name":5,"instances":["a"]}', "must be a string value"),
        ('{"signature_name":"n_best","instances":["a"]}', "instances is a plain list"),
        ('{"signature_name":"n_best","instances":[{"text":"a"}]}', "keys must be equal to: beam_size,n_best,text"),
        ('{"signature_name":"n_best","inputs":{"text":["a"]}}', "Missing named input: beam_size"),
        ('{"signature_name":"n_best","instances":[{"text":"a","beam_size":4.0,"n_best":1}]}', "type: int32"),
    ],
)
def test_a_wrong_body_gets_a_400(url, body, message):
    reply = requests.post(f"{url}:predict", data=body)

    assert reply.status_code == 400
    assert message in reply.json()["error"]
