"""A pretrained model's next weights are exported without a trace."""

from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from model.origin import Pretrained
from model.pretrained.checkpoint import read_checkpoint
from serving.confidence import Calibration
from serving.engines.session import LoadedModel
from serving.memory.entries import TranslationMemory
from serving.savedmodel.export import export_model
from serving.savedmodel.kept_graphs import KeptGraph
from serving.settings import DecodingSettings, Languages
from serving.text.typography_rules import HABITS
from serving.version import Manifest

MEMORY = TranslationMemory(["茶"], ["Tea"], {})


@pytest.fixture(scope="module")
def model(t5_folder):
    model = read_checkpoint(t5_folder, Pretrained("m", "1", prefix="en: "))
    return model.trained(model.weights, {"steps": 1, HABITS: {}})


@pytest.fixture(scope="module")
def manifest(model):
    return Manifest("m", 1, Languages("zh", "en"), model.architecture, 64, 0, DecodingSettings(2, max_output_length=6))


def with_other_weights_and_words(model):
    weights = {name: np.float32(1.1) * weight for name, weight in model.weights.items()}
    tokenizer = replace(model.tokenizer, taught_words=("Ŋwaʒi",))
    return replace(model, tokenizer=tokenizer).trained(weights, model.origin.recipe | {"steps": 2})


@pytest.mark.slow
def test_a_kept_graph_gives_the_version_that_a_trace_gives(model, manifest, tmp_path, monkeypatch):
    first = export_model(model, manifest, tmp_path / "1", memory=MEMORY, graphs=tmp_path / "graphs")
    model, memory = with_other_weights_and_words(model), TranslationMemory(["水", "猫"], ["Water", "Cat"], {})
    manifest = replace(manifest, glossary={"咖啡": "Kaffee"}, calibration=Calibration((1, 0, 2, 0), 0.5, 50))
    traced = export_model(model, manifest, tmp_path / "traced", memory=memory)

    monkeypatch.delattr(tf.saved_model, "save")
    kept = export_model(model, manifest, tmp_path / "kept", memory=memory, graphs=tmp_path / "graphs")

    def variables(version):
        reader = tf.train.load_checkpoint(str(version.variables_index.with_suffix("")))
        return {key: reader.get_tensor(key).tolist() for key in reader.get_variable_to_shape_map() if "/" in key}

    texts = {"text": ["水", "茶", "两杯咖啡", "我爱你"]}
    answers = [LoadedModel(version.path, warm_up=False).predict("detailed", texts) for version in (kept, traced, first)]
    assert answers[0] == answers[1] != answers[2]
    assert (kept.manifest(), variables(kept)) == (traced.manifest(), variables(traced))
    assert kept.weights_shard.read_bytes() == traced.weights_shard.read_bytes()
    assert not [text for text in ("Water", "Kaffee", "waʒi") if text.encode() in traced.graph.read_bytes()]
    found = tf.saved_model.load(str(kept.path)).signatures["serving_default"](text=tf.constant(texts["text"]))
    assert [text.decode() for text in found["translation"].numpy()] == answers[0]["translation"]


def test_a_graph_is_taken_only_if_it_is_whole_and_traced_for_the_same(model, manifest, tmp_path):
    def is_kept(model=model, memory=MEMORY, **changes):
        return KeptGraph(tmp_path / "graphs", model, replace(manifest, **changes), memory).copy_to(tmp_path / "copy")

    (graph := tmp_path / "saved_model.pb").write_bytes(b"a graph")
    assert not is_kept()
    KeptGraph(tmp_path / "graphs", model, manifest, MEMORY).keep(graph)
    KeptGraph(tmp_path / "graphs", model.trained(model.weights, {}), manifest, MEMORY).keep(graph)

    assert is_kept(with_other_weights_and_words(model), TranslationMemory([], [], {}), glossary={"a": "b"}, run=2)
    assert (tmp_path / "copy").read_bytes() == b"a graph"
    assert not is_kept(memory=None)
    assert not is_kept(memory=replace(MEMORY, is_fuzzy=True))
    assert not is_kept(max_length=32)
    assert not is_kept(languages=Languages("zh", "fr"))
    assert not is_kept(decoding=replace(manifest.decoding, beam_size=3))
    assert not is_kept(replace(model, tokenizer=replace(model.tokenizer, prefix="fr: ")))
    for change in ({"reads_matches": True}, {HABITS: {"ellipsis": "…"}}):
        assert not is_kept(model.trained(model.weights, model.origin.recipe | change))
    next((tmp_path / "graphs/trained").iterdir()).write_bytes(b"a gr")
    assert not is_kept()
