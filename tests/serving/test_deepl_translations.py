"""Text and documents on DeepL's routes, with and without glossaries, on a real server."""

import asyncio
import time

import aiohttp
import pytest
import requests
from aiohttp.test_utils import TestClient, TestServer

from serving import client
from serving.glossary import MAX_SEGMENT_TERMS
from serving.server.app import Surroundings, make_application
from serving.server.deepl import documents
from serving.server.model_source import ModelSource, Policy
from serving.server.registry import Models
from serving.server.request_terms import RequestTerms, SentGlossary
from serving.settings import Languages, ServerSettings
from tests.pipeline.store_workspace import unpack
from tests.serving.projects import KEY, serving, write_project

EN_DE = {"source_lang": "EN", "target_lang": "DE"}
OTHER = "another-key"


@pytest.fixture(scope="module")
def server(exported_with_memory, tmp_path_factory):
    config = write_project(tmp_path_factory.mktemp("deepl"), exported_with_memory, "en", ["de"])
    (config.parent / "keys.txt").write_text(f"{KEY}\n{OTHER}\n")
    with serving(config, "--api-key-file=keys.txt") as running:
        yield running


@pytest.fixture
def post(server):
    def post(path, key=KEY, **options):
        return requests.post(f"{server.root}/v2/{path}", headers={"Authorization": f"DeepL-Auth-Key {key}"}, **options)

    return post


@pytest.fixture
def glossary(post):
    def make(entries, **languages):
        return post("glossaries", json={"name": "g", "entries": entries, **EN_DE, **languages}).json()["glossary_id"]

    return make


@pytest.fixture
def translate(post):
    def translate(text, **options):
        reply = post("translate", json={"text": [text], **EN_DE, **options}).json()
        return reply.get("message") or reply["translations"][0]["text"]

    return translate


@pytest.fixture
def document(post):
    """Returns a document's last status, and the reply to the request for its result."""

    def translate(name, content, **options):
        handle = post("document", data=EN_DE | options, files={"file": (name, content)}).json()
        path, key = f"document/{handle['document_id']}", {"document_key": handle["document_key"]}
        while (status := post(path, json=key).json())["status"] in ("queued", "translating"):
            time.sleep(0.05)
        return status, post(f"{path}/result", json=key)

    return translate


def test_a_glossarys_terms_reach_the_translation_and_outrank_the_memory(translate, glossary, server):
    shop = glossary("file\tAkte\nshopping cart\tEinkaufswagen")

    assert "Einkaufswagen" in translate("The Shopping Cart", glossary_id=shop)
    assert "Akte" in translate("File", glossary_id=shop)
    assert (translate("File"), translate("One.", glossary_id=shop)) == ("Datei", "Eins.")
    assert len(list(server.folder.glob(f"workspace/state/_glossaries/*/{shop}.jsonl"))) == 1


def test_a_change_applies_at_once_and_of_several_glossaries_the_first_counts(translate, glossary, server):
    first, second = glossary("file\tAkte"), glossary("file\tMappe\ndog\tWauwau")
    both = translate("A file, a dog", glossary_ids=[first, second])
    url = f"{server.root}/v3/glossaries/{first}/dictionaries"
    requests.put(url, json={**EN_DE, "entries": "file\tOrdner"}, auth=("", KEY)).raise_for_status()

    assert ["Akte" in both, "Wauwau" in both, "Mappe" in both] == [True, True, False]
    assert "Ordner" in translate("File", glossary_id=first)


def test_in_markup_a_term_stays_text_and_an_ignored_tag_keeps_its_own(translate, glossary):
    options = {"glossary_id": glossary("R&D\tF&E <neu>"), "tag_handling": "xml", "ignore_tags": ["x"]}
    found = translate("<p>R&amp;D</p><x>R&amp;D</x>", **options)

    assert "F&amp;E &lt;neu&gt;" in found
    assert found.endswith("</p><x>R&amp;D</x>")


def test_a_glossary_that_cannot_be_used_is_an_error(translate, glossary, post):
    terms = [f"term{number}x" for number in range(MAX_SEGMENT_TERMS + 1)]
    many, french = glossary("\n".join(f"{term}\tWort" for term in terms)), glossary("a\tb", target_lang="fr")

    assert translate("File", glossary_id="1") == "Glossary not found."
    assert post("translate", OTHER, json={"text": ["File"], **EN_DE, "glossary_id": many}).status_code == 404
    assert "no dictionary for en to de" in translate("File", glossary_id=french)
    assert "requires the 'source_lang'" in translate("File", glossary_id=many, source_lang=None)
    assert "up to 5" in translate("File", glossary_ids=[many] * 6)
    assert f"the limit is {MAX_SEGMENT_TERMS}" in translate(" ".join(terms), glossary_id=many)


