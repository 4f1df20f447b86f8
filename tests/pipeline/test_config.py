from pathlib import Path

import pytest

from components.settings import CorpusEntry
from model.errors import InputError
from pipeline.config import load_job

MINIMAL = "name: m\nlanguages: {source: no, target: en}\ndata:\n  train: a.tsv\n"


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides, encoding="utf-8"):
        (tmp_path / "job.yaml").write_text(text, encoding)
        return load_job(tmp_path / "job.yaml", overrides)

    return load


def test_paths_start_at_the_file_and_those_of_set_at_the_current_folder(load, tmp_path):
    job = load(MINIMAL + "  test: [t.tsv, {source: t.no, target: t.en}]\n", "data.dev=d.tsv")

    assert job.workspace == str(tmp_path / "workspace")
    assert job.data.train == (CorpusEntry(str(tmp_path / "a.tsv")),)
    assert job.data.test[1] == CorpusEntry(source=str(tmp_path / "t.no"), target=str(tmp_path / "t.en"))
    assert job.data.dev == (CorpusEntry(str(Path.cwd() / "d.tsv")),)


def test_set_replaces_the_whole_key(load):
    job = load(MINIMAL + "model: {preset: small, heads: 8}\n", "model={layers: 1}", "training.learning_rate=1e-3")

    assert (job.model.preset, job.model.heads, job.model.shape().decoder_layers) == ("tiny", None, 1)
    assert job.training.learning_rate == 0.001


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_windows_with_empty_sections_is_the_same(load, encoding):
    assert load((MINIMAL + "  dev:\ntraining:\nworkspace:\n").replace("\n", "\r\n"), encoding=encoding) == load(MINIMAL)


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ("trainig: {steps: 5}", r"job\.yaml:5: trainig is not a setting\. Did you mean training\?"),
        ("training:\n  seed: 2\n  step: 5", r"job\.yaml:7: .*Did you mean training\.steps\?"),
        ("steps: 5", r"Did you mean training\.steps\?"),
        ("  test: {path: a, colums: [1, 2]}", r"Did you mean data\.test\.columns\?"),
        ("  test: {source: a}", "both `source` and `target`"),
        ("  test: {path: a, columns: [0, 1]}", "counted from 1"),
        ("  test: {path: a, encoding: klingon}", "no encoding"),
        ("training: {steps: 0}", r"training\.steps: .*greater than or equal to 1"),
        ("training: {steps: true}", r"training\.steps"),
        ("model: {preset: huge}", "'tiny', 'small', 'base' or 'big'"),
        ("model: {heads: 5}", r"multiple of heads \(5\)"),
        ("model: tiny", "takes a mapping"),
        ("name: again", r"job\.yaml:5: .*duplicate key"),
        ("model: [", "not valid YAML"),
        pytest.param("model: " + "[" * 5_000, "not valid YAML", id="nesting"),
    ],
)
def test_a_fault_is_told_with_its_line_and_fix(load, addition, message):
    with pytest.raises(InputError, match=message):
        load(MINIMAL + addition)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("training.stepz=5", r"--set training\.stepz: .*Did you mean training\.steps"),
        ("training.steps", "expected KEY=VALUE"),
        ("name=../elsewhere", "letters, digits"),
        ("name.first=x", "has no keys"),
        ("languages.source=not a language", "not a language tag"),
        ("data.train=[]", r"data\.train"),
    ],
)
def test_a_faulty_set_is_named(load, override, message):
    with pytest.raises(InputError, match=message):
        load(MINIMAL, override)


@pytest.mark.parametrize(
    "example", sorted(Path(__file__).parents[2].glob("examples/*.yaml")), ids=lambda path: path.name
)
def test_the_examples_are_valid(example):
    assert load_job(example).model.preset == "tiny"
