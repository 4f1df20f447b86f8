"""LibreTranslate's and DeepL's routes, keys, suggestions and logs, on one real server of several targets."""

import json

import pytest
import requests
from playwright.sync_api import expect

from components.corpus.locate import locate
from components.workspace.folders import Workspace
from components.workspace.unused import UnusedFile, note_unused_files
from pipeline.config import load_job
from serving.client import KEY_VARIABLE
from serving.settings import MAX_TEXT_BYTES
from tests.documents.test_bilingual_formats import run, word_file
from tests.serving.conftest import wait_for
from tests.serving.projects import KEY, serving, write_project

GERMAN = "Die Kinder spielen im Garten hinter dem alten Haus, weil heute die Sonne scheint."
FRENCH = "Les enfants jouent dans le jardin derrière la vieille maison, parce que le soleil brille aujourd'hui."
EN_DE = {"source": "en", "target": "de"}


@pytest.fixture(scope="module")
def server(exported_with_memory, tmp_path_factory):
    config = write_project(tmp_path_factory.mktemp("shop"), exported_with_memory, "en", ["de-DE", "zh-TW"], ["ja"])
    with serving(config, "--api-key-file=keys.txt", "--suggestions", "--access-log") as running:
        yield running


@pytest.fixture
def ask(server):
    def ask(path, method="POST", **options):
        return requests.request(method, server.root + path, headers={"Authorization": f"Bearer {KEY}"}, **options)

    return ask


def test_the_languages_have_the_codes_that_each_protocols_clients_look_for(ask):
    assert ask("/languages", "GET").json() == [
        {"code": "en", "name": "English", "targets": ["de", "zh-Hant"]},
        {"code": "de", "name": "German", "targets": []},
        {"code": "zh-Hant", "name": "Chinese (Traditional)", "targets": []},
    ]
    assert ask("/v2/languages", "GET").json() == [{"language": "EN", "name": "English"}]
    assert [row["language"] for row in ask("/v2/languages?type=target", "GET").json()] == ["DE", "ZH-HANT"]

    def of(resource):
        rows = ask(f"/v3/languages?resource={resource}", "GET").json()
        return [[row["lang"] for row in rows if row[f"usable_as_{side}"]] for side in ("source", "target")]

    assert of("translate_text") == [["en"], ["de", "zh-Hant"]]
    assert (of("glossary"), of("write")) == ([["en"], ["de", "zh"]], [[], []])
    assert ask("/v3/languages", "GET").status_code == 400
    assert ask("/v2/glossary-language-pairs", "GET").json() == {
        "supported_languages": [{"source_lang": "en", "target_lang": target} for target in ("de", "zh")]
    }


def test_a_client_without_a_key_learns_what_the_server_can_do_and_nothing_of_its_models(server):
    spec, settings = (requests.get(server.root + path).json() for path in ("/spec", "/frontend/settings"))

    assert spec["info"]["title"] == "LibreTranslate"
    for path, methods in spec["paths"].items():
        assert [requests.request(method, server.root + path).status_code for method in methods] == [403]
    assert [settings[name] for name in ("keyRequired", "suggestions", "charLimit")] == [True, True, MAX_TEXT_BYTES]
    assert ".docx" in settings["supportedFilesFormat"]
    assert settings["language"]["target"]["code"] == "en"


def test_every_form_of_request_gives_what_tf_servings_route_does(ask, server):
    (expected,) = ask("/v1/models/shop-de-DE:predict", json={"instances": ["A dog."]}).json()["predictions"]
    fields = {"q": "A dog.", "source": "EN_us", "target": "de"}

    for body in ({"json": fields}, {"data": fields}, {"params": fields}, {"data": fields, "files": {"x": b""}}):
        assert ask("/translate", **body).json() == {"translatedText": expected}
    in_body = requests.post(f"{server.root}/translate", json={**fields, "q": ["File", "A dog."], "api_key": KEY})
    assert in_body.json() == {"translatedText": ["Datei", expected]}
    assert ask("/v2/translate", data={"text": ["File", "A dog."], "target_lang": "DE"}).json() == {
        "translations": [{"detected_source_language": "EN", "text": text} for text in ("Datei", expected)]
    }


