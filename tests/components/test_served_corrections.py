"""A server, a real project and its corrections."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import requests
from aiohttp.test_utils import TestClient, TestServer

from components.release.amending import amend
from components.workspace.correction_files import HELD, CorrectionFiles
from pipeline.correcting import StoredCorrections
from serving.corrections import Correction
from serving.engines.session import LoadedModel
from serving.server import corrections
from serving.server.app import Surroundings, make_application
from serving.server.model_source import ModelSource, Policy
from serving.server.registry import Models
from serving.settings import ServerSettings
from serving.version import VersionFolder, versions_in
from tests.components.conftest import SMALL
from tests.forking import running_server
from tests.serving.conftest import wait_for


@pytest.fixture
def team(project):
    (project.folder / "corrections").mkdir()
    project.overrides = [*SMALL, "memory.exact=true", "data.corrections=corrections", "publish.to=models"]
    project.run()
    return project


@pytest.fixture
def source_of(team, monkeypatch):
    monkeypatch.setattr(LoadedModel, "_warm_up", lambda *_: None)  # Preparing every signature takes seconds.

    def source_of(**options):
        project = StoredCorrections(CorrectionFiles.required(team.workspace), team.folder / "job.yaml")
        return ModelSource("m", partial(versions_in, team.workspace.serving), project=project, **options)

    return source_of


def answer(model, text):
    outputs = model.run("with_origin", {"text": [text.encode()]})
    return outputs["translation"][0].decode() if outputs["origin"][0] == b"memory" else None


def test_a_posted_correction_is_the_next_answer_and_the_one_that_its_version_gives(team, source_of, monkeypatch):
    monkeypatch.setattr(corrections, "LOOK_SECONDS", 3_600)
    source, texts = source_of(), [" 打开\n", "打开", "打开", "12"]
    senses = {"context": ["", "verb", "", ""], "plural_form": ["", "", "few", ""], "terms": [""] * 4}
    asked = {"serving_default": {}, "segments": senses, "n_best": {"beam_size": [2] * 4, "n_best": [2] * 4}}

    async def answers(client):
        replies = {}
        for signature, inputs in asked.items():
            body = {"signature_name": signature, "inputs": {"text": texts, **inputs}}
            replies[signature] = (await (await client.post("/v1/models/m:predict", json=body)).json())["outputs"]
        reply = await client.post("/translate", json={"q": "打开", "source": "zh", "target": "en"})
        return replies | await reply.json()

    async def scenario():
        application = make_application(Models(source), ServerSettings(corrections=True, poll_seconds=0), Surroundings())
        async with TestClient(TestServer(application)) as client:

            async def post(status=200, **options):
                reply = await client.post("/corrections", **options)
                assert reply.status == status
                return await reply.json()

            for fields in ({"target": "Opened"}, {"target": "Open"}, {"target": "Open it", "context": "verb"}):
                assert (await post(json={"source": "打开", **fields}))["status"] == "served"
            await post(json={"source": "打开", "target": "Opens", "plural_form": "few", "model": "m"})
            held = await post(json={"source": "打开", "target": "Open %s"})
            assert held == {"model": "m", "status": "held", "reason": HELD}
            good = {"source": "打开", "target": "Wrong"}
            await post(415, data=good)
            await post(403, json=good, headers={"Origin": "https://example.org"})
            await post(404, json=good | {"model": "other"})
            for bad in ({"target": ["x"]}, {"source": None}, {"contxt": "verb"}, {"model": 1}, {"plural_form": "x"}):
                await post(400, json=good | bad)

            laid_over = await answers(client)
            metrics = await (await client.get(ServerSettings.metrics_path)).text()
            amend(team.workspace)
            source.poll()
            return laid_over, await answers(client), metrics

    laid_over, published, metrics = asyncio.run(scenario())

    assert laid_over["segments"]["translation"] == [" Open\n", "Open it", "Opens", "12"]
    assert (laid_over["translatedText"], list(source.loaded), source.lacks_corrections()) == ("Open", [2], False)
    assert 'transloom_memory_hits_total{model_name="m"} 7.0' in metrics
    assert laid_over == published


def test_a_new_memory_is_taken_beside_requests_and_without_a_load(team, source_of, generated):
    source, done = source_of(), threading.Event()
    (model,), (kept, removed) = source.loaded.values(), generated[:2]

    def ask(in_background):
        while not done.is_set():
            outputs = model.run("with_origin", {"text": [kept[0].encode()]}, in_background=in_background)
            assert outputs["translation"][0].decode() == kept[1]

    with ThreadPoolExecutor(2) as threads:
        asking = threads.map(ask, (False, True))
        try:
            source.project.store([Correction("你好", "Hi")], [removed])
            source.follow_project()
            assert (answer(model, "你好"), answer(model, removed[0])) == ("Hi", None)
            amend(team.workspace)
            source.project.store([Correction("你好", "Hello")], [generated[2]])
            source.poll()
        finally:
            done.set()
        list(asking)

    assert (source.loaded, source.ended) == ({2: model}, {1: ""})
    assert [answer(model, text) for text in ("你好", removed[0], generated[2][0])] == ["Hello", None, None]
    source.project.store([Correction(*generated[2])])
    amend(team.workspace)
    team.workspace.version(3).memory_shard.write_bytes(b"damaged")
    source.poll()
    assert (list(source.loaded), "damaged" in source.ended[3]) == ([2], True)
    assert answer(model, generated[2][0]) == generated[2][1]


@pytest.mark.slow
def test_only_the_newest_of_several_versions_is_corrected_and_other_weights_are_loaded(team, source_of, generated):
    source = source_of(policy=Policy(2))
    source.project.store([Correction("你好", "Hi")])
    amend(team.workspace)
    source.project.store([Correction("你好", "Hello")])
    source.poll()
    assert [answer(source.loaded[version], "你好") for version in (1, 2)] == [None, "Hello"]

    before = list(source.loaded.values())
    team.write("corpus/b.tsv", generated[400:420])
    team.run_whole()
    source.poll()

    assert [source.loaded[version] in before for version in (3, 4)] == [True, False]


@pytest.mark.slow
def test_the_command_and_the_servers_worker_each_publish_and_deliver(team, transloom):
    config, flags = team.folder / "job.yaml", [f"--set={override}" for override in team.overrides]
    CorrectionFiles.required(team.workspace).store([Correction("早", "Morning")])  # And that server was killed.

    def delivered():
        return max(versions_in(team.folder / "models"), default=0)

    with running_server(config, "--corrections", *flags) as url:

        def translated(text):
            return requests.post(f"{url}:predict", json={"instances": [text]}).json()["predictions"][0]

        assert translated("早") == "Morning"
        wait_for(lambda: delivered() == 2)
        assert "Version 3 is served." in transloom("correct", config, "你好", "Hello", *flags).stdout
        assert delivered() == 3
        wait_for(lambda: requests.get(f"{url}/versions/3/metadata").ok)
        assert translated("你好") == "Hello"

    assert "It is held" in transloom("correct", config, "打开 %s", "Open", *flags, code=2).stderr
    assert "need a folder" in transloom("correct", config, "你好", "Hello", code=2).stderr
    assert "need a folder" in transloom("serve", config, "--corrections", code=2).stderr
    assert "With CORS" in transloom("serve", config, "--corrections", "--rest_api_enable_cors_support", code=2).stderr
    assert "as its configuration" in transloom("serve", team.workspace.serving, "--corrections", code=2).stderr
    assert VersionFolder(team.folder / "models/3").manifest().memory_entries == 402
