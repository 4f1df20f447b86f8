"""Whose text an entry is, in a format that cannot say so itself."""

import json

import pytest

from components.dataset.synced import lock
from components.dataset.synced.patterns import spellings
from model.errors import InputError
from tests.documents.translators import Rewriting, shouting
from tests.sync.projects import Project

EN, DE = "en/app.json", "de/app.json"


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, "en/*.json", "{lang}/*.json", copy=["brand.*"])
    project.write(EN, {"save": "Save the draft", "limit": "Upload up to 5 images", "share": "Share this page"})
    project.write(DE, {"save": "Entwurf sichern", "limit": "Bis zu 5 Bilder hochladen"})
    project.sync()
    return project


def test_the_lock_has_a_sorted_line_for_each_entry(project):
    assert project.read(lock.NAME).splitlines()[1:] == [
        '["de/app.json","de","limit","approved","Upload up to 5 images","Bis zu 5 Bilder hochladen"]',
        '["de/app.json","de","save","approved","Save the draft","Entwurf sichern"]',
        '["de/app.json","de","share","draft","Share this page","SHARE THIS PAGE",{"origin":"model"}]',
    ]


def test_a_stale_text_is_learnt_only_with_its_old_source(project):
    project.edit(EN, "Save the draft", "Discard everything")

    assert project.needs() == {"save": "stale"}
    assert ("Save the draft", "Entwurf sichern") in project.learnt()
    assert "Discard everything" not in dict(project.learnt())
    project.sync()
    assert project.json(DE)["save"] == "DISCARD EVERYTHING"
    assert '"was":["Save the draft","Entwurf sichern"]' in project.read(lock.NAME)


def test_the_old_translation_takes_the_change_that_the_model_makes(project):
    plain = {"Save the draft": "Den Entwurf speichern", "Save the new draft": "Den Entwurf speichern, den neuen"}
    project.edit(DE, "Entwurf sichern", "Ihren Text speichern")
    project.sync()
    project.model = Rewriting(plain.get)
    project.edit(EN, "Save the draft", "Save the new draft")
    project.sync()

    assert project.json(DE)["save"] == "Ihren Text speichern, den neuen"


@pytest.mark.parametrize("german", ["Bis zu fünf Bilder", "Bis zu 20 Bilder"])
def test_a_text_that_changed_with_its_source_stays_and_waits_for_approval(project, german):
    project.edit(EN, "5 images", "20 images")
    project.edit(DE, "Bis zu 5 Bilder", german)
    project.sync()

    assert project.json(DE)["limit"] == f"{german} hochladen"
    assert "Upload up to 20 images" not in dict(project.learnt())
    project.approve(lambda line: line.key == "limit")
    assert ("Upload up to 20 images", f"{german} hochladen") in project.learnt()


def test_a_file_that_is_reverted_does_not_pair_its_old_text_with_the_new_source(project):
    before = project.read(DE)
    project.edit(EN, "5 images", "20 images")
    project.sync()
    project.write(DE, before)
    project.sync()

    assert project.states()["Upload up to 20 images"] == "unconfirmed"


def test_keys_keep_their_texts_and_states_in_another_file_and_when_renamed_on_both_sides(project):
    project.write(EN, {"social": {"share": "Share this page"}})
    project.write("en/edit.json", {"store": "Save the draft", "most": "Upload up to 5 images"})
    project.write(DE, project.json(DE) | {"social": {"share": "SHARE THIS PAGE"}})
    project.edit(DE, '  "share": "SHARE THIS PAGE",\n', "")
    loads = project.loads

    assert project.sync() == {"renamed": 2, "deleted": 2}
    assert project.json("de/edit.json") == {"store": "Entwurf sichern", "most": "Bis zu 5 Bilder hochladen"}
    assert (project.states()["Share this page"], project.loads) == ("draft", loads)


def test_an_item_put_into_a_list_shifts_no_translation(project):
    project.write(EN, {"steps": ["Choose", "Pay"]})
    project.write(DE, {"steps": ["Auswählen", "Bezahlen"]})
    project.sync()
    project.write(EN, {"steps": ["Sign in", "Choose", "Pay"]})
    project.sync()

    assert project.json(DE) == {"steps": ["SIGN IN", "Auswählen", "Bezahlen"]}


