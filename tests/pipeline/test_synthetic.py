"""A team distils its served model, and back-translates with it, through the command line."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from components.corpus.hashing import source_key
from components.models.second_models import TranslationCache
from model.tokenizer import Tokenizer
from model.tokens import BACK_TRANSLATED
from pipeline.api import Translator
from pipeline.config import load_job
from pipeline.demo.project import write_pairs
from pipeline.orchestrators import kubeflow_spec
from serving.version import VersionFolder

STUDENT = """
name: student
languages: {source: zh, target: en}
data: {train: few.tsv, settle_seconds: 0}
vocabulary: {size: 700}
model: {preset: student, encoder_layers: 2, decoder_layers: 1, width: 48, feed_forward: 96}
training: {steps: 30, batch_tokens: 512}
decoding: {beam_size: 1, max_output_length: 24}
memory: {exact: true}
synthetic:
  distil: {text: chinese.txt, model: job.yaml}
"""
REVERSED = """
name: reversed
languages: {source: en, target: zh}
data: {train: {path: few.tsv, columns: [2, 1]}, settle_seconds: 0}
vocabulary: {size: 700}
model: {layers: 1, width: 32, feed_forward: 64}
training: {steps: 10, finetune_steps: 5, batch_tokens: 512}
decoding: {beam_size: 1, max_output_length: 16}
synthetic:
  back_translate: {text: chinese.txt, model: job.yaml}
"""


@pytest.fixture
def folder(config, material):
    """Holds the served zh-en model, and text that has every one of the few pairs' sources, the held-out ones too."""
    # A mark that the first model never writes tells people's translations from its own.
    write_pairs(config.parent / "few.tsv", [(source, f"{target} Yes.") for source, target in material.test])
    lines = [pair.chinese for pair in material.test + material.train[:1_500]]
    (config.parent / "chinese.txt").write_text("\n".join(lines), "utf-8")
    (config.parent / "student.yaml").write_text(STUDENT)
    (config.parent / "reversed.yaml").write_text(REVERSED)
    return config.parent


def artifact(folder, result, name, step, file):
    attempt = json.loads(Path(result["record"]).read_text())["attempt"]
    (path,) = (folder / "workspace/state" / name / "artifacts" / attempt / step).glob(f"*/*/{file}")
    return path


def trained_and_held_out(folder, result, name):
    """Returns the text of the token ids that Train was given, and the pairs that the run validated and tested on."""
    tokenizer = Tokenizer.read(artifact(folder, result, name, "Vocabulary", "sentencepiece.model").parent)
    rows = pq.read_table(artifact(folder, result, name, "Tokenize", "train.parquet")).to_pylist()
    trained = [
        (
            tokenizer.source.decode([token for token in row["source"] if token != BACK_TRANSLATED]),
            tokenizer.target.decode(row["target"]),
            row["source"][0] == BACK_TRANSLATED,
        )
        for row in rows
    ]
    sets = (
        artifact(folder, result, name, "Ingest", "dev.parquet"),
        artifact(folder, result, name, "Ingest", "test-0.parquet"),
    )
    return trained, [(row["source"], row["target"]) for path in sets for row in pq.read_table(path).to_pylist()]


def assert_apart(trained, held_out):
    assert len(held_out) == 20
    keys = {source_key(side) for pair in held_out for side in pair}
    assert not keys & {source_key(side) for source, target, _ in trained for side in (source, target)}


@pytest.mark.slow
def test_no_synthetic_pair_is_a_reference_or_an_entry_and_no_held_out_text_is_trained_on(
    folder, transloom, material, request
):
    result = json.loads(transloom("run", folder / "student.yaml", "--json").stdout)

    made = result["synthetic"]["distil"]
    assert result["pairs"] == {"train": 180, "dev": 10, "test": 10, "synthetic": made["pairs"]}
    assert (made["model"], made["translated"], made["dropped"]["duplicate"]) == ("toy, version 1", 1_680, 180)
    assert made["dropped"]["held_out"] >= 20
    assert made["pairs"] + sum(made["dropped"].values()) == 1_700 + 180
    trained, held_out = trained_and_held_out(folder, result, "student")
    assert_apart(trained, held_out)
    assert all(target.endswith(" Yes.") for _, target in held_out)
    by_the_teacher = {source: target for source, target, is_tagged in trained[180:] if not is_tagged}
    assert len(by_the_teacher) == made["pairs"] > 1_600
    assert sum(by_the_teacher.get(source) == target for source, target in material.train[:1_500]) > 1_300

    assert result["memory"] == {"entries": 200}
    asked = [material.test[0].chinese, *(pair.chinese for pair in material.train[:20])]
    answers = Translator(folder / "student.yaml").detailed(asked)
    assert [answer.origin for answer in answers] == ["memory"] + ["model"] * 20

    teacher, student = result["teacher"]["teacher"], result["teacher"]["student"]
    assert student["bleu"] == result["bleu"] < teacher["bleu"]
    page = request.getfixturevalue("page")  # Only now, so that all of the above also runs without Chromium.
    page.goto(Path(result["report"]).as_uri())
    assert page.locator("#teacher td:nth-child(3)").all_inner_texts() == [
        f"{teacher['bleu']:.2f}",
        f"{result['bleu']:.2f}",
    ]
    assert f"{made['pairs']:,} pairs" in page.inner_text("#synthetic")
    assert json.loads(transloom("run", folder / "student.yaml", "--json").stdout)["status"] == "unchanged"


