"""Choosing a pretrained model, and the decisions and verdicts that go with one."""

import json
import shutil

import huggingface_hub.constants
import pytest

from components.metrics.baselines import nearest_matches, unbeaten
from components.release.verdicts import TOO_FEW_PAIRS
from components.steps.plan.prefixes import prefix_for
from model.errors import InputError
from model.origin import Pretrained
from model.pretrained.folder import CheckpointFolder
from serving.files import DamagedFileError
from serving.settings import Languages
from tests.checkpoints import write_marian

OPUS_MT = "Helsinki-NLP/opus-mt-zh-en"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Puts a checkpoint into the cache of Hugging Face's own client, which is offline."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))

    def publish(name, folder, commit="a" * 40):
        repository = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        shutil.copytree(folder, repository / "snapshots" / commit)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs/main").write_text(commit)

    return publish


@pytest.fixture
def auto(project, hub, marian_folder):
    hub(OPUS_MT, marian_folder)
    project.overrides = ["model.pretrained=auto"]
    return project


def test_auto_is_pinned_until_a_fresh_start_and_then_needs_no_hub(auto, hub, marian_folder, generated):
    auto.run()
    hub(OPUS_MT, marian_folder, "b" * 40)
    auto.write("corpus/b.tsv", generated[400:500])

    assert auto.plan().pretrained == Pretrained(OPUS_MT, "a" * 40, "cc-by-4.0", ">>eng<< ")
    assert auto.plan(fresh=True).pretrained.revision == "b" * 40
    assert auto.plan(f"model.pretrained={OPUS_MT}@{'a' * 40}", fresh=True).pretrained.revision == "a" * 40
    shutil.rmtree(auto.folder / "hub")
    assert auto.run().decision.work == "finetune"
    assert auto.plan(f"model.pretrained={OPUS_MT}").unchanged_because


def test_auto_falls_back_on_t5_only_where_that_covers_the_pair(project, hub, t5_folder):
    hub("google-t5/t5-small", t5_folder)
    # With `columns`, the corpus's text is not held against the languages.
    project.overrides = ["model.pretrained=auto", "model.prefix=into", "data.train={path: corpus, columns: [1, 2]}"]

    assert project.plan("languages={source: en, target: fr-CA}").pretrained.name == "google-t5/t5-small"
    with pytest.raises(InputError, match=rf"{OPUS_MT} cannot be downloaded \(HF_HUB_OFFLINE is set\)"):
        project.plan()
    with pytest.raises(InputError, match=r"model\.pretrained: some/model cannot be downloaded.*give its folder"):
        project.plan("model.pretrained=some/model")


@pytest.mark.parametrize("size", ["model.preset=tiny", "model.layers=1", "model.width=64", "vocabulary.size=900"])
def test_auto_yields_to_a_size(auto, size):
    plan = auto.plan(size)

    assert plan.pretrained is None
    assert f"new weights: {size.partition('=')[0]} describes a model of your own" in plan.inputs.warnings[0]


def test_adding_auto_to_a_served_model_changes_nothing_and_a_name_needs_a_fresh_start(served, hub, marian_folder):
    hub(OPUS_MT, marian_folder)

    assert served.plan("model.pretrained=auto").unchanged_because
    with pytest.raises(InputError, match=f"model.pretrained went from none to {OPUS_MT}.*--fresh"):
        served.plan(f"model.pretrained={OPUS_MT}")
    with pytest.raises(InputError, match=r"Remove model\.width, or model\.pretrained"):
        served.plan(f"model.pretrained={OPUS_MT}", "model.width=64", fresh=True)
    assert served.run("model.pretrained=auto", fresh=True).decision.work == "adapt"
    with pytest.raises(InputError, match=r"model\.pretrained went from Helsinki.* to none"):
        served.plan()
    with pytest.raises(InputError, match=r"model\.pretrained went from Helsinki.* to none"):
        served.plan("model.pretrained=auto", "model.width=64")


