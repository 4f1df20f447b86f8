"""Contexts and plural forms on their way from the files to a version's memory."""

import json

import pytest

from components.corpus.cleaning.placeholders import breaks_placeholders
from components.corpus.entries import extras_in
from components.dataset.held_corrections import held_corrections
from components.release.corrected_memory import answered_corrections
from components.release.memory import memory_of_versions
from components.release.upkeep.erase import erase_removed
from components.steps.plan.planning import make_plan
from components.workspace.folders import Workspace
from model.errors import InputError
from serving.documents.plural_forms import PluralForms
from serving.files import children
from serving.savedmodel.replacing import entries_of, senses_of

RUSSIAN = "nplurals=4; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<12 || n%100>14) ? 1 : 2;"
ARABIC = "nplurals=6; plural=n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5;"
OPEN = 'msgctxt "verb"\nmsgid "开"\nmsgstr "Open"\n\nmsgctxt "state"\nmsgid "开"\nmsgstr "On"\n\n'
ALSO_ON = 'msgctxt "light"\nmsgid "开"\nmsgstr "On"\n\n'
FILES = 'msgid "%d 个文件"\nmsgid_plural "%d 个文件"\nmsgstr[0] "One file"\nmsgstr[1] "%d files"\n\n'


@pytest.mark.parametrize(
    ("language", "rule", "categories"),
    [
        ("de_DE", "nplurals=2; plural=n != 1;", "one other"),
        ("ru", RUSSIAN, "one few many other"),
        ("ru", "", "one few many"),
        ("ar", ARABIC, "zero one two few many other"),
        ("ja", "nplurals=1; plural=0;", "other"),
        ("zh", "nplurals=2; plural=n != 1;", "one other"),
        ("fr", "nplurals=3; plural=n<2 ? 0 : n%1000000==0 ? 1 : 2;", "one many other"),
        ("cs", "nplurals=4; plural=n==1 ? 0 : n>=2 && n<=4 ? 1 : 3;", "one few many other"),
        ("sl", "nplurals=4; plural=n%100==1 ? 1 : n%100==2 ? 2 : n%100==3 || n%100==4 ? 3 : 0;", "other one two few"),
    ],
)
def test_each_form_gets_a_category_of_its_own(language, rule, categories):
    assert PluralForms(rule, "LANGUAGE", language).categories(len(categories.split())) == categories.split()


@pytest.mark.parametrize(
    ("source", "target", "form", "breaks"),
    [
        ("%d files", "Two files", "two", False),
        ("%d files", "Some files", "few", True),
        ("%d files", "Some files", "", True),
        ("An hour ago", "%(count)s hour ago", "one", False),
        ("%(count)s hours", "%(cuont)s hour", "one", True),
        ("%(some)s of %(all)s selected", "Nothing is selected", "zero", False),
        ("%(some)s of %(all)s selected", "One is selected", "one", True),
        ("<b>Files</b>", "One file", "one", True),
    ],
)
def test_only_a_form_for_few_numbers_may_spell_its_number_out(source, target, form, breaks):
    assert breaks_placeholders(source, target, form) == breaks


@pytest.fixture
def team(project, generated):
    (project.folder / "fixes").mkdir()
    project.overrides = ["memory.exact=true", "data.corrections=fixes"]
    project.write("test.tsv", generated[400:410])
    (project.folder / "corpus/b.po").write_text(OPEN + ALSO_ON + FILES)
    return project


def correct(project, source, target, **sense):
    with (project.folder / "fixes/a.jsonl").open("a") as file:
        file.write(json.dumps({"source": source, "target": target, **sense}) + "\n")


def served(project, source):
    version = project.workspace.version(project.workspace.served_version())
    entries = zip(*entries_of(version), senses_of(version), strict=True)
    return sorted((" ".join(filter(None, sense)), target) for own, target, sense in entries if own == source)


def test_each_sense_is_an_entry_and_a_form_that_spells_its_number_out_is_not_trained_on(team):
    team.run()

    assert served(team, "开") == [("light", "On"), ("state", "On"), ("verb", "Open")]
    assert served(team, "%d 个文件") == [("one", "One file"), ("other", "%d files")]
    assert ("%d 个文件", "One file") not in team.trained | team.held_out

    team.write("unwanted.tsv", [("%d 个文件", "One file")])
    team.run_whole("data.exclude=unwanted.tsv")
    assert served(team, "%d 个文件") == [("other", "%d files")]
    erase_removed(workspace := Workspace(team.job("data.exclude=unwanted.tsv")))
    folders = [*children(workspace.pairs), *children(workspace.snapshots)]
    assert [target for folder in folders for target in extras_in(folder)["target"].to_pylist()] == [""]


