"""The project's own files of corrections and removals."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from components.dataset.inputs import hashes_of
from components.dataset.intake import read_inputs
from components.workspace import correction_files
from components.workspace.correction_files import HELD, CorrectionFiles
from components.workspace.folders import Workspace
from model.errors import InputError
from serving.corrections import Correction


@pytest.fixture
def files(project):
    (project.folder / "corrections").mkdir()
    project.overrides = ["data.corrections=corrections"]
    return CorrectionFiles.required(project.workspace)


def pairs_of(file):
    return [pair[:2] for pair in file.read().by_number.values()]


def test_a_correction_is_a_line_of_json_and_a_broken_one_is_stored_but_held(files):
    held = files.store([Correction(" Cafe\u0301\n", 'a "b"\u2028\nc', "verb", "one"), Correction("Open %s", "Öffnen")])

    assert held == ["", HELD]
    assert list(map(json.loads, files.corrections.path.read_bytes().splitlines())) == [
        {"source": "Café", "target": 'a "b"\u2028\nc', "context": "verb", "plural_form": "one"},
        {"source": "Open %s", "target": "Öffnen", "context": "", "plural_form": ""},
    ]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (Correction(" ", "x"), "source is empty"),
        (Correction("x", ""), "target is empty"),
        (Correction("x", 5), "target must be text"),
        (Correction("x\udcff", "y"), "source must be text"),
        (Correction("x", "y" * 100_001), "more than 100,000 bytes"),
        (Correction("x", "y", "c" * 5_000), "context has more than"),
        (Correction("x", "y", "", "dual"), "one of zero, one, two"),
        (Correction("Open the file", "[needs review] Datei öffnen"), "without that marker"),
    ],
)
def test_a_bad_correction_is_refused_with_its_whole_batch(files, given, message):
    with pytest.raises(InputError, match=message):
        files.store([Correction("a", "b"), given], [("c", "d")])

    assert not list(files.corrections.path.parent.iterdir())


@pytest.mark.parametrize("overrides", [[], ["data.corrections=corpus/a.tsv"], ["data.corrections=missing"]])
def test_a_project_without_a_folder_is_told_to_make_one(project, overrides):
    with pytest.raises(InputError, match="add `corrections: corrections`"):
        CorrectionFiles.required(Workspace(project.job(*overrides)))


def test_a_full_file_refuses_more(files, monkeypatch):
    monkeypatch.setattr(correction_files, "MAX_FILE_BYTES", 100)
    files.store([Correction("a", "b")])

    with pytest.raises(InputError, match="is full"):
        files.store([Correction("c", "d")])
    assert pairs_of(files.corrections) == [("a", "b")]


def test_a_line_that_is_cut_off_anywhere_costs_no_other(files):
    files.store([Correction("一", "one"), Correction("二", "two")])
    whole = files.corrections.path.read_bytes()
    for end in range(whole.index(b"\n") + 2, len(whole) - 1):
        files.corrections.path.write_bytes(whole[:end])
        assert (pairs_of(files.corrections), files.corrections.read().faulty) == ([("一", "one")], ())
        files.store([Correction("三", "three")])
        assert pairs_of(files.corrections) == [("一", "one"), ("三", "three")]

    inputs = read_inputs(files.workspace)
    assert (len(hashes_of(inputs.corrections, files.workspace)), inputs.unused) == (2, [])
    assert [f"{files.corrections.path}:2: this is no line" in warning for warning in inputs.warnings] == [True]


def test_writers_at_once_lose_nothing(files):
    def write(number):
        CorrectionFiles.required(files.workspace).store([Correction(f"s{number}", "t")], [(f"r{number}", "t")])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, range(20)))

    assert {*pairs_of(files.corrections), *pairs_of(files.removals)} == {
        (f"{k}{n}", "t") for k in "sr" for n in range(20)
    }


def test_a_removal_holds_until_its_pair_is_a_correction_again_and_a_fault_in_its_file_is_an_error(files):
    files.store(removals=[("a", "b"), ("c", "d"), ("a ", "b")])
    assert pairs_of(files.removals) == [("a", "b"), ("c", "d")]

    files.store([Correction("a", "b", "verb")])
    assert pairs_of(files.removals) == [("c", "d")]
    assert len(hashes_of(read_inputs(files.workspace).exclude, files.workspace)) == 1

    files.removals.path.write_text('{"source": "c"\n')
    with pytest.raises(InputError, match=r"removals.zh-en.jsonl:1: this is no line"):
        read_inputs(files.workspace)


def test_each_target_reads_only_its_own_and_never_by_their_language(project, files):
    british = Workspace(project.job("languages.target=en-GB", "name=gb"))
    backwards = [Correction(f"This is sentence number {number}.", f"这是第 {number} 句话。") for number in range(30)]
    files.store(backwards)

    ours, theirs = read_inputs(files.workspace), read_inputs(british)

    assert hashes_of(ours.corrections, files.workspace).tolist() == files.corrections.read().hashes.tolist()
    assert (ours.warnings, theirs.corrections) == ([], [])