def test_nothing_ever_starts_from_random_weights(auto, generated):
    steps = [auto.run("data.train=[]"), auto.run()]
    auto.write("corpus/b.tsv", generated[400:500])
    steps += [auto.run(), auto.run("training.dropout=0.3")]
    auto.write("corpus/b.tsv", generated[400:490])
    steps += [auto.run("training.dropout=0.3"), auto.run("data.train=[]", allow_removal=True)]

    assert [step.decision.work for step in steps] == ["pretrained", "adapt", "finetune", "adapt", "adapt", "pretrained"]
    assert not len(auto.selection.lineage.seen_pairs)


def test_too_few_pairs_to_test_on_wait_while_the_pretrained_model_is_served(auto, generated):
    auto.write("corpus/a.tsv", generated[:5])

    assert auto.run().decision.work == "pretrained"
    assert [(change.what, change.reason) for change in auto.record.pending] == [("5 new pair(s)", TOO_FEW_PAIRS)]
    assert auto.plan().unchanged_because
    auto.write("corpus/b.tsv", generated[5:100])
    assert auto.run().decision.work == "adapt"
    assert auto.trained | auto.held_out == set(generated[:100])


def test_a_folder_is_pinned_by_content_and_a_damaged_copy_is_fetched_again(project, marian_folder, generated):
    shutil.copytree(marian_folder, project.folder / "base")
    project.run("model.pretrained=base")
    (project.folder / "base").rename(project.folder / "moved")
    project.overrides = ["model.pretrained=moved"]
    assert project.plan().unchanged_because

    project.write("corpus/b.tsv", generated[400:500])
    (weights,) = project.workspace.pretrained.glob("*/weights.npz")
    whole = weights.read_bytes()
    weights.write_bytes(whole[:-9])
    project.plan()
    assert len(weights.read_bytes()) == len(whole)

    weights.unlink()
    (project.folder / "moved/tokenizer_config.json").write_text("{}")
    with pytest.raises(DamagedFileError, match="has changed since"):
        project.plan()


def test_the_prefix_is_found_by_language_and_a_wrong_one_is_refused(tmp_path, generated, t5_folder):
    tags = [">>cmn_Hans<<", ">>cmn_Hant<<", ">>deu<<", ">>pt<<", ">>pt_BR<<", ">>yue<<"]
    folder = CheckpointFolder(write_marian(tmp_path / "m", generated[:500], tags), "m")

    def prefix(target, given=None, folder=folder):
        return prefix_for(folder, Languages("zh", target), given).strip()

    assert list(map(prefix, ["zh", "zh-TW", "de-AT", "pt-BR", "yue"])) == [*tags[:3], ">>pt_BR<<", ">>yue<<"]
    assert prefix("en", folder=CheckpointFolder(t5_folder, "t5")) == "translate it:"
    with pytest.raises(InputError, match=r"names no language like fr\. Set model\.prefix to one of >>cmn_Hans<<"):
        prefix("fr")
    with pytest.raises(InputError, match="does not know >>fra<<"):
        prefix("fr", ">>fra<< ")
    with pytest.raises(InputError, match='"translate Chinese to French: "'):
        prefix("fr", folder=CheckpointFolder(t5_folder, "t5"))


def test_a_checkpoint_for_other_languages_gets_a_warning(project, marian_folder):
    folder = shutil.copytree(marian_folder, project.folder / "base")
    (folder / "tokenizer_config.json").write_text(json.dumps({"source_lang": "fr", "target_lang": "gem"}))

    assert "says that it translates fr to gem" in project.plan("model.pretrained=base").inputs.warnings[0]


def test_baselines():
    memory = {"Open the file": "Datei öffnen", "Close the window": "Fenster schließen"}

    assert nearest_matches(["Close all windows", "Open a file"], memory) == ["Fenster schließen", "Datei öffnen"]
    assert unbeaten(1.5, {"copy": 4.0, "nearest_match": 1.0, "pretrained": None}) == [
        "This model scores 1.50 BLEU, which does not beat copying the source (4.00)."
    ]
