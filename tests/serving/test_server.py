import shutil
import time

import pytest
import requests

from pipeline.cli.demo import running_server
from serving.rest_json import MAX_ROWS, MAX_TEXT_BYTES
from serving.server import MAX_BODY_BYTES


@pytest.fixture(scope="module")
def base(exported, tmp_path_factory):
    folder = tmp_path_factory.mktemp("versions")
    shutil.copytree(exported, folder / "1")
    return folder


@pytest.fixture(scope="module")
def url(base):
    with running_server(base) as url:
        yield url


def predict(url, **body):
    reply = requests.post(f"{url}:predict", json=body)
    assert reply.status_code == 200, reply.text
    return reply.json()


def statuses(url):
    return {int(each["version"]): each for each in requests.get(url).json()["model_version_status"]}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_it_binds_loopback(url):
    assert url.startswith("http://127.0.0.1:")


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
    assert metadata["model_spec"]["name"] == "m"
    assert (text["dtype"], text["tensor_shape"]["dim"]) == ("DT_STRING", [{"size": "-1", "name": ""}])


@pytest.mark.parametrize(
    ("method", "path", "status", "message"),
    [
        ("GET", "/no", 404, "Could not find any versions of model no"),
        ("GET", "/m/versions/9", 404, "Could not find version 9 of model m"),
        ("POST", "/no:predict", 404, "Servable not found for request: Latest(no)"),
        ("GET", "/m/versions/9/metadata", 404, "Servable not found for request: Specific(m, 9)"),
        ("POST", "/m/labels/x:predict", 400, "Unrecognized servable version label: x"),
        ("GET", "", 400, "Missing model name in request."),
        ("GET", "/m:predict", 400, "Malformed request: GET /v1/models/m:predict"),
        ("POST", "/m:predict?x=1", 400, "Malformed request"),
        ("DELETE", "/m", 400, "Malformed request"),
    ],
)
def test_a_wrong_url_gets_tf_servings_error(url, method, path, status, message):
    reply = requests.request(method, url.removesuffix("/m") + path, json={"instances": ["a"]})

    assert reply.status_code == status
    assert message in reply.json()["error"]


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
        ('{"instances":[["a"]]}', "Type: Array is not of expected type: string"),
        ('{"instances":[{"x":"a"}]}', "does not have named input: x"),
        ('{"instances":["a",{"text":"b"}]}', "Expecting value/list but got object at item 1"),
        ('{"instances":[{"b64":"!"}]}', "Unable to base64 decode"),
        ('{"signature_name":"x","instances":["a"]}', '"x" not found in signature def'),
        ('{"signature_name":5,"instances":["a"]}', "must be a string value"),
        ('{"signature_name":"n_best","instances":["a"]}', "instances is a plain list"),
        ('{"signature_name":"n_best","instances":[{"text":"a"}]}', "keys must be equal to: beam_size,n_best,text"),
        ('{"signature_name":"n_best","inputs":{"text":["a"]}}', "Missing named input: beam_size"),
        ('{"signature_name":"n_best","instances":[{"text":"a","beam_size":4.0,"n_best":1}]}', "type: int32"),
        pytest.param('{"instances":' + "[" * 200_000, "nested too deeply", id="nesting"),
        pytest.param('{"instances":[' + '"a",' * MAX_ROWS + '"a"]}', "the limit is", id="rows"),
        pytest.param('{"instances":["' + "a" * (MAX_TEXT_BYTES + 1) + '"]}', "the limit is", id="length"),
    ],
)
def test_a_wrong_body_gets_a_400(url, body, message):
    reply = requests.post(f"{url}:predict", data=body)

    assert reply.status_code == 400
    assert message in reply.json()["error"]


def test_a_huge_body_gets_a_413(url):
    assert requests.post(f"{url}:predict", data=b" " * (MAX_BODY_BYTES + 1)).status_code == 413


def test_a_new_version_takes_over_and_a_broken_one_does_not(url, base, exported):
    assert statuses(url) == {
        1: {"version": "1", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    }

    shutil.copytree(exported, base / "staged").rename(base / "2")
    wait_for(lambda: 2 in statuses(url))
    (base / "3").mkdir()
    (base / "3/saved_model.pb").write_bytes(b"broken")
    wait_for(lambda: 3 in statuses(url))

    assert {version: each["state"] for version, each in statuses(url).items()} == {1: "END", 2: "AVAILABLE", 3: "END"}
    assert predict(f"{url}/versions/2", instances=["a"]) == predict(url, instances=["a"])
