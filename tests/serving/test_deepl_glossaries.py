"""How DeepL's glossaries are stored, read and limited. None of this needs a model."""

import asyncio
import json

import pytest
from aiohttp.test_utils import TestClient, TestServer

from components.workspace.own_places import cache_folder
from model.errors import InputError
from pipeline.cli.serve import _glossary_folder
from pipeline.models import LocalModel
from serving.files import place
from serving.glossary import MAX_TERM_CHARACTERS, MAX_TERMS
from serving.server.app import Surroundings, make_application
from serving.server.deepl import glossary_store
from serving.server.registry import Models
from serving.settings import ServerSettings

EN_DE, EN_FR = ({"source_lang": "en", "target_lang": target} for target in ("de", "fr"))
V2 = {"name": "Shop", **EN_DE, "entries": "page\tSeite", "entries_format": "tsv"}
ANN, BOB = "anns-key", "bobs-key"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "glossaries"


@pytest.fixture
def ask(tmp_path, folder):
    """Each request goes to a new server, so that all that it knows has outlasted a restart."""
    (keys := tmp_path / "keys").write_text(f"{ANN}\n{BOB}\n")

    def ask(method, path, body=None, key=ANN, kept_in=folder, **options):
        async def run():
            settings, headers = ServerSettings(api_key_file=keys), {"Authorization": f"DeepL-Auth-Key {key}"}
            async with TestClient(
                TestServer(make_application(Models(), settings, Surroundings(glossaries=kept_in)))
            ) as client:
                reply = await client.request(method, path, json=body, headers=headers, **options)
                return reply.status, await (reply.json() if reply.content_type == "application/json" else reply.text())

        return asyncio.run(run())

    return ask


def test_a_glossary_is_made_listed_read_and_deleted_in_v2(ask):
    status, made = ask("POST", "/v2/glossaries", data=V2 | {"target_lang": "DE-at"})
    path = f"/v2/glossaries/{made['glossary_id']}"

    assert (status, made["name"], made["ready"], made["entry_count"], made["target_lang"]) == (
        201,
        "Shop",
        True,
        1,
        "de",
    )
    assert ask("GET", "/v2/glossaries") == (200, {"glossaries": [made]})
    assert ask("GET", path) == (200, made)
    assert ask("GET", f"{path}/entries") == (200, "page\tSeite")
    assert [ask(method, path)[0] for method in ("DELETE", "DELETE", "GET")] == [204, 404, 404]


def test_a_glossary_of_v3_is_amended_and_its_dictionaries_are_replaced_and_deleted(ask):
    dictionaries = [EN_DE | {"entries": "page\tSeite\nsite\tOrt"}, EN_FR | {"entries": "page\tpage"}]
    status, made = ask("POST", "/v3/glossaries", {"name": "Old", "dictionaries": dictionaries})
    path = f"/v3/glossaries/{made['glossary_id']}"

    def german():
        return ask("GET", f"{path}/entries", params=EN_DE)[1]["dictionaries"][0]["entries"]

    assert (status, made["dictionaries"]) == (201, [EN_DE | {"entry_count": 2}, EN_FR | {"entry_count": 1}])
    assert ask("GET", "/v2/glossaries")[1] == {"glossaries": []}
    assert "under /v3" in ask("GET", path.replace("v3", "v2"))[1]["message"]
    assert ask("PATCH", path, {"name": "New"}) == (200, made | {"name": "New"})
    ask("PATCH", path, {"dictionaries": [EN_DE | {"entries": "site\tWebsite\nuser\tKonto"}]})
    assert german() == "page\tSeite\nsite\tWebsite\nuser\tKonto"
    assert ask("PUT", f"{path}/dictionaries", EN_DE | {"entries": "a\tb"}) == (200, EN_DE | {"entry_count": 1})
    assert german() == "a\tb"
    assert [ask("DELETE", f"{path}/dictionaries", params=EN_FR)[0] for _ in range(2)] == [204, 404]
    assert ask("GET", path)[1] == made | {"name": "New", "dictionaries": [EN_DE | {"entry_count": 1}]}


