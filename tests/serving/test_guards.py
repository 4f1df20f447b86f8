"""What keeps the server up and fair: keys, deadlines, slices and polls. The application runs in this process."""

import asyncio
import json
import re
import threading
import time

import pytest
from aiohttp.test_utils import TestClient, TestServer

from model.errors import InputError
from serving.server import slices
from serving.server.admission import MAX_BODY_BYTES
from serving.server.app import Surroundings, make_application
from serving.server.batcher import Batcher
from serving.server.errors import ApiError
from serving.server.keys import ApiKeys
from serving.server.metrics import Metrics
from serving.server.registry import Models
from serving.server.rest_json import PredictRequest
from serving.server.service import Service
from serving.settings import ServerSettings

OPEN = {"/", "/healthz", "/readyz", "/spec", "/frontend/settings"}


def path_of(route):
    return re.sub(r"\{\w+\}", "x", route.resource.canonical.replace("/v1/{rest}", "/v1/models/m:predict"))


def with_client(scenario, models=None, **settings):
    async def run():
        application = make_application(models or Models(), ServerSettings(**settings), Surroundings())
        async with TestClient(TestServer(application)) as client:
            await scenario(client)

    asyncio.run(run())


@pytest.mark.parametrize("opus_cat", [False, True])
def test_every_route_but_the_probes_and_the_page_refuses_a_missing_or_wrong_key(tmp_path, opus_cat):
    (tmp_path / "keys").write_text("right\n")
    wrong = [
        {},
        {"headers": {"Authorization": "Bearer righ"}},
        {"headers": {"Authorization": "DeepL-Auth-Key RIGHT"}},
        {"headers": {"Authorization": "Basic !"}},
        {"params": {"api_key": "", "auth_key": "x", "key": "x", "tokenCode": "0"}},
        {"json": {"api_key": ["right"], "auth_key": True}},
        {"data": b"\xff", "headers": {"Content-Type": "application/json"}},
    ]

    async def walk(client):
        paths = set()
        for route in client.app.router.routes():
            paths.add(route.resource.canonical)
            path = path_of(route)
            for method in ("GET", "POST", "OPTIONS") if route.method == "*" else [route.method]:
                statuses = {(await client.request(method, path, **options)).status for options in wrong}
                let_in = await client.request(method, path, headers={"Authorization": "Bearer right"})
                assert statuses == {let_in.status} if path in OPEN else statuses <= {401, 403}, (method, path)
                assert let_in.status not in (401, 403, 500) or path == "/suggest", (method, path)
        assert paths > {*OPEN, "/translate", "/v2/translate", ServerSettings.metrics_path}
        assert [(await client.get(path)).status for path in ("/healthz", "/readyz")] == [200, 503]

    with_client(walk, api_key_file=tmp_path / "keys", opus_cat=opus_cat)


@pytest.mark.parametrize(
    ("content", "cause"), [(b"# none\n", "no key"), (b"a\nsecret of Ann's", "keys:2: a key"), (b"\xffsecret", "UTF-8")]
)
def test_a_faulty_key_file_is_explained_without_quoting_it(tmp_path, content, cause):
    (tmp_path / "keys").write_bytes(content)

    with pytest.raises(InputError, match=cause) as raised:
        ApiKeys(tmp_path / "keys")
    assert "secret" not in str(raised.value)


def test_stalled_uploads_hold_no_place_and_get_a_408():
    head = f"POST /v1/models/m:predict HTTP/1.1\r\nHost: a\r\nContent-Length: {MAX_BODY_BYTES}\r\n\r\n{{".encode()

    async def stall(client):
        stalled = [await asyncio.open_connection(client.host, client.port) for _ in range(50)]
        for _, writer in stalled:
            writer.write(head)
            await writer.drain()
        assert (await client.post("/v1/models/m:predict", json={"instances": ["a"]})).status == 404
        for reader, writer in stalled:
            assert b" 408 " in await reader.readline()
            writer.close()

    with_client(stall, max_queue=2, timeout_ms=1_000)


