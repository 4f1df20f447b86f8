"""A version takes another memory without being traced again, and then answers as a new export does."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from model.origin import Pretrained
from model.pretrained.checkpoint import read_checkpoint
from serving.engines.loading import load_model
from serving.files import DamagedFileError, copy_folder, place
from serving.memory.choosing import memory_of
from serving.memory.exact import GraphMemory
from serving.savedmodel.export import export_model
from serving.savedmodel.replacing import entries_of, takes, with_memory
from serving.settings import DecodingSettings, Languages
from serving.text.rules import Rules
from serving.version import Manifest, VersionFolder

PAIRS = {"File": "Datei", "%d of 1.5 kg": "%d von 1,5 kg", "Please close the window now.": "Schließ es jetzt."}
TEXTS = ["File", " {n} of 2.5 kg", "Please close the door now.", "Tea", ""]


def memory_with(pairs, manifest, is_fuzzy=True):
    ones = np.ones(len(pairs), int)
    memory = memory_of(list(pairs), list(pairs.values()), ones, ones < 0, manifest.served_pattern).memory
    return replace(memory, is_fuzzy=is_fuzzy)


def answered(version):
    model = load_model(version.path, warm_up=False)
    model.hide(np.zeros(version.manifest().memory_entries, bool))
    return model.predict("detailed", {"text": TEXTS})


def contents(version):
    return {name: digest for name, digest in version.digests().items() if not name.endswith(".pb")}


@pytest.mark.parametrize(
    "kind", [*(pytest.param(kind, marks=pytest.mark.slow) for kind in ("plain", "fused")), "ctranslate2"]
)
def test_a_memory_grows_and_shrinks_as_in_a_new_export(kind, exported, t5_folder, tmp_path):
    model = read_checkpoint(t5_folder, Pretrained("m", "1")) if kind == "plain" else VersionFolder(exported).model()
    decoding = DecodingSettings(1, max_output_length=8, engine="ctranslate2" if kind == "ctranslate2" else "graph")
    manifest = Manifest("m", 1, Languages("en", "de"), model.architecture, 64, 0, decoding, weights_digest="w")
    memories = memory_with({}, manifest), memory_with(PAIRS, manifest)
    empty = export_model(model, manifest, tmp_path / "empty", memory=memories[0])

    grown = with_memory(empty, memories[1], tmp_path / "grown")
    emptied = with_memory(grown, memories[0], tmp_path / "emptied")

    found = answered(grown)
    assert answered(emptied) == answered(empty)
    if kind == "fused":  # The kinds differ in their weights alone, so one second trace is enough.
        full = export_model(model, manifest, tmp_path / "full", memory=memories[1])
        assert (found, grown.manifest()) == (answered(full), full.manifest())
    assert (found["translation"][:2], found["match_target"][2]) == (["Datei", " {n} von 2,5 kg"], "Schließ es jetzt.")
    assert (emptied.manifest(), grown.weights_digest()) == (empty.manifest(), "w")
    assert (entries_of(grown), entries_of(emptied)) == ((list(PAIRS), list(PAIRS.values())), ([], []))
    assert [file.stat().st_nlink for file in (grown.graph, grown.memory_shard)] == [1, 1]
    assert {file.stat().st_nlink for file in grown.shareable()} == {3}
    assert grown.weights_shard in grown.shareable()


def test_a_version_in_an_object_store_takes_a_memory(exported_with_memory, bucket, tmp_path):
    local, remote = VersionFolder(exported_with_memory), VersionFolder(place(f"{bucket}/1"))
    memory = memory_with(PAIRS, local.manifest(), is_fuzzy=False)
    copy_folder(local.path, remote.path)
    remote.ledger.write_bytes(b"old")

    new = with_memory(remote, memory, place(f"{bucket}/2"))

    assert contents(new) == contents(with_memory(local, memory, tmp_path / "2"))
    assert entries_of(new)[0] == list(PAIRS)


def test_a_version_takes_only_what_it_was_traced_for(exported, exported_with_memory, tmp_path):
    without, exact = VersionFolder(exported), VersionFolder(shutil.copytree(exported_with_memory, tmp_path / "1"))
    manifest = exact.manifest()
    memories = [None, memory_with({}, manifest, is_fuzzy=False), memory_with({}, manifest)]

    assert [takes(without, memory) for memory in memories] == [True, False, False]
    assert [takes(exact, memory) for memory in memories] == [False, True, False]
    assert with_memory(without, None, tmp_path / "2").digests() == without.digests()
    for older in ({"format_version": 2}, {"text_rules": 1}):
        exact.write_manifest(replace(manifest, **older))
        assert not takes(exact, memories[1])


@pytest.mark.parametrize("name", ["weights_index", "variables_index", "memory_shard"])
def test_a_file_that_is_cut_off_is_reported(exported_with_memory, tmp_path, name):
    version = VersionFolder(shutil.copytree(exported_with_memory, tmp_path / "1"))
    getattr(version, name).write_bytes(b"cut")

    with pytest.raises(DamagedFileError):
        with_memory(version, memory_with(PAIRS, version.manifest(), is_fuzzy=False), tmp_path / "2")


def answers(memory, manifest, texts):
    exact = GraphMemory(memory, Rules.of(manifest.decoding, manifest.languages))
    return [text.decode() for text in exact.answers(tf.constant(texts, tf.string)).translations.numpy()]


def test_a_memory_answers_without_a_version(exported):
    manifest = replace(VersionFolder(exported).manifest(), languages=Languages("en", "de"))

    assert answers(memory_with(PAIRS, manifest), manifest, TEXTS) == ["Datei", " {n} von 2,5 kg", "", "", ""]
    assert answers(memory_with({}, manifest), manifest, TEXTS[:1]) == [""]
    assert answers(memory_with(PAIRS, manifest), manifest, []) == []
