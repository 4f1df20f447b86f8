"""A team adds a memory and corrections to a served model, through the command line."""

import json
import random
from pathlib import Path

import pytest
from click.testing import CliRunner

from components.metrics.scoring import score
from pipeline.api import Detailed, Translator
from pipeline.config import load_job
from pipeline.demo.project import write_pairs
from pipeline.orchestrators import airflow_task, kubeflow_spec
from tests.pipeline.conftest import CONFIG


@pytest.fixture
def run(config, transloom):
    config.write_text(config.read_text().replace("data: {", "memory: {exact: true}\ndata: {corrections: fixes, "))
    (config.parent / "fixes").mkdir()

    def run(*arguments, code=0):
        done = transloom("run", config, "--json", *arguments, code=code)
        return json.loads(done.stdout) if done.stdout else done.stderr

    return run


def test_corrections_are_served_without_training_and_a_test_set_in_the_memory_raises_no_score(
    config, run, first_run, material, page
):
    # The served model cannot know these references, so an entry that was not hidden would raise its score.
    secret = [(source, f"{target} Really, I mean it.") for source, target in material.test[:20]]
    write_pairs(config.parent / "test.tsv", secret)
    write_pairs(config.parent / "corpus/test.tsv", secret[:10])
    corrections = [*secret[10:], *((source, "<br>Not so.") for source, _ in material.train[:10])]
    write_pairs(config.parent / "fixes/a.tsv", [(secret[10][0], "Replaced."), *corrections])

    result = run()

    assert (result["status"], result["work"]) == ("published", "export")
    assert (result["corrections"], result["memory"]) == (
        {"given": 21, "served": 20},
        {"entries": len(material.train) + 21},
    )
    assert [scored["comparison"]["candidate"] for scored in result["sets"]] == [
        scored["comparison"]["baseline"] for scored in result["sets"]
    ]
    assert result["bleu"] < 70
    approved = dict([*material.train[:200], *secret, *corrections])
    assert Translator(config).translate(approved) == list(approved.values())
    page.goto(Path(result["report"]).as_uri())
    assert "20 of the 21 corrections" in page.inner_text("#memory")
    assert "Replaced.\tNot served." in page.inner_text("#memory tr:nth-child(2)")
    assert "<br>Not so.\tServed" in page.inner_text("#memory")


@pytest.mark.slow
def test_new_pairs_join_the_memory_without_a_gain_and_a_harmful_drop_stays_out(config, run, material, transloom):
    write_pairs(config.parent / "corpus/b.tsv", few := material.questions[:4])
    assert "memory.max_entries is 100." in run("--set=memory.max_entries=100", code=2)

    config.write_text(f"{config.read_text()}\ndecoding: {{engine: ctranslate2}}")
    first = run("--set=training.finetune_steps=5")

    assert {scored["comparison"]["difference"] for scored in first["engine"]["graph_sets"]} == {0}
    assert (first["status"], first["work"], first["kept_weights"]) == ("published", "finetune", True)
    assert [pending["change"] for pending in first["pending"]] == ["new_pairs"]
    weights = [Path(first["model_dir"]).with_name(version) / "assets.extra/weights.npz" for version in "12"]
    assert weights[0].read_bytes() == weights[1].read_bytes()
    assert Translator(config).translate(dict(few)) == list(dict(few).values())

    sources, targets = zip(*material.questions[4:], strict=True)
    write_pairs(
        config.parent / "corpus/c.tsv", zip(sources, random.Random(0).sample(targets, len(targets)), strict=True)
    )
    write_pairs(config.parent / "fixes/a.tsv", [(few[0][0], "Corrected.")])
    second = run("--set=cleaning={misaligned: false}", "--set=training.finetune_steps=60")

    assert (second["status"], second["kept_weights"], second["memory"]) == ("published", True, first["memory"])
    assert second["held"] == {str(config.parent / "corpus/c.tsv"): len(sources)}
    assert Translator(config).translate([few[0][0]]) == ["Corrected."]


@pytest.mark.slow
def test_a_new_entry_reaches_its_neighbours_without_training_and_a_test_pair_is_never_its_own_match(
    config, run, material, transloom, page
):
    config.write_text(config.read_text().replace("exact: true", "exact: true, fuzzy: true"))
    asked = dict(material.questions[:60])
    write_pairs(config.parent / "test.tsv", asked.items())
    first = run("--set=gate.require=no_regression", "--set=gate.tolerance=100")
    assert (first["status"], first["work"]) == ("published", "retrain")

    write_pairs(config.parent / "fixes/test.tsv", asked.items())
    # Their own entries would give 100. Hidden ones can only change which of two equally close entries is found.
    assert run()["bleu"] == pytest.approx(first["bleu"], abs=2)

    write_pairs(config.parent / "fixes/others.tsv", material.questions[60:])
    (config.parent / "fixes/test.tsv").unlink()
    third = run("--set=gate.tolerance=100")  # Corrections alone would not have it scored again.

    assert (third["status"], third["work"]) == ("published", "export")
    assert third["bleu"] != first["bleu"]  # A toy model gains little. The benchmarks have a real one's gain.
    lines = transloom("translate", config, "--json", stdin="\n".join(asked)).stdout.splitlines()
    rows = [json.loads(line) for line in lines]
    assert score([row["translation"] for row in rows], [list(asked.values())], "en").bleu == pytest.approx(
        third["bleu"], abs=0.01
    )
    assert [Detailed(*map(row.get, Detailed._fields)) for row in rows] == [
        row._replace(confidence=pytest.approx(row.confidence, rel=1e-3)) for row in Translator(config).detailed(asked)
    ]
    matches = [(row["match_source"], row["match_target"]) for row in rows]
    assert {*matches} <= {*material.questions[60:], *material.train}
    assert sum(match in material.questions for match in matches) > len(asked) / 2
    page.goto(Path(third["report"]).as_uri())
    assert sum(map(int, page.locator("#closeness td:nth-child(2)").all_inner_texts())) == len(asked)


def test_a_dag_runs_on_when_the_configuration_gains_or_loses_a_memory(tmp_path, material):
    (config := tmp_path / "job.yaml").write_text(CONFIG)
    write_pairs(tmp_path / "test.tsv", material.test[:5])
    write_pairs(tmp_path / "corpus/a.tsv", material.train[:500])

    def task(step, *settings):
        return (
            CliRunner().invoke(airflow_task.main, [str(config), "--attempt=a", f"--step={step}", *settings]).exit_code
        )

    steps = ("Plan", "Ingest", "Vocabulary", "Tokenize")
    assert [task(step, "--set=memory.exact=true") for step in steps] == [0] * 4
    assert list(tmp_path.glob("workspace/state/toy/artifacts/a/Memory/*/*/entries.json"))
    assert task("Memory") == 0


def test_kubeflow_runs_the_memory_step_before_training(tmp_path):
    (tmp_path / "job.yaml").write_text(CONFIG + "workspace: s3://bucket/mt\nmemory: {exact: true}")

    tasks = kubeflow_spec._compile(load_job(tmp_path / "job.yaml"), "image")["root"]["dag"]["tasks"]

    assert "Memory" in tasks["Tokenize"]["dependentTasks"]
    assert tasks["Export"]["inputs"]["artifacts"]["memory"]["taskOutputArtifact"]["producerTask"] == "Memory"