def test_a_programs_text_is_remembered_as_it_was_written_and_a_units_line_break_is_kept(team):
    long = "The geographic information system, with all of its maps and its layers"
    written = {" 按 %s ": "By %s", "咖啡馆": "Cafe\u0301", "图": long}
    (team.folder / "corpus/c.po").write_text("".join(f'msgid "{a}"\nmsgstr "{b}"\n' for a, b in written.items()))
    unit = '<trans-unit><source>满<x ctype="lb"/>换箱</source><target>Full<x ctype="lb"/>Swap</target></trans-unit>'
    (team.folder / "corpus/d.xlf").write_text(
        f'<xliff><file source-language="zh" target-language="en">{unit}</file></xliff>'
    )

    assert team.run().dropped["length_ratio"] == 1

    assert (written | {"满 换箱": "Full Swap", "满<br/>换箱": "Full<br/>Swap"}).items() <= team.memory.items()
    assert {("按 %s", "By %s"), ("咖啡馆", "Caf\xe9")} <= team.trained | team.held_out


def test_the_latest_correction_wins_in_its_own_sense_alone(team, generated):
    team.overrides.append("data.test=test.tsv")
    team.run()

    for target in ("Lit", "Bright", "Lit"):
        correct(team, "开", target, context="light")
        record = team.run_whole()
        assert served(team, "开") == [("light", target), ("state", "On"), ("verb", "Open")]
    assert record.corrections == {"given": 2, "served": 1}
    version = team.workspace.version(record.version)
    rebuilt = memory_of_versions([team.workspace.version(1), version], version.manifest()).text
    assert {(sense.context, rebuilt.targets[entry]) for entry, sense in rebuilt.senses.items() if sense.context} == {
        *served(team, "开")
    }

    correct(team, "开", "Start", context="verb")
    team.write("corpus/c.tsv", generated[410:420])
    team.run()
    assert {target for source, target in team.trained if source == "开"} == {"Lit", "On", "Start"}


def test_a_new_context_for_a_known_pair_reaches_the_memory_without_training(team):
    team.run()
    (team.folder / "corpus/b.po").write_text(OPEN + ALSO_ON.replace("light", "tap") + FILES)

    assert team.run().decision.train == "nothing"

    assert served(team, "开") == [("state", "On"), ("tap", "On"), ("verb", "Open")]


def test_a_correction_that_breaks_its_placeholders_is_held_until_it_is_mended(team, generated):
    team.run()
    correct(team, "开", "Start", context="verb")
    correct(team, "%d 个文件", "%s documents", plural_form="other")
    correct(team, "%d 个文件", "A single file", plural_form="one")
    team.write("corpus/c.tsv", generated[410:420])

    team.carry_out(plan := team.plan())

    assert served(team, "%d 个文件") == [("one", "A single file"), ("other", "%d files")]
    assert not {"%s documents", "A single file"} & {target for _, target in team.trained | team.held_out}
    assert [(pair.line, pair.plural_form) for pair in held_corrections(team.workspace, plan.inputs)] == [(2, "other")]
    assert [warning for warning in plan.inputs.warnings if "a.jsonl:2: 1 correction(s) differ" in warning]
    answered = [(row["line"], row["is_held"], row["answer"]) for row in answered_corrections(plan, team.record)]
    assert answered == [(1, False, "Start"), (3, False, "A single file"), (2, True, "")]

    correct(team, "%d 个文件", "%d documents", plural_form="other")
    assert held_corrections(team.workspace, team.plan().inputs) == []


def test_an_unknown_plural_form_is_refused_by_its_line(team):
    correct(team, "开", "Start")
    correct(team, "%d 个文件", "%d documents", plural_form="plural")

    with pytest.raises(InputError, match=r"a\.jsonl:2: its plural_form is 'plural'"):
        make_plan(team.job(), "attempt")


def test_an_earlier_reading_gets_its_senses_by_rereading_and_nothing_is_trained(team, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("components.dataset.intake.READER_VERSION", 3)
        earlier_release.setattr("components.corpus.formats.po.in_context", lambda row, _: row)
        earlier_release.setattr("components.corpus.readers.Corpus.is_a_programs", False)
        team.run()
    trained, plan = team.trained, team.plan()
    assert plan.unchanged_because
    assert [warning for warning in plan.inputs.warnings if "b.po has contexts or plural forms" in warning]

    assert team.run(reread=True).decision.train == "nothing"

    assert team.trained == trained
    assert served(team, "%d 个文件") == [("one", "One file"), ("other", "%d files")]
