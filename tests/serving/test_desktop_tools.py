"""The routes of OPUS-CAT, Apertium and tmserver, asked as their clients' sources ask."""

import json
import socket
from urllib.parse import quote, urlsplit

import pytest
import requests

from tests.serving.projects import KEY, serving, write_project
from tests.serving.test_guards import with_client

CLOSE, SHUT = "Please close the window now.", "Shut it now, please."


@pytest.fixture(scope="module")
def server(exported_with_fuzzy_memory, tmp_path_factory):
    config = write_project(tmp_path_factory.mktemp("desk"), exported_with_fuzzy_memory, "en", ["de-DE", "pt-BR"])
    (config.parent / "corrections").mkdir()
    config.write_text(config.read_text().replace("train: corpus", "train: corpus, corrections: corrections"))
    stored = json.dumps({"source": "Close a/b 100%?\nNow", "target": "Zu"})
    (config.parent / "corrections/transloom-corrections.en-pt-BR.jsonl").write_text(stored + "\n")
    with serving(config, "--api-key-file=keys.txt", "--access-log", "--opus-cat") as running:
        yield running


@pytest.fixture
def opus_cat(server):
    def ask(action, method="GET", root="MtRestService", body=None, **query):
        query = {"tokenCode": KEY, "srcLangCode": "en", "trgLangCode": "de", **query}
        headers = {"Content-Type": "application/json"}  # Trados sends it without a body too.
        return requests.request(method, f"{server.root}/{root}/{action}", params=query, json=body, headers=headers)

    return ask


@pytest.fixture
def matches(server):
    def ask(text, languages="en/de", **query):
        return requests.get(f"{server.root}/tmserver/{languages}/unit/{quote(text, '')}", query, auth=("any", KEY))

    return ask


def test_opus_cat_translates_for_each_of_its_clients(opus_cat):
    replies = [
        opus_cat("TranslateJson", input="File", modelTag="shop-de-DE"),
        opus_cat("TranslateJson", input="File", srcLangCode="eng", trgLangCode="ger", modelTag='""'),
        opus_cat("TranslateJson", input="File", srcLangCode="eng-US", trgLangCode="por-BR"),
        opus_cat("TranslatePost", "POST", "MTRestService", input="File", modelTag=""),
    ]

    assert [reply.json() for reply in replies] == [{"translation": "Datei"}] * 4
    assert opus_cat("TranslateJson", input="").json() == {"translation": ""}
    assert opus_cat("TranslateJson", input="File\n" * 3_000).json() == {"translation": "Datei\n" * 3_000}
    assert opus_cat("TranslateJson", input="a" * 2**16).status_code == 400


def test_opus_cat_describes_the_models_and_does_not_train(opus_cat):
    assert opus_cat("ListSupportedLanguagePairs").json() == ["en-de", "en-pt"]
    assert opus_cat("GetLanguagePairModelTags").json() == ["shop-de-DE"]
    assert opus_cat("CheckModelStatus").json() == "The model shop-de-DE is ready."
    assert opus_cat("CheckModelStatus", trgLangCode="fi").json().startswith("No model translates 'en' to 'fi'.")
    assert opus_cat("PreOrderBatch", "POST", body=["File"]).status_code == 200
    assert "transloom run" in opus_cat("Customize", "POST", body={}).json()["error"]
    assert "No model is called 'old'" in opus_cat("TranslateJson", input="File", modelTag="old").json()["error"]
    assert opus_cat("TranslateJson", input="File", tokenCode="0").status_code == 401


def test_opus_cat_is_off_unless_it_is_asked_for():
    async def ask(client):
        reply = await client.get("/MtRestService/ListSupportedLanguagePairs?tokenCode=0")
        assert (reply.status, "--opus-cat" in await reply.text()) == (404, True)

    with_client(ask)


def test_apertium_answers_omegats_own_request(server):
    address = urlsplit(server.root)
    with socket.create_connection((address.hostname, address.port)) as connection:  # A library would escape the bar.
        line = f"GET /translate?q=File&markUnknown=no&langpair=en_US|de_DE&key={KEY} HTTP/1.0\r\n\r\n"
        connection.sendall(line.encode())
        body = connection.makefile().read().partition("\n\n")[2]

    expected = {"responseData": {"translatedText": "Datei"}, "responseDetails": None, "responseStatus": 200}
    assert json.loads(body) == expected
    assert requests.get(f"{server.root}/listPairs", {"key": KEY}).json()["responseData"] == [
        {"sourceLanguage": "en", "targetLanguage": target} for target in ("de", "pt_BR")
    ]


@pytest.mark.parametrize(
    ("change", "statuses", "details"),
    [
        ({"langpair": "eng|fin"}, (200, 400), "There is en to de-DE, en to pt-BR."),
        ({"langpair": "en"}, (200, 400), "such as en|de"),
        ({"q": ["a", "b"]}, (200, 400), "must be one text"),
        ({"key": "wrong"}, (401, 401), "The API key is wrong."),
    ],
)
def test_apertium_says_what_is_wrong_where_omegat_shows_it(server, change, statuses, details):
    reply = requests.get(f"{server.root}/translate", {"q": "File", "langpair": "en|de", "key": KEY, **change})

    assert (reply.status_code, reply.json()["responseStatus"]) == statuses
    assert details in reply.json()["responseDetails"]


def test_tmserver_gives_the_memorys_closest_entry_and_never_the_models_text(matches):
    (close,) = matches("Please close the door now.").json()

    assert matches(CLOSE).json() == [{"source": CLOSE, "target": SHUT, "quality": 100, "rank": 100}]
    assert (close["source"], close["target"], close["quality"]) == (CLOSE, SHUT, 80)
    assert matches("Please close the door now.", min_similarity=90).json() == []
    assert matches("Dogs bark.", min_similarity=0).json() == matches(CLOSE, "en/fi").json() == []
    assert matches(CLOSE, max_candidates=0).json() == matches("").json() == []
    assert "whole number" in matches(CLOSE, min_similarity="high").json()["error"]


def test_tmserver_calls_only_the_same_text_a_full_match(matches):
    (found,) = matches("Send 4712 copies to %s today").json()

    assert (found["target"], found["quality"]) == ("%s gets 4711 copies.", 99)


def test_tmserver_has_the_corrections_that_the_version_lacks_and_takes_no_upload(server, matches):
    assert matches("Close a/b 100%?\nNow", "en/pt_br").json()[0]["target"] == "Zu"
    assert requests.put(f"{server.root}/tmserver/en/de/unit/File", json={}, auth=("", KEY)).status_code == 405


def test_the_log_has_neither_the_text_nor_the_key_of_a_url_and_the_metrics_count_it(server, opus_cat, matches):
    def answered():
        lines = requests.get(f"{server.root}/monitoring/prometheus/metrics", auth=("", KEY)).text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(":tensorflow:serving:request_count"))

    before = answered()
    opus_cat("TranslateJson", input="Geheimnis")
    matches("Geheimnis")
    requests.get(f"{server.root}/translate", {"q": "Geheimnis", "langpair": "en|de", "key": KEY})

    assert answered() == before + 3
    log = server.access_log.read_text()
    assert "/tmserver/{source}/{target}/unit/{text}" in log
    assert "Geheimnis" not in log
    assert KEY not in log
