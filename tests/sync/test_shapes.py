"""What is particular to each format."""

import json
import shutil
import subprocess

import pytest

from tests.sync.projects import Project
from tests.sync.samples import PO_HEAD, SAMPLES


def project_of(folder, name, source, target, language="de"):
    project = Project(folder, f"en/{name}", f"{{lang}}/{name}", [language])
    project.write(f"en/{name}", source)
    project.write(f"{language}/{name}", target)
    return project


def po(language, *entries):
    return "\n".join([PO_HEAD.replace("LANG", language), *(f"{entry}\n" for entry in entries)])


def template(*sources):
    return po("en", *(f'msgid "{source}"\nmsgstr ""' for source in sources))


def test_a_stale_guess_is_redone_and_a_persons_fuzzy_entry_is_not(tmp_path):
    working = '#, fuzzy\nmsgid "Publish now"\nmsgstr "Jetzt veröff"'
    changed = '#, fuzzy\n#| msgid "Reading time"\nmsgid "Reading list"\nmsgstr "Leseliste?"'
    german = po(
        "de",
        'msgid "Reading time"\nmsgstr "Lesezeit"',
        '# Ask Ops\n#, fuzzy\n#| msgid "Deleting"\nmsgid "Settings"\nmsgstr "Wird gelöscht"',
        '#, fuzzy\nmsgid "Heading one"\nmsgstr "Lesezeit"',
        working,
        changed,
    )
    project = project_of(
        tmp_path, "a.po", template("Reading time", "Settings", "Heading one", "Publish now", "Reading list"), german
    )

    assert project.needs() == {"Settings": "stale", "Heading one": "stale"}
    project.sync()
    assert project.read("de/a.po") == po(
        "de",
        'msgid "Reading time"\nmsgstr "Lesezeit"',
        '# Ask Ops\n#, fuzzy\nmsgid "Settings"\nmsgstr "SETTINGS"',
        '#, fuzzy\nmsgid "Heading one"\nmsgstr "HEADING ONE"',
        working,
        changed,
    )
    assert project.learnt() == {("Reading time", "Lesezeit")}

    project.edit("de/a.po", '#, fuzzy\nmsgid "Settings"', 'msgid "Settings"')
    assert project.sync() == {"approved": 1}
    assert project.savings()["accepted"] == 1


@pytest.mark.skipif(not shutil.which("msgmerge"), reason="gettext is not installed.")
def test_reviews_that_msgmerge_has_moved_before_a_sync_saw_them(tmp_path):
    project = project_of(tmp_path, "a.po", template("Upload up to 5 images", "Quit"), po("de"))
    project.sync()
    project.write("de/a.po", po("de", 'msgid "Upload up to 5 images"\nmsgstr "Bis 5"', 'msgid "Quit"\nmsgstr "Ende"'))
    project.write("en/a.po", template("Upload up to 20 images"))
    subprocess.run(
        ["msgmerge", "-q", "--previous", "-U", "--backup=none", "de/a.po", "en/a.po"], cwd=tmp_path, check=True
    )
    project.sync()

    assert '#, fuzzy\nmsgid "Upload up to 20 images"\nmsgstr "Bis 20"' in project.read("de/a.po")
    assert (project.learnt(), project.savings()["reviewed"]) == ({("Quit", "Ende")}, 1)


def test_a_new_catalogue_has_its_languages_forms_and_an_obsolete_entry_comes_back(tmp_path):
    plural = '#, c-format\nmsgid "%d file"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""'
    project = Project(tmp_path, "a.pot", "{lang}.po", ["ru"])
    project.write("a.pot", po("", plural).replace("nplurals=2; plural=n != 1", "nplurals=INTEGER; plural=EXPRESSION"))
    project.sync()
    project.write("ru.po", project.read("ru.po") + '\n#~ msgid "Save"\n#~ msgstr "Сохранить"\n')
    project.write("a.pot", project.read("a.pot") + '\nmsgid "Save"\nmsgstr ""\n')
    project.sync()

    assert project.read("ru.po").endswith('msgstr[2] "%d FILES"\n\nmsgid "Save"\nmsgstr "Сохранить"\n')
    assert "#, fuzzy, c-format" in project.read("ru.po")
    project.approve()
    assert "fuzzy" not in project.read("ru.po")
    if shutil.which("msgfmt"):
        subprocess.run(["msgfmt", "--check", "-o", "-", tmp_path / "ru.po"], check=True, capture_output=True)