def test_a_key_may_become_a_group_and_back(project):
    for english in ({"save": {"now": "Save now"}}, {"save": "Save later"}):
        project.write(EN, english)
        project.sync()
        assert project.json(DE) == json.loads(
            json.dumps(english).replace("Save now", "SAVE NOW").replace("Save later", "SAVE LATER")
        )


def test_a_copied_key_follows_its_source_and_is_never_learnt(project):
    for name in ("Acme Pages", "Acme Sites"):
        project.write(EN, {"brand": {"name": name}})
        project.sync()
        assert (project.json(DE), project.states()[name]) == ({"brand": {"name": name}}, "copied")


def test_plurals_get_the_forms_that_the_language_needs_and_keep_peoples(tmp_path):
    project = Project(tmp_path, "en.json", "{lang}.json", ["ru", "ja"])
    project.write("en.json", {"file_one": "{{count}} file", "file_other": "{{count}} files", "friend": "A friend"})
    project.write("ru.json", {"file_one": "{{count}} файл", "friend": "Друг", "friend_female": "Подруга"})
    project.write("ja.json", japanese := {"file_other": "{{count}} 件", "friend": "友達"})
    project.sync()

    drafts = {f"file_{form}": "{{count}} FILES" for form in ("few", "many", "other")}
    assert project.json("ru.json") == {
        "file_one": "{{count}} файл",
        **drafts,
        "friend": "Друг",
        "friend_female": "Подруга",
    }
    assert project.json("ja.json") == japanese


def test_a_draft_is_refreshed_by_the_memory_and_the_glossary_but_not_by_new_weights(project):
    project.model, project.version = Rewriting(lambda text: "Teile diese Seite"), 2
    assert project.sync() == {}

    project.terms, project.version = {"page": "Seite"}, 3
    assert project.sync() == {"refreshed": 1}
    assert (project.json(DE)["share"], project.states()["Share this page"]) == ("Teile diese Seite", "draft")

    project.model, project.version = shouting({"Share this page": "Seite teilen", "Save the draft": "Speichern"}), 4
    assert project.sync() == {"refreshed": 1}
    assert (project.json(DE)["share"], project.json(DE)["save"]) == ("Seite teilen", "Entwurf sichern")
    assert "Share this page" not in dict(project.learnt())


def test_an_edit_of_one_draft_refreshes_its_twin_as_a_draft(project):
    project.write("en/menu.json", {"more": "Share this page"})
    project.sync()
    project.edit(DE, "SHARE THIS PAGE", "Seite teilen")

    assert project.sync() == {"edited": 1, "refreshed": 1}
    assert project.json("de/menu.json") == {"more": "Seite teilen"}
    assert project.savings()["waiting"] == {"texts": 1, "words": 3}


@pytest.mark.parametrize(("text", "accepted"), [("SHARE THIS PAGE", 1), ("Seite teilen", 0)])
def test_a_stored_correction_reviews_a_draft(project, text, accepted):
    correction = {"source": "Share this page", "target": text, "context": "share"}
    project.write("corrections/transloom-corrections.en-de.jsonl", json.dumps(correction) + "\n")
    loads, before = project.loads, project.savings()
    project.sync()

    assert (project.json(DE)["share"], project.loads) == (text, loads)
    assert project.savings() == before
    assert (before["reviewed"], before["accepted"]) == (1, accepted)


def test_a_review_outlives_its_key(project):
    project.edit(DE, "SHARE THIS PAGE", "Share this Seite")
    project.sync()
    project.write(EN, {"save": "Save the draft"})
    project.sync()

    found = project.savings()
    assert (found["reviewed"], found["words"], found["edit_distance"], found["ter"]) == (1, 3, 13, 33.3333)


@pytest.mark.parametrize("content", [None, "<<<<<<< ours\n=======\n>>>>>>> theirs\n", '["de/app.json"\n\0\xff', "[1]"])
def test_without_its_lock_a_draft_is_still_known_on_this_machine(project, content):
    before = project.files()
    (project.folder / lock.NAME).unlink() if content is None else project.write(lock.NAME, content)

    assert "Share this page" not in dict(project.learnt())
    project.sync()
    assert project.files() == before