@pytest.mark.parametrize("format_version", [3, 4])
def test_a_version_of_an_earlier_release_says_that_it_cannot_follow_a_glossary(tmp_path, format_version):
    languages = {"source_lang": "zh", "target_lang": "en"}
    with serving(unpack(format_version, tmp_path)) as server:
        made = requests.post(
            f"{server.root}/v2/glossaries", {"name": "g", "entries": "数学\tmaths", **languages}
        ).json()
        fields = {"text": "你爱数学吗？", "glossary_id": made["glossary_id"], **languages}
        reply = requests.post(f"{server.root}/v2/translate", fields)

    assert (reply.status_code, "exported by an earlier release" in reply.json()["message"]) == (400, True)


def test_an_alternative_that_lacks_a_term_is_not_offered_to_a_document(server, monkeypatch):
    monkeypatch.setenv(client.KEY_VARIABLE, KEY)
    model = client.RemoteModel(f"{server.root}/v1/models/shop-de")

    def offered(entries):
        terms = RequestTerms((SentGlossary(entries, Languages("en", "de")),))
        return [[one.translation for one in row] for row in client.alternatives(terms.given_to(model), ["File"], 0, 2)]

    assert (offered({"file": "Datei"}), offered({"file": "Akte"})) == ([["Datei"]], [[]])


def test_a_document_is_translated_and_counted_for_its_key_alone(document, post):
    before = [post("usage", key).json()["character_count"] for key in (KEY, OTHER)]
    status, result = document("a.html", "<p>File</p>", source_lang="", output_format="html")

    assert (status["status"], status["billed_characters"], result.text) == ("done", 4, "<p>Datei</p>")
    assert result.headers["Content-Type"] == "application/octet-stream"
    assert [post("usage", key).json()["character_count"] for key in (KEY, OTHER)] == [before[0] + 4, before[1]]


def test_a_document_follows_its_glossaries(document, glossary):
    ids = f"{glossary('file\tAkte')},{glossary('dog\tWauwau')}"
    text = document("a.txt", "File\n\nDog\n\nOne.\n", glossary_ids=ids)[1].text

    assert [word in text for word in ("Akte", "Wauwau", "Eins.", "Datei")] == [True, True, True, False]


def test_a_document_needs_both_of_its_keys(post):
    handle = post("document", data=EN_DE, files={"file": ("a.txt", "File")}).json()
    path, key = f"document/{handle['document_id']}", {"document_key": handle["document_key"]}

    for route in (path, f"{path}/result"):
        assert post(route, OTHER, json=key).status_code == post(route, json={"document_key": "ü"}).status_code == 404
        assert post(route).status_code == 400


def test_a_document_that_cannot_be_translated_says_why(document, post):
    def refusal(name="a.txt", content="File", **options):
        reply = post("document", data=EN_DE | options, files={"file": (name, content)})
        return reply.status_code, reply.json()["message"]

    status, result = document("a.po", 'msgid "a\n')

    assert (status["status"], status["error_message"][:7], result.status_code) == ("error", "a.po:1:", 400)
    assert refusal("a.pdf") == (400, "Invalid request: file format not supported")
    assert refusal(content="a" * 2**20)[0] == 413
    assert refusal(output_format="pdf") == (400, "Value for 'output_format' not supported. This server takes txt.")
    assert refusal(glossary_id="1") == (404, "Glossary not found.")
    assert refusal(target_lang="JA") == (400, "Value for 'target_lang' not supported.")


def test_documents_wait_in_a_bounded_queue_and_expire(exported_with_memory, monkeypatch):
    monkeypatch.setattr(documents, "MAX_UNFINISHED_OF_A_KEY", 2)
    monkeypatch.setattr(documents, "KEPT_SECONDS", 0.5)
    monkeypatch.setattr("serving.server.app.EXPIRY_POLL_SECONDS", 0.05)
    source = ModelSource("m", lambda: {1: exported_with_memory}, Policy())
    application = make_application(Models(source), ServerSettings(), Surroundings())

    async def scenario(client):
        async def upload():
            form = aiohttp.FormData({"source_lang": "zh", "target_lang": "en"})
            form.add_field("file", b"File", filename="a.txt")
            return await client.post("/v2/document", data=form)

        async def ask(handle, rest=""):
            return await client.post(f"/v2/document/{handle['document_id']}{rest}", json=handle)

        with source.loaded[1]._turns.alone():  # The model answers nothing meanwhile.
            first, second = [await (await upload()).json() for _ in range(2)]
            assert [(await (await ask(one)).json())["status"] for one in (first, second)] == ["translating", "queued"]
            assert [(await ask(first, "/result")).status, (await upload()).status] == [503, 429]
        seen = []
        async with asyncio.timeout(60):
            while (reply := await ask(second, "/result")).status != 404:
                seen.append(await reply.text())
                await asyncio.sleep(0.02)
        assert seen[-1] == "Datei"
        assert (await upload()).status == 200

    async def run():
        async with TestClient(TestServer(application)) as client:
            await scenario(client)

    asyncio.run(run())
