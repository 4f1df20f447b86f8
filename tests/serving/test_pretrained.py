"""Both pretrained families, exported with random weights, so that nothing here depends on what a model has learnt."""

from types import SimpleNamespace

import ctranslate2
import numpy as np
import pyarrow as pa
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from keras import ops

from components.steps.tokenize.pairs import PairEncoder
from model.origin import Pretrained
from model.pretrained.checkpoint import read_checkpoint
from model.tokens import END, FIRST_RESERVED, PAD, RESERVED_PIECES, START
from model.transformer import Transformer
from model.weights import assign_weights
from serving.engines.session import LoadedModel
from serving.savedmodel.export import export_model
from serving.savedmodel.stand_in_search import GraphStandIns
from serving.savedmodel.to_ctranslate2 import convert
from serving.savedmodel.token_rows import numbered
from serving.settings import DecodingSettings, Languages
from serving.text import patterns
from serving.text.marks import CLOSING, FREE, OPENING, ORDERED, SYMBOL
from serving.text.stand_ins import stand_ins_of
from serving.text.unknown import with_unknown_text
from serving.version import NEWEST_FORMAT_VERSION, Manifest


@pytest.fixture(scope="module", params=[("marian_folder", ">>eng<< "), ("t5_folder", "translate it: ")])
def family(request, tmp_path_factory):
    folder, prefix = request.param
    model = read_checkpoint(request.getfixturevalue(folder), Pretrained("m", "1", "mit", prefix))
    decoding = DecodingSettings(beam_size=3, length_penalty=0, max_output_length=24)
    manifest = Manifest("m", 1, Languages("zh", "en"), model.architecture, 99, 0, decoding, glossary={"咖啡": "Café™"})
    version = export_model(model, manifest, tmp_path_factory.mktemp("version"))
    assign_weights(network := Transformer(model.architecture, model.tokenizer.size), model.weights)
    return SimpleNamespace(model=model, version=version, loaded=LoadedModel(version.path, False), network=network)


@pytest.fixture(scope="module")
def tokenizer(t5_folder):
    return read_checkpoint(t5_folder, Pretrained("m", "1")).tokenizer


def log_probability(family, source, target):
    source = np.array([[*family.model.tokenizer.prefix_ids, *source, END]])
    scores = np.asarray(ops.log_softmax(family.network(source, np.array([[START, *target]]))))[0]
    return scores[np.arange(len(scores)), [*target, END]].sum()


def test_a_version_holds_its_weights_once(family):
    stored, weights = family.version.model(), family.model.weights
    files = [file for file in family.version.path.rglob("*") if file.suffix == ".npz"]

    assert (family.version.manifest().format_version, files) == (NEWEST_FORMAT_VERSION, [])
    assert (stored.tokenizer, stored.origin) == (family.model.tokenizer, family.model.origin)
    assert stored.weights.keys() == weights.keys()
    assert all(np.array_equal(stored.weights[name], weights[name]) for name in weights)


def test_the_graph_scores_a_pair_as_training_sees_it(family):
    sources = ["她昨天没有在学校喝茶。" * 3, "我爱 %s 和 <b>茶</b> 37 ж 😀 茶", "茶<br>1,250.5 茶(_T)"]
    targets = [
        "She did not drink tea at school yesterday. " * 2,
        "I love <b>tea</b> and (%s) 37 😀 ж",
        "_Tea<br>1,250.5 tea",
    ]
    text = pa.table({"source": sources, "target": targets})
    encoded = (
        PairEncoder(DecodingSettings(), Languages("zh", "en"), family.model.tokenizer).encode(text).ids.to_pylist()
    )

    scores = family.loaded.predict("score", {"source": sources, "target": targets})

    assert scores["token_count"] == [len(pair["target"]) + 1 for pair in encoded]
    assert scores["log_probability"] == pytest.approx([log_probability(family, **pair) for pair in encoded], rel=1e-4)


