"""The same release in every format."""

import difflib

import pytest

from components.corpus.locale_files.formats import KINDS
from components.dataset.synced.repository import Repository
from serving.documents.formats import BY_SUFFIX
from tests.sync.projects import Project
from tests.sync.samples import SAMPLES, source_of

BEFORE = [
    ("save", "Save the draft", "Entwurf sichern"),
    ("terms", "Read the terms", "AGB lesen"),
    ("limit", "Upload up to 5 images", "Bis zu 5 Bilder hochladen"),
    ("open", "Open a ticket", "Vorgang anlegen"),
    ("home", "Back home", "Zur Startseite"),
]
AFTER = [
    ("hello", "Welcome"),
    ("save", "Save the draft"),
    ("limit", "Upload up to 20 images"),
    ("create", "Open a ticket"),
    ("share", "Share this page"),
    ("home", "Back home"),
]
each_format = pytest.mark.parametrize("name", SAMPLES)


def started(folder, name, spelt=lambda content: content):
    project = Project(folder, f"en/{name}", f"{{lang}}/{name}")
    project.write(f"en/{name}", spelt(source_of(name, BEFORE)))
    project.write(f"de/{name}", spelt(SAMPLES[name](BEFORE, "de")))
    return project


def texts(project):
    (survey,) = Repository(project.jobs[0]).surveys.values()
    return {entry.text: survey.texts[key] for key, entry in survey.wanted.items() if not entry.is_frame}


def test_every_format_that_is_translated_can_be_synced():
    assert KINDS.keys() == BY_SUFFIX.keys()
    assert {KINDS[name[1:]] for name in [*SAMPLES, "a.xcstrings"]} == set(KINDS.values())


@each_format
def test_a_release_keeps_peoples_texts_and_drafts_the_rest(tmp_path, name):
    project = started(tmp_path, name)
    before = project.files()
    assert project.sync() == {"adopted": 5}
    assert (project.files()[f"de/{name}"], project.loads) == (before[f"de/{name}"], 0)

    project.write(f"en/{name}", source_of(name, AFTER))
    assert project.needs()
    project.sync()

    assert texts(project) == {
        "Welcome": "WELCOME",
        "Save the draft": "Entwurf sichern",
        "Upload up to 20 images": "Bis zu 20 Bilder hochladen",
        "Open a ticket": "Vorgang anlegen",
        "Share this page": "SHARE THIS PAGE",
        "Back home": "Zur Startseite",
    }
    assert b"AGB" not in project.files()[f"de/{name}"]
    assert project.learnt() == {entry[1:] for entry in BEFORE}

    project.approve(lambda line: line.source == "Welcome")
    project.sync()
    assert project.learnt() == {entry[1:] for entry in BEFORE} | {("Welcome", "WELCOME")}
    assert project.savings()["accepted"] == 1

    project.write(f"en/{name}", source_of(name, BEFORE))
    project.sync()
    assert texts(project) == dict(entry[1:] for entry in BEFORE)


@each_format
def test_a_missing_target_is_made_of_drafts(tmp_path, name):
    project = Project(tmp_path, f"en/{name}", f"{{lang}}/{name}")
    project.write(f"en/{name}", source_of(name, BEFORE))

    assert project.sync()["drafted"] == 5
    assert texts(project) == {source: source.upper() for _, source, _ in BEFORE}
    assert not project.learnt()


@pytest.mark.parametrize("name", [name for name in SAMPLES if not name.endswith(("xlsx", "docx", "srt", "vtt"))])
@pytest.mark.parametrize("spelt", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_one_new_text_only_adds_lines_in_the_files_own_spelling(tmp_path, name, spelt):
    project = started(tmp_path, name, spelt)
    project.sync()
    before = project.read(f"de/{name}")
    project.write(f"en/{name}", source_of(name, [*BEFORE[:2], ("share", "Share this page"), *BEFORE[2:]]))
    project.sync()

    after = project.read(f"de/{name}")
    changes = [line for line in difflib.ndiff(before.splitlines(True), after.splitlines(True)) if line[0] in "+-"]
    assert {line[0] for line in changes} == {"+"}
    assert after.index("AGB") < after.index("SHARE THIS PAGE") < after.index("Bis zu")
    assert after.count("\r\n") == after.count("\n") * (spelt is not str)


@pytest.mark.parametrize("name", [name for name in SAMPLES if name not in ("a.xlsx", "a.docx")])
def test_an_edit_of_a_draft_is_a_correction_once_it_is_approved(tmp_path, name):
    project = started(tmp_path, name)
    project.sync()
    project.write(f"en/{name}", source_of(name, [*BEFORE, ("share", "Share this page")]))
    project.sync()
    project.edit(f"de/{name}", "SHARE THIS PAGE", "Seite teilen")
    project.sync()

    if KINDS[name[1:]].has_marks:
        assert project.states()["Share this page"] == "working"
        project.approve()
        project.sync()
    assert project.states()["Share this page"] == "edited"
    assert texts(project)["Share this page"] == "Seite teilen"
    assert (project.savings()["reviewed"], project.savings()["accepted"]) == (1, 0)