@pytest.mark.orchestrator
def test_a_killed_run_goes_on_and_a_later_one_on_flink_translates_only_new_text(folder, transloom, material):
    config, state = folder / "reversed.yaml", folder / "workspace/state/reversed"
    command = [Path(sys.executable).with_name("transloom"), "run", config]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(state.glob("second_models/*/translations/part-*")):
            time.sleep(0.01)
        process.kill()
    (cache,) = state.glob("second_models/*/translations")
    done = sum(len(table) for _, table in TranslationCache(cache).parts())
    assert 0 < done < 1_680

    first = json.loads(transloom("run", config, "--json").stdout)

    assert first["synthetic"]["back_translate"]["translated"] == 1_680 - done
    trained, held_out = trained_and_held_out(folder, first, "reversed")
    assert_apart(trained, held_out)
    assert [is_tagged for *_, is_tagged in trained] == [False] * 180 + [True] * first["pairs"]["synthetic"]

    # The same weights in another place are the same model.
    version = shutil.move(folder / "workspace/serving/toy/1", folder / "saved")
    with (folder / "chinese.txt").open("a", encoding="utf-8") as file:
        file.writelines(f"\n{pair.chinese}" for pair in material.train[1_500:2_100])
    settings = ["--set=beam={runner: flink, parallelism: 2}", "--set=gate={require: no_regression, tolerance: 100}"]
    second = json.loads(
        transloom("run", config, "--json", f"--set=synthetic.back_translate.model={version}", *settings).stdout
    )

    made = second["synthetic"]["back_translate"]
    assert (second["work"], made["translated"]) == ("finetune", 600)
    assert made["digest"] == first["synthetic"]["back_translate"]["digest"]
    cached = {
        row["text"]: row["translation"] for _, table in TranslationCache(cache).parts() for row in table.to_pylist()
    }
    assert sum(cached[source] == target for source, target in material.train[1_500:2_100]) > 520


@pytest.mark.slow
def test_a_public_teacher_needs_no_pairs(folder, transloom, marian_folder):
    settings = ["data={test: few.tsv}", f"synthetic.distil.model={marian_folder}", "synthetic.distil.beam_size=1"]
    # The teacher's weights are random, so these rules would drop all that it writes.
    settings += ["cleaning={length_ratio: false, wrong_language: false, placeholders: false}"]

    done = transloom("run", "student.yaml", "--json", *(f"--set={setting}" for setting in settings), cwd=folder)
    result = json.loads(done.stdout)

    assert (result["status"], result["pairs"]["train"], result["memory"]) == ("published", 0, {"entries": 0})
    assert result["pairs"]["synthetic"] > 1_000
    assert VersionFolder(Path(result["model_dir"])).manifest().pretrained is None


def test_a_second_model_in_the_wrong_direction_is_refused_at_once(folder, transloom):
    wrong = "--set=synthetic.distil={model: job.yaml}"

    refusal = transloom("run", folder / "reversed.yaml", wrong, cwd=folder, code=2).stderr

    assert "synthetic.distil.model: toy translates zh to en. Give a model that translates en to zh." in refusal


def test_kubeflow_gives_the_synthetic_pairs_only_to_the_steps_that_may_have_them(folder):
    job = load_job(folder / "student.yaml", ["workspace=s3://bucket/mt"])

    tasks = kubeflow_spec._compile(job, "image")["root"]["dag"]["tasks"]

    takers = {name for name, task in tasks.items() if "Synthesize" in task.get("dependentTasks", ())}
    assert takers == {"Vocabulary", "Tokenize", "Publish"}