def test_a_changed_plural_keeps_the_singular_and_waits_as_a_whole(tmp_path):
    entry = 'msgid "A file"\nmsgid_plural "{}"\nmsgstr[0] "{}"\nmsgstr[1] "{}"'
    project = project_of(
        tmp_path,
        "a.po",
        po("en", entry.format("Files", "", "")),
        po("de", entry.format("Files", "Eine Datei", "Dateien")),
    )
    project.sync()
    project.write("en/a.po", po("en", entry.format("Some more of them", "", "")))
    project.sync()

    assert project.read("de/a.po") == po(
        "de", "#, fuzzy\n" + entry.format("Some more of them", "Eine Datei", "SOME MORE OF THEM")
    )


def test_a_catalogue_of_keys_is_translated_from_its_english(tmp_path):
    project = project_of(
        tmp_path, "a.po", po("en", 'msgid "nav.home"\nmsgstr "Home"'), po("de", 'msgid "nav.home"\nmsgstr "Start"')
    )
    project.sync()
    project.edit("en/a.po", "Home", "Front page")
    project.sync()

    assert project.read("de/a.po") == po("de", '#, fuzzy\nmsgid "nav.home"\nmsgstr "FRONT PAGE"')
    assert project.learnt() == {("Home", "Start")}


def test_a_latin_catalogue_keeps_its_peoples_letters(tmp_path):
    german = po("de", 'msgid "Open"\nmsgstr "Öffnen"').replace("UTF-8", "ISO-8859-1").encode("latin-1")
    project = project_of(tmp_path, "a.po", template("Open", "Close → now"), german)
    project.sync()

    assert project.read("de/a.po") == po(
        "de", 'msgid "Open"\nmsgstr "Öffnen"', '#, fuzzy\nmsgid "Close → now"\nmsgstr "CLOSE → NOW"'
    )


def test_xliff_redoes_a_fuzzy_match_and_keeps_codes_notes_and_work_in_progress(tmp_path):
    coded = 'Hello <x id="1"/> and <g id="2">you</g>'
    sources = [("a", "Settings", ""), ("b", "Publish", ""), ("c", coded, ""), ("d", '<x id="1"/>', "")]
    own = '<g id="2">Du</g> und <x id="1"/>'
    german = SAMPLES["a.xlf"]([("a", "Settings", "Wird gelöscht"), ("b", "Publish", "Veröff"), ("c", coded, own)], "de")
    german = german.replace(
        "<target>Wird gelöscht</target>",
        '<target state="needs-review-translation" state-qualifier="fuzzy-match">Wird gelöscht</target>'
        "<note>Ask Ops</note>",
    )
    german = german.replace("<target>Veröff", '<target state="needs-review-translation">Veröff')
    project = project_of(tmp_path, "a.xlf", SAMPLES["a.xlf"](sources, "en"), german)
    project.sync()
    project.edit("en/a.xlf", 'id="c"', 'id="greeting"')
    project.sync()

    result = project.read("de/a.xlf")
    assert '><x id="1"/></target>\n      </trans-unit>\n    </body>' in result
    assert 'state-qualifier="mt-suggestion">SETTINGS</target>' in result
    assert all(text in result for text in ("Ask Ops", ">Veröff<", f'<target state="translated">{own}</target>'))
    project.edit("de/a.xlf", 'state="needs-review-translation" state-q', 'state="translated" state-q')
    assert project.sync() == {"approved": 1}


def test_android_keeps_peoples_spelling_and_declares_what_it_adds(tmp_path):
    english = """<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <string name="name" translatable="false">Acme</string>
    <!-- Greetings -->
    <string name="bold">Say <b>hello</b></string>
    <string name="user">Hi <xliff:g id="n">%1$s</xliff:g></string>
    <string-array name="sizes"><item>@string/name</item><item>Large</item></string-array>
    <plurals name="files">
        <item quantity="one">%d file</item>
        <item quantity="other">%d files</item>
    </plurals>
</resources>
"""
    russian = """<resources>
  <string name='bold'><i>Скажи</i> \\"привет\\"</string>
  <plurals name="files">
    <item quantity="one">%d&#160;файл</item>
  </plurals>
</resources>
"""
    project = project_of(tmp_path, "a.xml", english, russian, "ru")
    project.sync()
    project.edit("en/a.xml", '"bold"', '"hello"')
    project.sync()

    assert (
        project.read("ru/a.xml")
        == """<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
  <string name="hello"><i>Скажи</i> \\"привет\\"</string>
  <string name="user">HI <xliff:g id="n">%1$s</xliff:g></string>
  <string-array name="sizes"><item>@string/name</item><item>LARGE</item></string-array>
  <plurals name="files">
    <item quantity="one">%d&#160;файл</item>
    <item quantity="few">%d FILES</item>
    <item quantity="many">%d FILES</item>
    <item quantity="other">%d FILES</item>
  </plurals>
</resources>
"""
    )


