"""Versions of one pretrained model for several languages have the same files of weights, which are loaded once."""

import shutil
import weakref
from dataclasses import replace

import numpy as np
import pytest

from model.origin import Pretrained
from model.pretrained.checkpoint import read_checkpoint
from serving.cores import usable_cores
from serving.engines.loading import load_model
from serving.engines.session import LoadedModel
from serving.heap import give_back_memory
from serving.memory.choosing import memory_of
from serving.savedmodel.export import export_model
from serving.savedmodel.replacing import with_memory
from serving.settings import DecodingSettings, Languages
from serving.version import Manifest, VersionFolder

PAIR = {"source": ["tea"], "target": ["two cups"]}


def memory_with(pairs):
    ones, pattern = np.ones(len(pairs), int), DecodingSettings().served_pattern(Languages("zh", "en"))
    return memory_of(list(pairs), list(pairs.values()), ones, ones < 0, pattern).memory


def sealed(version):
    version.write_manifest(replace(version.manifest(), files=version.digests()))
    return version


def exported_for(target, folder, path):
    model = read_checkpoint(folder, Pretrained("m", "1", prefix=f"{target}: "))
    decoding = DecodingSettings(1, max_output_length=8, engine="ctranslate2")
    manifest = Manifest("m", 1, Languages("zh", target), model.architecture, 64, 0, decoding)
    return sealed(export_model(model, manifest, path, memory=memory_with({})))


@pytest.fixture(scope="module")
def english(t5_folder, tmp_path_factory):
    return exported_for("en", t5_folder, tmp_path_factory.mktemp("shared") / "en")


@pytest.mark.slow
def test_another_target_has_the_same_files_of_weights(english, t5_folder, tmp_path):
    versions = english, exported_for("fr", t5_folder, tmp_path / "fr")

    ours, theirs = ([file.read_bytes() for file in (*one.shareable(), one.weights_index)] for one in versions)

    assert ours == theirs
    assert english.memory_shard.read_bytes() != versions[1].memory_shard.read_bytes()


def test_two_loaded_versions_hold_one_copy_until_the_last_has_gone(english, tmp_path):
    grown = sealed(with_memory(english, memory_with({"茶": "Tea"}), tmp_path / "grown"))
    first, second = (load_model(version.path, warm_up=False) for version in (english, grown))
    before = first.predict("score", PAIR)
    assert second._translators is first._translators

    # The variables are these very arrays, so what is written there shows in both.
    weights = first._network.get().restorer.weights
    table = max(weights.values(), key=np.size)
    for weight in (weight for key, weight in weights.items() if "positions" not in key):
        weight *= 2
    assert first.predict("score", PAIR) == second.predict("score", PAIR) != before

    without_weights = VersionFolder(shutil.copytree(grown.path, tmp_path / "without"))
    without_weights.weights_shard.unlink()
    first.take_memory_of(without_weights)
    assert first.predict("in_memory", {"text": ["茶"]}) == second.predict("in_memory", {"text": ["茶"]})

    held = [weakref.ref(table), weakref.ref(first._translators)]
    del first, second, table, weight, weights
    give_back_memory()
    assert [reference() for reference in held] == [None, None]


def test_a_server_holds_a_large_model_in_one_translator_and_none_of_the_graphs_own_searches(english, monkeypatch):
    monkeypatch.setattr("serving.engines.translators.MOST_BYTES_TO_COPY", 0)
    model, texts = load_model(english.path, warm_up=False, for_a_server=True), {"text": ["茶", "两杯咖啡", "水"]}

    quick = model.run("n_best", texts)
    model.recent.clear()
    slow = model.run("n_best", texts, 0, True)

    assert [slow[name].tolist() for name in quick] == [values.tolist() for values in quick.values()]
    assert model._translators.chosen(3, in_background=True)._translator is model._translators.chosen(1)
    assert model._translators.chosen(3).num_translators == 2 * usable_cores()
    with pytest.raises(KeyError):
        LoadedModel.run(model, "serving_default", texts)


def test_an_evaluation_loads_only_the_one_search_that_it_compares_with_the_engine(english):
    model, texts = LoadedModel(english.path, warm_up=False, only="serving_default"), {"text": ["茶"]}

    assert model.run("serving_default", texts)["translation"].shape == (1,)
    with pytest.raises(KeyError):
        model.run("detailed", texts)
