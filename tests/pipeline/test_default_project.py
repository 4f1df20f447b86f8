"""The life of the project that `init` writes, through the command line, from a tiny checkpoint with random weights."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from safetensors.numpy import load_file, save_file

from pipeline.api import Translator
from pipeline.demo.project import write_pairs
from serving.client import translate
from serving.engines.session import LoadedModel
from serving.version import VersionFolder

COMMIT = "a" * 40
# Random weights would never end a sentence. And a training this slow changes nothing.
QUICK = [
    "data.settle_seconds=0",
    "keep.versions=9",
    "decoding.max_output_length=16",
    "training={steps: 2, learning_rate: 1.0e-9}",
]


@pytest.fixture(scope="module")
def life(tmp_path_factory, transloom, marian_folder, generated):
    """Each event's JSON, in the order in which they happen."""
    folder = tmp_path_factory.mktemp("default")
    repository = folder / "hub/models--Helsinki-NLP--opus-mt-zh-en"
    file = shutil.copytree(marian_folder, repository / "snapshots" / COMMIT) / "model.safetensors"
    # A model that has no opinion follows the memory's close matches.
    weights = load_file(file)
    last = ("final_logits_bias", "model.decoder.layers.0.final_layer_norm")
    save_file({name: array * 0.01 if name.startswith(last) else array for name, array in weights.items()}, file)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(COMMIT)
    project, life = folder / "project", SimpleNamespace()

    def command(name, *arguments):
        settings = [f"--set={setting}" for setting in QUICK]
        return json.loads(transloom(name, project / "transloom.yaml", "--json", *settings, *arguments).stdout)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("HF_HUB_CACHE", str(folder / "hub"))
        transloom("init", project)
        life.first_day = command("run")
        write_pairs(project / "corpus/a.tsv", generated[:2_000])
        write_pairs(project / "corrections/a.tsv", [("你好 {name}", "Hello, {name}")])
        life.drop = command("run")
        write_pairs(project / "corrections/b.tsv", [(generated[0].chinese, "<br>Not so.")])
        life.correction = command("run")
        life.promotion = command("promote", "--run", life.drop["run"])
        life.rollback = command("rollback")
        life.again = command("run")
        life.history = command("history")
    return life


def version_of(event):
    return VersionFolder(Path(event["model_dir"]))


def outcomes(event):
    return [event["parts"][part]["outcome"] for part in ("weights", "decoding", "memory")]


def test_the_first_day_serves_the_pretrained_model(life):
    day = life.first_day

    assert (day["status"], day["work"], day["pending"]) == ("published", "pretrained", [])
    assert (day["pretrained"]["name"], day["memory"]) == ("Helsinki-NLP/opus-mt-zh-en", {"entries": 0})
    assert version_of(day).ctranslate2.exists()


def test_a_drop_that_trains_in_vain_joins_the_memory_after_its_correction(life):
    drop = life.drop

    assert (drop["status"], drop["work"], drop["kept_weights"]) == ("published", "adapt", True)
    assert (outcomes(drop), drop["version"]) == (["rejected", "unchanged", "passed"], 3)
    assert (drop["memory"], [change["change"] for change in drop["pending"]]) == ({"entries": 2_001}, ["new_pairs"])
    assert (drop["engine"]["name"], drop["engine"]["graph_sets"]) == ("ctranslate2", [])
    assert "so version 3 has the weights that were served" in Path(drop["report"]).read_text()


def test_the_memorys_gain_is_not_credited_to_the_weights(life):
    (by_the_memory,), (by_the_weights,) = life.drop["sets"], life.drop["candidate_sets"]

    assert by_the_memory["comparison"]["p_better"] < 0.05 < by_the_weights["comparison"]["p_better"]
    assert pytest.approx(by_the_weights["comparison"]["baseline"]) == by_the_memory["bleu"]
    assert by_the_memory["bleu"] == life.drop["baselines"]["pretrained"]
    assert by_the_weights["standing"] != "better"


def test_a_correction_takes_no_trace_no_new_weights_and_no_step_of_the_graph(life, page):
    first, corrected = version_of(life.first_day), version_of(life.correction)

    assert (life.correction["status"], life.correction["work"]) == ("published", "export")
    assert (life.correction["pending"], life.correction["bleu"]) == (life.drop["pending"], life.drop["bleu"])
    assert corrected.graph.read_bytes() == version_of(life.drop).graph.read_bytes()
    assert corrected.weights_digest() == first.weights_digest()
    assert all(file.stat().st_nlink > 1 for file in corrected.shareable())
    assert not list(corrected.path.parents[2].glob("state/*/artifacts/*/Plan"))[2:]
    page.goto(Path(life.correction["report"]).as_uri())
    assert "<br>Not so.\tServed" in page.inner_text("#memory")
    assert "Read before these corrections" in page.inner_text("#data")


def test_a_promotion_and_a_rollback_move_the_weights_and_keep_the_corrections(life, generated):
    asked, expected = ["你好 %s", generated[0].chinese, generated[1].chinese], ["Hello, %s", "<br>Not so."]
    expected.append(generated[1].english)
    promoted, restored = version_of(life.promotion), version_of(life.rollback)

    assert (promoted.manifest().training["steps"], life.promotion["pending"]) == (2, [])
    assert restored.weights_digest() == version_of(life.first_day).weights_digest() != promoted.weights_digest()
    assert Translator(promoted.path).translate(asked) == expected
    assert list(translate(LoadedModel(restored.path, warm_up=False), asked)) == expected  # As TF Serving does.


def test_no_run_undoes_the_rollback_and_each_event_has_one_record(life):
    assert (life.again["status"], life.again["pending"]) == ("unchanged", life.rollback["pending"])
    assert [change["change"] for change in life.again["pending"]] == ["new_pairs"]
    assert [run["status"] for run in life.history["runs"]] == [
        *["published"] * 3,
        "promoted",
        "rolled_back",
        "unchanged",
    ]