def test_yaml_keeps_comments_aliases_and_the_languages_own_settings(tmp_path):
    english = "en:\n  a:\n    ok: Fine\n  b:\n    ok: Fine\n  steps:\n  - name: First\n    hint: Start here\n"
    english += "  long: |\n    One line\n  flow: {x: Left, y: Right}\n"
    german = "de:\n    a: &a\n        ok: Gut # Kurz\n    b: *a\n    steps:\n        - name: Eins\n"
    german += "    flow: {x: Links}\n    old:\n        gone: Weg\n    date:\n        format: lang\n"
    project = project_of(tmp_path, "a.yml", english, german)
    project.sync()

    expected = german.replace("Eins\n", 'Eins\n          hint: START HERE\n    long: "ONE LINE\\n"\n').replace(
        "Links", 'Links, y: "RIGHT"'
    )
    assert project.read("de/a.yml") == expected.replace("    old:\n        gone: Weg\n", "")


def test_fluent_adds_an_attribute_and_leaves_an_adapted_term(tmp_path):
    english = "-brand = Acme\nlogin = Log in\n    .title = Click here\n    .accesskey = L\nbye = Bye\n"
    german = "-brand = Acme\n    .gender = feminine\nlogin = Anmelden\n    .accesskey = A\n"
    project = project_of(tmp_path, "a.ftl", english, german)
    project.sync()

    assert (
        project.read("de/a.ftl") == german.replace("Anmelden\n", "Anmelden\n    .title = CLICK HERE\n") + "bye = BYE\n"
    )
    assert project.learnt() == {("Log in", "Anmelden")}


def test_json_on_one_line_with_notes_stays_so(tmp_path):
    english = '{"a":{"message":"Save","description":"A verb"},"b":{"message":"Open","description":"Too"}}'
    project = project_of(tmp_path, "a.json", english, '{"z":{"message":"Weg"},"b":{"message":"Öffnen"}}')
    project.sync()

    assert project.read("de/a.json") == '{"a":{"message":"SAVE","description":"A verb"},"b":{"message":"Öffnen"}}'


def test_a_string_catalogue_is_its_own_source_for_every_target(tmp_path):
    def unit(text):
        return {"stringUnit": {"state": "translated", "value": text}}

    def localizations():
        return project.json("a.xcstrings")["strings"]["save"]["localizations"]

    project = Project(tmp_path, "a.xcstrings", "a.xcstrings", ["de", "fr"])
    plural = {"variations": {"plural": {"one": unit("%lld file"), "other": unit("%lld files")}}}
    strings = {
        "save": {"localizations": {"de": unit("Sichern"), "en": unit("Save")}},
        "files": {"localizations": {"en": plural}},
    }
    project.write("a.xcstrings", {"sourceLanguage": "en", "strings": strings, "version": "1.0"})
    project.sync()
    assert (localizations()["de"], localizations()["fr"]["stringUnit"]["state"]) == (unit("Sichern"), "needs_review")

    project.edit("a.xcstrings", '"Save"', '"Keep it"')
    project.sync()
    assert localizations()["de"] == {"stringUnit": {"state": "needs_review", "value": "KEEP IT"}}
    project.approve()
    assert localizations()["de"] == unit("KEEP IT")
    assert "needs_review" not in json.dumps(project.json("a.xcstrings"))

    catalogue = project.json("a.xcstrings")
    catalogue["strings"]["save"]["localizations"]["en"] = plural
    project.write("a.xcstrings", catalogue)
    project.sync()
    assert localizations()["de"].keys() == {"variations"}


def test_a_table_that_is_its_own_source_finds_a_changed_cell(tmp_path):
    project = Project(tmp_path, "a.csv", "a.csv", ["de", "fr"])
    project.write("a.csv", "id;en;de;fr\n1;Up to 5 images;Bis 5 Bilder;\n")
    project.sync()
    project.edit("a.csv", "Up to 5", "Up to 20")
    project.sync()

    assert project.read("a.csv") == "id;en;de;fr\n1;Up to 20 images;Bis 20 Bilder;UP TO 20 IMAGES\n"
    assert project.learnt() == {("Up to 5 images", "Bis 5 Bilder")}


