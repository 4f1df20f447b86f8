"""`transloom terms`, without TensorFlow, a model or a run."""

import json
from pathlib import Path

import pytest

from components.corpus.glossaries.reading import read_glossary
from components.corpus.glossaries.writing import SUFFIXES, write_glossary
from components.corpus.readers import Pair
from components.corpus.terms.proposals import find_terms
from components.dataset.approved_pairs import approved_pairs
from components.workspace.folders import Workspace
from components.workspace.kept_breaches import KeptBreaches
from pipeline.config import load_job
from serving.corrections import Correction
from serving.settings import Languages
from serving.text.python_terms import Breach, Terminology
from tests.pipeline.test_commands import light

POST_EDITS = Path(__file__).parents[3] / "shared/data/sap-en-de/post-edits.tsv"
NOUNS = {
    "child page": ("Unterseite", "子页面"),
    "page": ("Seite", "页面"),
    "group": ("Gruppe", "小组"),
    "task": ("Aufgabe", "任务"),
    "role": ("Rolle", "角色"),
    "language": ("Sprache", "语言"),
}
FRAMES = [
    ("Delete the {}", "Die {} löschen", "删除{}"),
    ("Delete %d {}s", "%d {}n löschen", "删除 %d 个{}"),
    ("&Edit this {}", "Diese {} &bearbeiten", "编辑此{}"),
    ("There are no <b>{}s</b>.", "Es gibt keine <b>{}n</b>.", "没有<b>{}</b>。"),
    ("Select a {}.", "Wählen Sie eine {} aus.", "请选择{}。"),
    ("Delete a {}", "Eine {} löschen", "删除一个{}"),
    ("Select this {}.", "Wähle diese {} aus.", "请选择此{}。"),
    ("Edit the {}", "Die {} bearbeiten", "编辑{}"),
    ("=The {} is locked", "=Die {} ist gesperrt", "={}已锁定"),
]
ROWS = [
    [frame.format(noun) for frame, noun in zip(frames, (term, *translations), strict=True)]
    for term, translations in NOUNS.items()
    for frames in FRAMES
]
ROWS += [["Delete the task", "Den Auftrag löschen", "删除任务"], ["Delete a task", "Einen Auftrag löschen", "删除任务"]]


@pytest.fixture
def project(tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corrections").mkdir()
    (tmp_path / "corpus/a.tsv").write_text("".join("\t".join(row) + "\n" for row in [["en", "de", "zh"], *ROWS]))
    (tmp_path / "job.yaml").write_text(
        "{name: m, languages: {source: en, target: de}, data: {train: corpus, corrections: corrections}}"
    )
    return tmp_path


def terms(project, *arguments):
    done = light("terms", "job.yaml", "--json", *arguments, cwd=project)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def proposed(found):
    return {one["term"]: one["translation"] for one in found["proposed"]}


def test_it_proposes_base_forms_in_a_file_that_is_a_glossary_and_names_what_is_inconsistent(project):
    (found,) = terms(project, "--out", "terms.csv")

    wanted = {term: german for term, (german, _) in NOUNS.items()} | {"delete": "löschen", "select": "auswählen"}
    assert proposed(found).items() >= wanted.items()
    assert not {"child", "the", "this", "delete the page"} & proposed(found).keys()
    assert read_glossary(str(project / "terms.csv"), Languages("en", "de")) == proposed(found)
    (task,) = found["inconsistent"]
    assert [(use["translation"], use["pairs"]) for use in task["translations"]] == [("Aufgabe", 9), ("Auftrag", 2)]
    assert task["translations"][1]["example"].items() >= {"target": "Einen Auftrag löschen", "line": 57}.items()
    assert not (project / "workspace").exists()

    before, again = (project / "terms.csv").read_bytes(), light("terms", "job.yaml", "--out", "terms.csv", cwd=project)
    assert (again.returncode, (project / "terms.csv").read_bytes()) == (2, before)
    assert "terms.csv exists" in again.stderr


def test_it_leaves_out_the_glossarys_terms_and_lists_what_breaks_them_unless_that_is_corrected_or_kept(project):
    (project / "terms.tsv").write_text("task\tAufgabe\n")
    setting = "--set=decoding.glossary=terms.tsv"

    shown = light("terms", "job.yaml", setting, "--top", "1", cwd=project).stdout

    assert "break the glossary: the first 1 of 2" in shown
    assert "corpus/a.tsv:56: 'task' should be 'Aufgabe'\n    Delete the task → Den Auftrag löschen" in shown

    (project / "corrections/a.tsv").write_text("Delete a task\tAufgabe löschen\nA task\tEin Job\n")
    kept = Correction("Delete the task", "Den Auftrag löschen")
    KeptBreaches.add(Workspace(load_job(project / "job.yaml")), kept, [Breach("task", "Aufgabe")])
    (found,) = terms(project, setting)

    assert [one["target"] for one in found["breaches"]] == ["Ein Job"]
    assert "task" not in proposed(found)


def test_each_target_gets_its_own_file_also_one_without_spaces_or_a_lemmatiser(project):
    german, chinese = terms(project, "--set=languages.target=[de, zh]", "--out", "terms.xlsx")

    assert (german["name"], chinese["written"]) == ("m-de", "terms.zh.xlsx")
    assert proposed(chinese).items() >= {"group": "小组", "role": "角色", "language": "语言"}.items()
    assert read_glossary(str(project / "terms.zh.xlsx"), Languages("en", "zh")) == proposed(chinese)


def test_a_large_file_leaves_room_for_a_small_one_and_excluded_pairs_stay_out(project):
    (project / "corpus/b.tsv").write_text("Open it\tÖffne es\nClose it\tSchließe es\n")
    (project / "gone.tsv").write_text("Close it\tSchließe es\n")

    found = approved_pairs(Workspace(load_job(project / "job.yaml", [f"data.exclude={project}/gone.tsv"])), 10)

    assert (len(found.pairs), found.passed_over, found.pairs[-1].pair.source) == (9, len(ROWS) - 8, "Open it")


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("languages", [("en", "id"), ("no", "zh-Hans"), ("pt-BR", "en"), ("en-US", "en-GB")])
def test_the_written_file_is_read_back_for_any_languages(tmp_path, suffix, languages):
    rows = [("source", "target", 9, "aim (2), goal (2)"), ("size", "Größe", 3, "")]

    write_glossary(path := tmp_path / f"terms{suffix}", rows, Languages(*languages))

    assert read_glossary(str(path), Languages(*languages)) == {"source": "target", "size": "Größe"}


@pytest.mark.parametrize("pairs", [[], [Pair("%s", "%s")], [Pair("word " * 10_000, "Wort " * 10_000)]], ids=len)
def test_pairs_without_words_to_align_have_no_terms(pairs):
    languages = Languages("en", "de")

    assert find_terms(pairs, languages, Terminology({}, languages)) == ([], [])


@pytest.mark.skipif(not POST_EDITS.exists(), reason="It needs the post-edits.")
def test_it_finds_the_terms_of_real_documentation():
    languages, pairs = Languages("en", "de"), [Pair(*line.split("\t")) for line in POST_EDITS.read_text().splitlines()]

    best = find_terms(pairs, languages, Terminology({}, languages)).proposed[:100]

    wanted = {("data", "Daten"), ("measure", "Kennzahl"), ("table", "Tabelle"), ("value", "Wert")}
    assert {(term.text, term.usages[0].text) for term in best} >= wanted
