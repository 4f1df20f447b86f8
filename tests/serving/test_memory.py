"""The exported memory answers with approved translations, whatever the weights."""

import numpy as np
import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from serving import client
from serving.engines.session import LoadedModel
from serving.version import VersionFolder
from tests.forking import running_server
from tests.serving.conftest import APPROVED


@pytest.fixture(scope="module")
def version(exported_with_memory):
    return VersionFolder(exported_with_memory)


@pytest.fixture(scope="module")
def remembering(version):
    return LoadedModel(version.path)


def translated(model, *texts):
    return list(client.translate(model, texts))


def test_every_source_gets_its_own_translation_over_http(version):
    with running_server(version.path.parent, "--no-playground") as url:
        reply = requests.post(f"{url}:predict", json={"instances": list(APPROVED)}, timeout=60)

    assert reply.json() == {"predictions": list(APPROVED.values())}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cannot open {path}: %u", "{path} (%u) geht nicht"),
        ("{first} of https://example.com/a", "von https://example.com/a: {first}"),
        ('Click <a href="x">here</a> for v1.2.3.', '<a href="x">Hier</a> geht es zu v1.2.3.'),
        ("{count} files", "{count} Dateien"),
        ("Ask @@other", "Frag @@other"),
        ("  File\n", "  Datei\n"),
        ("File\nOpen the cat. One.", "Datei\nÖffne den Kater. Eins."),
    ],
)
def test_a_row_or_else_each_sentence_is_answered_with_its_own_spans(remembering, text, expected):
    assert translated(remembering, text) == [expected]


def test_any_other_text_gets_the_models_translation(remembering, loaded):
    texts = ["file", "File.", "%s of %d", "Pay 20000 now", "%d", "", " ", "Open the cat", "\U0010ff00 File \U0010ff01"]

    assert translated(remembering, *texts) == translated(loaded, *texts)
    *others, mixed = client.look_up(remembering, [*texts, "Well. One."])
    assert ({lookup.digest for lookup in others}, bool(mixed.digest)) == ({0}, True)
    assert translated(remembering) == []


def test_a_row_may_mix_the_memory_and_the_model_in_every_signature(remembering, loaded):
    text = "One. 我喜欢 %s 茶。Open the cat."
    (expected,) = (f"Eins. {middle} Öffne den Kater." for middle in translated(loaded, "我喜欢 %s 茶。"))

    assert translated(remembering, "File", text) == ["Datei", expected]
    assert remembering.predict("attention", {"text": [text, "File"]})["translation"] == [expected, "Datei"]
    mixed, approved = client.alternatives(remembering, [text, "File"], 3, 2)
    assert (len(mixed), mixed[0].translation, approved) == (2, expected, [("Datei", 0.0)])


@given(
    st.lists(st.sampled_from(["%s", "%d", "{a}", "<b>", "</b>", "XJ-9", "🎉", "\U0010ff02"]), min_size=2, max_size=2)
)
def test_spans_come_back_once_each_and_in_their_order(remembering, spans):
    assert translated(remembering, "Cannot open {}: {}".format(*spans)) == ["{} ({}) geht nicht".format(*spans)]


def test_a_hidden_entry_is_not_found_under_any_key(version, loaded):
    model, texts = LoadedModel(version.path, warm_up=False), ["{a} of {b}", "{c} of {d}"]

    model.hide(np.array([source == texts[0] for source in APPROVED]))

    assert translated(model, "File", *texts) == ["Datei", *translated(loaded, *texts)]


def test_only_a_version_with_a_memory_holds_text(version, exported):
    def holds_text(folder):
        return any(b"Zeilen-\numbruch" in file.read_bytes() for file in folder.rglob("*") if file.is_file())

    assert (holds_text(version.path), holds_text(exported)) == (True, False)