def test_without_any_lock_every_text_stays(project, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("elsewhere")))
    (project.folder / lock.NAME).unlink()
    project.edit(EN, "5 images", "20 images")
    project.edit(EN, '"save"', '"store"')
    project.sync()

    assert project.json(DE)["limit"] == "Bis zu 5 Bilder hochladen"
    assert any(b"Entwurf sichern" in content for name, content in project.files().items() if lock.HISTORY in name)


def test_a_target_that_shares_no_key_with_its_source_is_not_emptied(project):
    project.write("en/menu.json", {"a": "Save"})
    project.write("de/menu.json", german := {"fr": dict.fromkeys("abcde", "Sichern")})

    assert "share no key" in project.sync_once()[0].failed[0]
    assert project.json("de/menu.json") == german


def test_a_newer_lock_is_refused(project):
    project.edit(lock.NAME, "format 1", "format 2")
    with pytest.raises(InputError, match="has format 2"):
        project.sync()


def test_a_text_that_gets_no_translation_stays_open_until_a_person_writes_one(project):
    project.model = Rewriting(lambda text: "Hallo")
    project.write(EN, project.json(EN) | {"hello": "Hello {{name}}"})

    assert [line.key for line in project.sync_once()[0].untranslated] == ["hello"]
    assert (project.json(DE)["hello"], project.needs()) == ("Hello {{name}}", {"hello": "missing"})
    project.edit(DE, "Hello", "Servus")
    project.sync()
    assert ("Hello {{name}}", "Servus {{name}}") in project.learnt()


def test_a_file_that_a_person_saves_during_the_sync_is_left(project):
    def meanwhile(text):
        project.write(DE, project.json(DE) | {"save": "Sichern"})
        return text.upper()

    project.model = Rewriting(meanwhile)
    project.write(EN, project.json(EN) | {"new": "New page"})

    assert "has changed during the sync" in project.sync_once()[0].failed[0]
    assert (project.json(DE)["save"], project.needs()) == ("Sichern", {"new": "missing"})


@pytest.mark.parametrize(
    ("content", "cause"), [('{"a": "b",}', ":1: this is not JSON"), ("{\n<<<<<<< HEAD\n", ":2: a merge")]
)
def test_a_broken_file_is_named_and_keeps_its_lines(project, content, cause):
    lines, learnt = project.read(lock.NAME), project.learnt()
    project.write(DE, content)

    assert f"{DE}{cause}" in project.sync_once()[0].failed[0]
    assert (project.read(DE), project.read(lock.NAME), project.learnt()) == (content, lines, learnt)


@pytest.mark.parametrize(
    ("pattern", "spelt"),
    [
        ("res/values-{lang}/strings.xml", ["pt-rBR", "b+sr+Latn", "iw", "zh-rCN"]),
        ("locale/{lang}/django.po", ["pt_BR", "sr@latin", "he", "zh_CN"]),
        ("locales/{lang}.json", ["pt-BR", "sr-Latn", "he", "zh-CN"]),
        ("_locales/{lang}/messages.json", ["pt_BR", "sr_Latn", "he", "zh_CN"]),
        ("{lang}.lproj/a.strings", ["pt-BR", "sr-Latn", "he", "zh-Hans"]),
    ],
)
def test_a_language_is_spelt_as_its_ecosystem_does(pattern, spelt):
    assert [spellings(tag, pattern)[0] for tag in ("pt-br", "sr-Latn", "he", "zh-CN")] == spelt


def test_a_projects_own_spelling_is_kept_and_a_target_is_no_source(tmp_path):
    project = Project(tmp_path, "*.properties", "*_{lang}.properties", ["pt-BR", "de"])
    project.write("app.properties", "a=Save\nb=Open\n")
    project.write("app_pt-BR.properties", "a=Salvar\n")
    project.sync()

    assert {name: text for name, text in project.files().items() if "_" in name} == {
        "app_de.properties": b"a=SAVE\nb=OPEN\n",
        "app_pt-BR.properties": b"a=Salvar\nb=OPEN\n",
    }