def test_markdown_keeps_a_translators_own_paragraph_and_title_and_follows_the_code(tmp_path):
    english = "---\ntitle: Start\ndate: 1\n---\n\n# Start\n\nRun this:\n\n```sh\nmake a\n```\n\nThen wait.\n"
    german = "---\ntitle: Anfang\ndate: 1\n---\n\n# Anfang\n\nFühre das\naus:\n\n```sh\nmake a\n```\n\nDann warten.\n"
    project = project_of(tmp_path, "a.md", english, german)
    project.sync()
    project.write("de/a.md", german := german.replace("# Anfang\n", "# Der Anfang\n\nNur hierzulande.\n"))
    project.write("en/a.md", english.replace("date: 1", "date: 2").replace("make a", "make b") + "\n- Done\n")
    project.sync()

    assert project.read("de/a.md") == german.replace("date: 1", "date: 2").replace("make a", "make b") + "\n- DONE\n"
    assert project.learnt() == {
        ("Start", "Der Anfang"),
        ("Run this:", "Führe das\naus:"),
        ("Then wait.", "Dann warten."),
    }


@pytest.mark.parametrize("german", ["Eins 1\nDrei 3\n", "Eins 1\nNoch was\nDrei 3\nVier\n"])
def test_a_document_of_another_length_is_kept_but_not_learnt(tmp_path, german):
    project = project_of(tmp_path, "a.txt", "One 1\nTwo 2\nThree 3\n", german)
    project.sync()

    assert set(german.splitlines()) <= set(project.read("de/a.txt").splitlines())
    assert not project.learnt()


@pytest.mark.parametrize("name", ["a.json", "a.yml"])
def test_an_items_other_fields_move_with_it_in_a_list(tmp_path, name):
    def listed(*items):
        return json.dumps(
            {"all": [{"id": number, "defaultMessage": text, "hint": ""} for number, text in items]}, ensure_ascii=False
        )

    project = project_of(tmp_path, name, listed((7, "Close"), (8, "Water")), listed((7, "Schließen"), (8, "Gießen")))
    project.sync()
    project.write(f"en/{name}", listed((9, "Open the door"), (7, "Close"), (8, "Water")))
    project.sync()
    project.write(f"en/{name}", listed((9, "Open the door"), (8, "Water")))
    project.sync()

    assert project.read(f"de/{name}") == listed((9, "OPEN THE DOOR"), (8, "Gießen"))


def test_a_renamed_message_of_java_keeps_its_apostrophes(tmp_path):
    french = "a=L''option '{'x'}' de {0}\n"
    project = project_of(tmp_path, "a.properties", "a=The option '{'x'}' of {0}\n", french, "fr")
    project.sync()
    project.edit("en/a.properties", "a=", "b=")
    project.sync()

    assert project.read("fr/a.properties") == french.replace("a=", "b=")


def test_paragraphs_move_with_their_source_and_take_their_edits_along(tmp_path):
    def page(*parts):
        return "".join(f"<{tag}>{text}</{tag}>\n" for tag, text in parts)

    title, first, second = ("h1", "Welcome"), ("p", "Read this first"), ("p", "Then call us")
    german = page(("h1", "Willkommen"), ("p", "Zuerst dies lesen"), ("p", "Dann anrufen"))
    project = project_of(tmp_path, "a.html", page(title, first, second), german)
    project.sync()
    project.write("de/a.html", german.replace("dies", "das").replace("</h1>\n", "</h1>\n<h2>Nur bei uns</h2>\n"))
    project.write("en/a.html", page(title, second, first))
    project.sync()

    moved = ("h1", "Willkommen"), ("h2", "Nur bei uns"), ("p", "Dann anrufen"), ("p", "Zuerst das lesen")
    assert project.read("de/a.html") == page(*moved)
    assert project.learnt() == {("Welcome", "Willkommen"), (first[1], moved[3][1]), (second[1], moved[2][1])}


@pytest.mark.parametrize(("state", "learnt"), [("vanished", {("Quit", "QUIT")}), ("obsolete", set())])
def test_a_draft_that_lupdate_has_set_aside_is_learnt_only_if_it_was_finished(tmp_path, state, learnt):
    english = [("a", "Quit", ""), ("b", "Stay", "")]
    project = project_of(tmp_path, "a.ts", SAMPLES["a.ts"](english, "en"), "")
    project.sync()
    project.edit("de/a.ts", "unfinished", state)
    for entries in (english[1:], english):
        project.write("en/a.ts", SAMPLES["a.ts"](entries, "en"))
        project.sync()
        assert project.learnt() == learnt