def test_alternatives_html_and_auto(ask):
    found = ask("/translate", json={"q": ["A dog.", "File"], **EN_DE, "alternatives": 2}).json()
    html = ask("/translate", json={"q": '<p title="File">File</p><code>File</code>', **EN_DE, "format": "html"}).json()
    already = ask("/translate", json={"q": GERMAN, "source": "auto", "target": "de"}).json()

    assert len({found["translatedText"][0], *found["alternatives"][0]}) == 3
    assert found["alternatives"][1] == []
    assert html == {"translatedText": '<p title="Datei">Datei</p><code>File</code>'}
    assert (already["translatedText"], already["detectedLanguage"]["language"]) == (GERMAN, "de")
    assert ask("/translate", data={"q": "File", "source": "auto", "target": "de"}).json()["translatedText"] == "Datei"
    assert ask("/detect", data={"q": GERMAN}).json() == [{"confidence": pytest.approx(95, abs=5), "language": "de"}]
    assert ask("/detect", json={"q": "1\x00\ud800"}).json() == [{"confidence": 0, "language": "en"}]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"q": ""}, "Invalid request: missing q parameter"),
        ({"source": None}, "Invalid request: missing source parameter"),
        ({"q": [1]}, "q parameter must be text"),
        ({"q": "a" * (MAX_TEXT_BYTES + 1)}, "exceeds text limit"),
        ({"target": "ja"}, "ja is not supported"),
        ({"target": "zh-Hans"}, "zh-Hans is not supported"),
        ({"target": ["?"]}, "is not supported"),
        ({"source": "auto", "q": FRENCH}, "fr is not supported"),
        ({"source": "de", "target": "zt"}, "is not available as a target language from German (de)"),
        ({"format": "pdf"}, "pdf format is not supported"),
        ({"alternatives": "x"}, "alternatives parameter is not a number"),
        ({"alternatives": 32}, "must be <= 31"),
    ],
)
def test_a_wrong_libretranslate_request_gets_its_own_error(ask, change, message):
    reply = ask("/translate", json={"q": "File", **EN_DE, **change})

    assert reply.status_code == 400
    assert message in reply.json()["error"]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("<d><title>File</title><x>File</x></d>", {"ignore_tags": ["x"]}, "<d><title>Datei</title><x>File</x></d>"),
        ("<a>File</a>\n<Style>One.</Style>", {}, "<a>Datei</a>\n<Style>Eins.</Style>"),
        ("File<p/>One.", {"splitting_tags": "p,q", "outline_detection": False}, "Datei<p/>Eins."),
        (
            "<p>File</p><p><u>File</u></p>",
            {"tag_handling": "html", "ignore_tags": "u"},
            "<p>Datei</p><p><u>File</u></p>",
        ),
        ("One.\nTwo.", {"tag_handling": None, "split_sentences": "nonewlines"}, "Eins und zwei."),
        ("Pay 10000 now", {"tag_handling": None, "preserve_formatting": True}, "Zahle jetzt 10.000"),
        ("File", {"context": "A menu.", "enable_beta_languages": True}, "Datei"),
    ],
)
def test_deepls_options_are_honoured(ask, text, options, expected):
    reply = ask("/v2/translate", json={"text": [text], "target_lang": "DE", "tag_handling": "xml", **options})

    assert reply.json()["translations"][0]["text"] == expected


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        ({"text": None}, 400, "Parameter 'text' not specified."),
        ({"text": ["a"] * 10_001}, 400, "up to 10000 times"),
        ({"text": ["a" * 2**17]}, 413, "over the limit"),
        ({"target_lang": "JA"}, 400, "Value for 'target_lang' not supported."),
        ({"source_lang": "FR"}, 400, "Value for 'source_lang' not supported."),
        ({"text": [FRENCH]}, 400, "seems to be in French"),
        ({"formality": "more"}, 400, "Value for 'formality' not supported."),
        ({"split_sentences": "0"}, 400, "Value for 'split_sentences' not supported."),
        ({"custom_instructions": ["Be brief."]}, 400, "Parameter 'custom_instructions' is not supported"),
        ({"ignore_tags": ["x"]}, 400, "need 'tag_handling'"),
    ],
)
def test_what_deepls_route_cannot_honour_is_an_error(ask, change, status, message):
    reply = ask("/v2/translate", json={"text": ["File"], "target_lang": "DE", **change})

    assert reply.status_code == status
    assert message in reply.json()["message"]