def test_a_storage_error_in_a_poll_does_not_stop_the_server(caplog):
    class Failing(Models):
        polls = 0

        def poll(self):
            self.polls += 1
            raise PermissionError("The bucket is gone.")

    async def wait(client):
        while models.polls < 3:
            await asyncio.sleep(0.01)
        assert (await client.get("/healthz")).status == 200

    with_client(wait, models := Failing(), poll_seconds=0.01)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"instances":[' + b"[]," * 4_000_000 + b"[]]}", "too many values"),
        (b'"' + b'\\"' * 4_000_000, "Unterminated string"),
        (json.dumps({"instances": [{"text": "a" * 99_000, "n_best": 32}] * 6}).encode(), "times their n_best"),
    ],
    ids=["empty lists", "open string", "alternatives"],
)
def test_a_request_that_would_cost_far_more_than_its_size_is_refused(body, cause):
    with pytest.raises(ApiError, match=cause):
        PredictRequest(body).inputs({"text": True, "n_best": False})


@pytest.mark.parametrize("signature", ["detailed", "n_best", "attention"])
def test_slices_give_what_the_whole_request_would(loaded, monkeypatch, signature):
    monkeypatch.setattr(slices, "QUICK_WORK", 0)
    monkeypatch.setattr(slices, "SLICE_WORK", 30)
    inputs = {"text": [text.encode() for text in ("我爱你。他喝茶。", "", "%s 我", "你")]}
    inputs |= {"beam_size": [0, 1, 4, 2], "n_best": [1, 1, 3, 2]} if signature == "n_best" else {}

    sliced, whole = asyncio.run(Batcher(64, 0).run(loaded, signature, inputs)), loaded.run(signature, inputs)

    assert len(list(slices.sliced(signature, inputs))) > 1
    for name, array in whole.items():
        assert (
            sliced[name].tolist() == array.tolist()
            if array.dtype == object
            else sliced[name] == pytest.approx(array, abs=1e-3)
        )


def test_a_small_request_overtakes_large_ones_and_abandoned_ones_stop(loaded, monkeypatch):
    sizes, run = [], loaded.run
    monkeypatch.setattr(loaded, "run", lambda *given: sizes.append(len(given[1]["text"])) or run(*given))
    large = {"text": ["我爱你。".encode()] * 10_000}

    async def scenario():
        batcher = Batcher(64, 0)
        others = [asyncio.create_task(batcher.run(loaded, "serving_default", large)) for _ in range(3)]
        await asyncio.sleep(0)
        await batcher.run(loaded, "serving_default", {"text": [b"a"]})
        for task in others:
            task.cancel()
        await asyncio.sleep(0)
        # It queues behind any slice that is left.
        await batcher.run(loaded, "serving_default", {"text": [b"1" * 3_000]})

    asyncio.run(scenario())

    assert sum(sizes) < 10_000


def test_the_time_limit_covers_all_slices_together(loaded, monkeypatch):
    run = loaded.run
    monkeypatch.setattr(loaded, "run", lambda signature, rows, *_: time.sleep(0.03) or run(signature, rows))

    with pytest.raises(ApiError) as raised:
        asyncio.run(Batcher(64, 50).run(loaded, "serving_default", {"text": [b"1" * 8_000] * 5}))
    assert raised.value.status == 504


def test_the_time_limit_covers_all_the_requests_that_a_document_makes():
    service, stopped = Service(Models(), ServerSettings(timeout_ms=50), Metrics()), threading.Event()

    async def quick(*_):
        await asyncio.sleep(0.01)

    def endless(model):
        try:
            while True:
                model.predict("segments", {})
        finally:
            stopped.set()

    async def scenario():
        with pytest.raises(ApiError, match=r"took over 0\.05 s") as raised:
            await service.with_predictor("m", None, 1, endless)
        return raised.value.status, await asyncio.to_thread(stopped.wait, 60)

    service.ask = quick
    assert asyncio.run(scenario()) == (504, True)


def test_with_cors_a_browser_may_ask_without_a_key_whether_it_can_send_one(tmp_path):
    (tmp_path / "keys").write_text("right\n")
    asking = {"Origin": "https://a.example", "Access-Control-Request-Method": "POST"}

    async def ask(client):
        for path in ("/translate", "/v1/models/m:predict", "/v3/glossaries"):
            reply = await client.options(path, headers=asking)
            assert (reply.status, reply.headers["Access-Control-Allow-Headers"]) == (200, "Content-Type, Authorization")
            assert (await client.post(path, headers=asking)).status in (401, 403)
        assert "DELETE" in reply.headers["Access-Control-Allow-Methods"]

    with_client(ask, api_key_file=tmp_path / "keys", cors=True)
