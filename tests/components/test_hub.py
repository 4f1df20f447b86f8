"""What `auto` does when the Hub fails, against a server on loopback and Hugging Face's own client."""

import hashlib
import http.server
import json
import re
from types import SimpleNamespace

import huggingface_hub.constants
import pytest

from components.steps.plan import fetching
from model.errors import InputError
from tests.loopback import listening

OPUS_MT, T5 = "Helsinki-NLP/opus-mt-en-de", "google-t5/t5-small"
AUTO = ["model.pretrained=auto", "model.prefix=x", "languages={source: en, target: de}"]
AUTO.append("data.train={path: corpus, columns: [1, 2]}")


@pytest.fixture
def hub(tmp_path, monkeypatch, marian_folder, t5_folder):
    """It has two models. `faults` has the statuses that it answers with first, by a part of the path."""
    hub, commit = SimpleNamespace(faults={}, models={OPUS_MT: marian_folder, T5: t5_folder}), "a" * 40

    def answer(path):
        if faults := next((statuses for part, statuses in hub.faults.items() if part in path and statuses), None):
            return faults.pop(0), b""
        name, rest = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/?]+)(.*)", path).groups()
        if not (folder := hub.models.get(name)):
            return 401, b""
        if rest.startswith("/resolve/"):
            return 200, (folder / rest.rpartition("/")[2]).read_bytes()
        files = [
            {"type": "file", "path": file.name, "size": file.stat().st_size, "oid": digest(file.read_bytes())}
            for file in folder.iterdir()
        ]
        return 200, json.dumps(files if rest.startswith("/tree/") else {"id": name, "sha": commit}).encode()

    def digest(content):
        return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = answer(self.path)
            self.send_response(status)
            headers = {"Content-Length": len(body), "ETag": digest(body), "X-Repo-Commit": commit}
            for name, value in (headers | {"X-Error-Code": "RepoNotFound"} if status == 401 else headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

    with listening(Handler) as server:
        root = f"http://127.0.0.1:{server.server_port}"
        template = root + "/{repo_id}/resolve/{revision}/{filename}"
        settings = {"ENDPOINT": root, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_OFFLINE": False}
        for name, value in (
            settings | {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_DISABLE_TELEMETRY": True}
        ).items():
            monkeypatch.setattr(huggingface_hub.constants, name, value)
        monkeypatch.setattr(fetching, "RETRY_SECONDS", (0, 0, 0))
        yield hub


def test_a_passing_fault_is_tried_again(project, hub):
    hub.faults = {OPUS_MT: [503, 429, 500]}

    assert project.plan(*AUTO).pretrained.name == OPUS_MT


@pytest.mark.parametrize(
    "faults", [{OPUS_MT: [503] * 4}, {OPUS_MT: [429] * 4}, {"/api/": [403] * 3}, {"safetensors": [403] * 2}], ids=str
)
def test_a_lasting_fault_stops_the_run_and_the_next_gets_the_best_model(project, hub, faults):
    hub.faults = faults
    with pytest.raises(InputError, match=rf"{OPUS_MT} cannot be downloaded .*The next run tries again"):
        project.plan(*AUTO)

    hub.faults = {}
    assert project.plan(*AUTO).pretrained.name == OPUS_MT


def test_a_mirror_that_refuses_a_name_leads_to_the_next(project, hub):
    hub.faults = {"opus-mt": [403] * 2}

    assert project.plan(*AUTO).pretrained.name == T5


def test_only_models_that_do_not_exist_lead_to_new_weights(project, hub):
    hub.models = {}

    plan = project.plan(*AUTO)

    assert plan.pretrained is None
    assert f"training starts from new weights: {OPUS_MT} cannot be downloaded" in plan.inputs.warnings[0]
    with pytest.raises(InputError, match=r"data\.train is empty.*new weights"):
        project.plan(*AUTO, "data.train=[]")