def test_a_file_comes_back_through_a_url_that_needs_no_key(ask):
    def send(name, content, source="en"):
        return ask("/translate_file", data={**EN_DE, "source": source}, files={"file": (name, content)})

    table = requests.get(send("../ü.csv", "id,en,de\n1,File,\n").json()["translatedFileUrl"])
    page = requests.get(send("a.html", "<p>File</p>", "auto").json()["translatedFileUrl"])

    assert (table.text, page.text) == ("id,en,de\n1,File,Datei\n", "<p>Datei</p>")
    assert table.headers["Content-Disposition"] == "attachment; filename*=UTF-8''%C3%BC_de.csv"
    assert page.headers["Content-Type"] == "application/octet-stream"
    assert send("a.exe", "x").json() == {"error": "Invalid request: file format not supported"}
    assert send("a.po", 'msgid "a\n').json()["error"].startswith("a.po:1:")
    assert send("a.txt", "a" * 2**20).status_code == 413
    long = word_file(document="<r><tab/></r>".join(run(f"{number} {'word ' * 999}") for number in range(120)))
    assert "and the limit is 524,288" in send("a.docx", long).json()["error"]
    assert ask("/translate_file", data=EN_DE).json() == {"error": "Invalid request: missing file parameter"}


def test_suggestions_are_read_only_where_a_configuration_lists_them(ask, server):
    suggestions = [('=1+1\n"x"', "a\tb\u2028c"), ("Save the file", "Datei speichern")]
    for source, target in suggestions:
        assert ask("/suggest", data={"q": source, "s": target, **EN_DE}).json() == {"success": True}

    def pairs(entry):
        job = load_job(server.folder / "transloom.yaml", ["languages.target=de-DE", f"data.corrections={entry}"])
        return [pair for corpus in locate(job.data.corrections[0], Workspace(job)).corpora for pair in corpus.pairs()]

    assert pairs(server.folder / "workspace/suggestions/shop-de-DE.jsonl")[-2:] == suggestions
    assert pairs(server.folder / "workspace") == pairs(server.folder / "workspace/suggestions/shop-ja.jsonl") == []
    assert ask("/suggest", data={"q": "a", **EN_DE}).json() == {"error": "Invalid request: missing s parameter"}
    form = {"q": "a", "s": "b", "api_key": KEY, **EN_DE}
    for headers in ({"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}, {"Origin": "http://localhost"}):
        assert requests.post(f"{server.root}/suggest", form, headers=headers).status_code == 403


def test_the_metrics_count_text_and_hits_and_the_log_holds_no_text_and_no_key(ask, server):
    def figures():
        lines = ask("/monitoring/prometheus/metrics", "GET").text.splitlines()
        values = dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        names = ("served_version", "characters_total", "memory_hits_total", "unused_files")
        return [float(values[f'transloom_{name}{{model_name="shop-zh-TW"}}']) for name in names]

    assert figures() == [1, 0, 0, 0]
    job = load_job(server.folder / "transloom.yaml", ["languages.target=zh-TW"])
    note_unused_files(Workspace(job), [UnusedFile("a.tsv", "It is broken.")])
    reply = ask("/v1/models/shop-zh-TW:predict", json={"instances": ["File", "Geheimnis 猫"]})
    requests.post(f"{server.root}/translate?q=Geheimnis&source=en&target=zh-Hant&api_key={KEY}")
    requests.get(f"{server.root}/Geheimnis")

    assert reply.json()["predictions"][0] == "Datei"
    assert figures() == [1, 24, 1, 1]
    log = server.access_log.read_text()
    assert "Geheimnis" not in log
    assert KEY not in log
    line = json.loads(log.splitlines()[-3])
    assert [line[key] for key in ("route", "status", "model", "characters")] == ["/translate", 200, "shop-zh-TW", 9]


def test_a_changed_key_file_takes_over(server, transloom, monkeypatch):
    keys, url = server.folder / "keys.txt", f"{server.root}/v1/models/shop-de-DE"
    assert KEY_VARIABLE in transloom("translate", url, stdin="File\n", code=2).stderr

    keys.write_text(f"{KEY}\nsecond\n")
    wait_for(lambda: requests.get(url, auth=("anyone", "second")).ok)
    monkeypatch.setenv(KEY_VARIABLE, "second")
    done = transloom("translate", url, stdin=f"File\n{'a' * (MAX_TEXT_BYTES + 1)}\n", code=2)
    assert done.stdout == "Datei\n"
    assert "standard input:2: the line is over" in done.stderr

    keys.write_text(KEY)
    wait_for(lambda: requests.get(url, auth=("anyone", "second")).status_code == 401)


def test_a_limited_key_reaches_only_its_models_on_every_route(server):
    (server.folder / "keys.txt").write_text(f"{KEY}\nagency models=shop-de-DE  # German only\n")

    def status(path, method="POST", **fields):
        options = {"json": fields} if fields else {}
        return requests.request(method, server.root + path, auth=("", "agency"), **options).status_code

    def statuses(name, target):
        texts = {"q": "File", "s": "x", "text": "File", "source": "en", "target": target, "model": name, "version": 1}
        return [
            *(status(f"/v1/models/{name}{rest}", "GET") for rest in ("", "/metadata", "/versions/1")),
            *(status(f"/v1/models/{name}:predict", instances=["File" + " " * size]) for size in (0, 20_000)),
            *(status(path, **texts) for path in ("/playground/alignment", "/translate", "/suggest")),
            status("/v2/translate", text=["File"], target_lang=target),
        ]

    wait_for(lambda: status("/languages", "GET") == 200)
    assert statuses("shop-de-DE", "de") == [200] * 9
    assert statuses("shop-zh-TW", "zh-Hant") == [403] * 6 + [400] * 3
    assert status("/monitoring/prometheus/metrics", "GET") == 403
    for path in ("/languages", "/v2/languages?type=target", "/playground/models", "/listPairs", "/tmserver/languages/"):
        assert "zh" not in requests.get(server.root + path, auth=("", "agency")).text.lower()


def test_the_playground_asks_for_a_key_names_the_languages_and_takes_a_correction(server, page):
    page.goto(f"{server.root}/")
    expect(page.get_by_role("status")).to_contain_text("needs an API key")
    page.fill("#key", KEY)
    page.fill("#text", "File")

    expect(page.locator("h1")).to_have_text("English to German (Germany)")
    expect(page.locator(".origin")).to_contain_text("An approved translation")
    page.get_by_role("button", name="Suggest a correction").click()
    page.get_by_label("Your correction").fill("Akte")
    page.get_by_role("button", name="Send the correction").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    stored = (server.folder / "workspace/suggestions/shop-de-DE.jsonl").read_text()
    assert stored.endswith('{"source": "File", "target": "Akte"}\n')

    page.select_option("#model", "shop-zh-TW")
    page.reload()
    expect(page.locator("h1")).to_have_text("English to Chinese (Taiwan)")
    expect(page.locator(".translation")).to_have_text("Datei")
    assert KEY not in page.locator("pre").text_content()