def test_one_key_never_reaches_anothers_glossary_and_no_key_is_stored(ask, folder):
    made = ask("POST", "/v2/glossaries", V2)[1]
    path = f"/v3/glossaries/{made['glossary_id']}"
    requests = [("GET", ""), ("PATCH", ""), ("DELETE", ""), ("GET", "/entries"), ("PUT", "/dictionaries")]

    assert {ask(method, path + rest, V2, BOB)[0] for method, rest in requests} == {404}
    assert ask("GET", "/v3/glossaries", key=BOB)[1] == {"glossaries": []}
    assert ask("GET", "/v2/glossaries")[1] == {"glossaries": [made]}
    (file,) = folder.glob("*/*")
    assert ask("GET", f"/v3/glossaries/..%2F{file.parent.name}%2F{file.stem}", key=BOB)[0] == 404
    assert ANN not in f"{file}{file.read_text()}"
    assert folder.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("kind", "entries", "expected"),
    [
        ("tsv", "\ufeffa \t b\r\n\r\n\t\r\nc\td\t\t\r\na\tb\r\n", "a\tb\nc\td"),
        ("tsv", '"a"\t12" b\rc\td', '"a"\t12" b\nc\td'),
        ("csv", '"a, b", "c ""d"""\n,\ne,f,,\n', 'a, b\tc "d"\ne\tf'),
        ("tsv", '"12"" screen"\tb\n"c"\t"d"', '12" screen\tb\n"c"\t"d"'),
        ("tsv", '"a"\t"b"\n"c"\t"d"\n', "a\tb\nc\td"),
        ("csv", "a,b,EN,de-DE\na,c,en,fr", "a\tb"),
    ],
)
def test_entries_are_read_as_tools_and_spreadsheets_write_them(ask, kind, entries, expected):
    made = ask("POST", "/v2/glossaries", V2 | {"entries": entries, "entries_format": kind})[1]

    assert ask("GET", f"/v2/glossaries/{made['glossary_id']}/entries")[1] == expected


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        ({"name": " "}, 400, "'name' must be"),
        ({"name": "ü" * 513}, 400, "1,024 bytes"),
        ({"source_lang": "?"}, 400, "Value for 'source_lang'"),
        ({"entries_format": "tbx"}, 400, "takes tsv, csv"),
        ({"entries": {"a": "b"}}, 400, "'entries' must be text"),
        ({"entries": "\n"}, 400, "has no entries"),
        ({"entries": "a\tb\nc d"}, 400, "Line 2 of the entries for en to de is wrong: it must be a term and its"),
        ({"entries": "a;b", "entries_format": "csv"}, 400, "with a comma between"),
        ({"entries": 'a,"b', "entries_format": "csv"}, 400, "quotation mark"),
        ({"entries": "a\tb\na\tc"}, 400, "'a' has another translation"),
        ({"entries": "\tb"}, 400, "its term cannot be used, since it is empty"),
        ({"entries": "a\tb\x00c"}, 400, "control character"),
        ({"entries": "a\t\ud800"}, 400, "half a character"),
        ({"entries": "a\t" + "b" * (MAX_TERM_CHARACTERS + 1)}, 400, "characters long"),
        ({"entries": "\n".join(f"{n}\t{n}" for n in range(MAX_TERMS + 1))}, 400, "limit of 10,000 entries"),
        ({"entries": "\n" * 10**6}, 400, "limit of 10,000 entries"),
        ({"entries": "a" * glossary_store.MAX_GLOSSARY_BYTES}, 413, "over the limit"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_wrong_glossary_is_refused_with_the_reason(ask, change, status, message):
    found, reply = ask("POST", "/v2/glossaries", V2 | change)

    assert found == status
    assert message in reply["message"]


def test_the_limits_hold_for_what_is_added_later_and_for_each_key_alone(ask, monkeypatch):
    full = "\n".join(f"{number}\t{number}" for number in range(MAX_TERMS))
    path = f"/v3/glossaries/{ask('POST', '/v2/glossaries', V2 | {'entries': full})[1]['glossary_id']}"

    assert "10,000 entries" in ask("PATCH", path, {"dictionaries": [V2]})[1]["message"]
    for limit, value in (("MAX_GLOSSARIES", 1), ("MAX_BYTES_OF_A_KEY", len(full))):
        with monkeypatch.context() as patch:
            patch.setattr(glossary_store, limit, value)
            assert [ask("POST", "/v2/glossaries", V2, key)[0] for key in (ANN, BOB)] == [456, 201]
    monkeypatch.setattr(glossary_store, "MAX_GLOSSARIES", 1)
    assert ask("PATCH", path, {"name": "Renamed"})[1]["dictionaries"][0]["entry_count"] == MAX_TERMS


def test_a_damaged_file_hides_no_other_and_can_be_deleted(ask, folder):
    damaged, whole = (ask("POST", "/v2/glossaries", V2)[1] for _ in range(2))
    next(folder.glob(f"*/{damaged['glossary_id']}.jsonl")).write_text(json.dumps(["no heading"]))
    path = f"/v2/glossaries/{damaged['glossary_id']}"

    assert ask("GET", "/v2/glossaries")[1] == {"glossaries": [whole]}
    assert "damaged" in ask("GET", path)[1]["message"]
    assert ask("DELETE", path)[0] == 204


def test_glossaries_are_kept_in_an_object_store(ask, bucket):
    folder = place(f"{bucket}/workspace/state/_glossaries")
    made = ask("POST", "/v2/glossaries", V2, kept_in=folder)[1]
    path = f"/v2/glossaries/{made['glossary_id']}"

    assert ask("GET", "/v2/glossaries", kept_in=folder)[1] == {"glossaries": [made]}
    assert ask("GET", f"{path}/entries", kept_in=folder)[1] == "page\tSeite"
    assert [ask(method, path, kept_in=folder)[0] for method in ("DELETE", "GET")] == [204, 404]


def test_the_folder_is_in_a_workspace_or_else_the_users_own_and_one_in_use_wins(tmp_path):
    first, second, bare = (LocalModel(tmp_path / path) for path in ("a/serving/m", "b/serving/m", "model"))

    assert _glossary_folder(None, {"m": bare}, None) == cache_folder(str(bare.path)) / "glossaries"
    assert _glossary_folder(None, {"m": bare, "a": first, "b": second}, None) == tmp_path / "a/state/_glossaries"
    (used := tmp_path / "b/state/_glossaries").mkdir(parents=True)
    assert _glossary_folder(None, {"a": first, "b": second}, None) == used
    assert _glossary_folder(str(tmp_path / "own"), {"b": second}, None) == tmp_path / "own"
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="not a folder that can be written"):
        _glossary_folder(str(tmp_path / "file"), {}, None)