def test_the_search_and_ctranslate2_compute_the_same_model(family, tmp_path):
    tokenizer, text = family.model.tokenizer, "她昨天没有在学校喝茶"
    found = family.loaded.predict("n_best", {"text": [text], "beam_size": [0], "n_best": [1]})
    shown = family.loaded.predict("attention", {"text": [text]})
    (source,), target = tokenizer.source.encode([text]), list(map(tokenizer.pieces.index, shown["target_tokens"][0]))
    convert(family.version, tmp_path)

    (scored,) = ctranslate2.Translator(str(tmp_path)).score_batch(
        [[tokenizer.pieces[token] for token in tokenizer.prefix_ids + source]], [shown["target_tokens"][0][:-1]]
    )

    assert found["scores"][0][0] == pytest.approx(log_probability(family, source, target[:-1]), rel=1e-4)
    assert sum(scored.log_probs) == pytest.approx(found["scores"][0][0], rel=1e-3)
    assert shown["source_tokens"][0] == tokenizer.source.spell([*source, END])  # Without the prefix.
    np.testing.assert_allclose(np.sum(shown["cross_attention"], -1), 1, atol=1e-4)
    assert np.shape(shown["encoder_attention"])[-2:] == (len(source) + 1,) * 2


def test_spans_terms_and_unknown_characters_come_through(family):
    wanted = {
        "我爱 %s 和 %d 咖啡": ["%s", "%d", "Café™"],
        "我 <b>爱</b> [茶] (和) <i>你</i>": ["<b>", "</b>", "<i>", "</i>"],
        "我爱 {name} ~ Łódź 和 m² 茶 {": ["{name}", "~", "Łódź", "m²", "{"],
        "<p>😀 我爱茶 https://example.com/a?b=1</p>": ["<p>😀 ", "https://example.com/a?b=1", "</p>"],
        "我" + "".join(f" XJ-{number}00" for number in range(70)): [f"XJ-{number}00" for number in range(10, 70)],
        f"我爱{RESERVED_PIECES[6]}茶": [RESERVED_PIECES[6]],
    }

    together = family.loaded.predict("serving_default", {"text": ["", *wanted]})["translation"]

    for (text, spans), translation in zip(wanted.items(), together[1:], strict=True):
        assert [translation.count(span) for span in spans[:4]] == [1] * len(spans[:4]), translation
        assert all(span in translation for span in spans)
        assert family.loaded.predict("serving_default", {"text": [text]})["translation"] == [translation]
    assert together[1].index("%s") < together[1].index("%d")
    assert together[4].startswith("<p>😀 ")
    assert together[4].endswith("</p>")
    assert family.loaded.predict("attention", {"text": ["", "12"]})["source_length"] == [0, 0]


def test_only_text_that_the_vocabulary_would_lose_is_protected(tokenizer):
    pattern = patterns.compiled(with_unknown_text(patterns.protected(), tokenizer))

    assert pattern.findall("我爱ｔｅａ I love tea\u00a0(37)") == []
    assert pattern.findall("the cafés at 東京, a^b ~tea \uf07ctea") == ["cafés", "東", ",", "a^b", "~", "\uf07c"]


@given(
    st.lists(
        st.sampled_from([FREE, ORDERED, OPENING, CLOSING, SYMBOL, " ", " ", "37", "[", "(", "*", "茶"]), max_size=40
    )
)
def test_python_and_the_graph_choose_the_same_stand_ins(tokenizer, parts):
    plain, (marked,) = stand_ins_of(tokenizer), tokenizer.source.encode(["".join(parts)])
    source, graph = numbered(tf.constant([marked], tf.int32)), GraphStandIns(plain)

    chosen = plain.chosen(marked, [part for part in parts if part in RESERVED_PIECES])
    applied = graph.applied(source, graph.chosen(tf.constant([marked], tf.int32)))[0][0].numpy()

    assert applied[applied != PAD].tolist() == plain.applied(source[0].numpy().tolist(), chosen)
    assert not np.isin(applied, FIRST_RESERVED + np.arange(64)).any()
    assert not {*chosen} & {*plain.of_piece[marked]} & {*plain.pools[FREE]}  # No number of the text itself.
