"""A translation that follows its match where the sentence differs is mended, alike in the graph and in the engine."""

from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from serving import client
from serving.engines.loading import load_model
from serving.engines.session import LoadedModel
from serving.memory import contrast
from serving.memory.entries import TranslationMemory
from serving.savedmodel import checked_search
from serving.savedmodel.export import export_model
from serving.version import VersionFolder
from tests.serving.test_engine import SETTINGS


@pytest.mark.parametrize(
    ("contrasts", "unaided", "expected"),
    [
        ([0, 6, 0], [0, 7], [True, True]),
        ([0, -6, 0], [0, 7], [False, False]),
        ([13, -6, 0], [0, 7], [False, False]),  # It says both.
        ([0, 1, 0], [0, 7], [False, False]),  # It leaves out what differs.
        ([0, -0.5, 0], [0, 1], [False, True]),  # The sources hardly differ.
        ([2.5, -1.5, 0], [0, 2], [False, False]),  # They differ in a word that the model hardly knows.
    ],
)
def test_a_translation_must_fit_its_sentence_better_than_the_match(contrasts, unaided, expected):
    ours, theirs = (np.float32(values) for values in (contrasts, unaided))
    in_graph = checked_search.is_beyond_doubt(ours[None]), checked_search.holds_up(ours[None], theirs[None])

    assert [contrast.is_beyond_doubt(ours), contrast.holds_up(ours, theirs)] == expected
    assert [bool(found[0]) for found in in_graph] == expected


def test_new_pieces_take_the_places_of_the_wrong_ones_or_else_come_last():
    unaided = [20, 21, 22, 23], np.array([5, 5, 0, 5, 0]), np.ones(30, bool)

    assert contrast.mended([10, 11, 12, 13], np.array([0, -4, 0, -4, 0]), *unaided) == [10, 20, 21, 12, 23]
    assert contrast.mended([10, 11], np.array([0, 0, -4]), *unaided) == [10, 11, 20, 21, 23]


def test_a_word_is_exchanged_whole():
    starts = contrast.word_starts(pieces := ["▁Leiste", "▁an", "zeigen", "▁aus", "blenden", ".", "中", "文"])

    found = contrast.mended([0, 1, 2, 5], np.array([0, -9, 0, 0, 0]), [0, 3, 4], np.array([0, 9, 0, 0]), starts)

    assert "".join(pieces[token] for token in found) == "▁Leiste▁ausblenden."
    assert starts[-2:].all()


STARTS = np.arange(200) % 2 == 0
TRANSLATIONS = st.lists(st.tuples(st.integers(100, 199), st.sampled_from([-4.0, 0.0, 5.0])), min_size=1, max_size=7)


@given(st.lists(st.tuples(TRANSLATIONS, TRANSLATIONS), min_size=1, max_size=3))
def test_the_graph_mends_as_the_engine_does(sentences):
    def apart(pieces):
        return [token for token, _ in pieces[:-1]], np.array([value for _, value in pieces])

    def padded(translations):
        tokens, contrasts = zip(*map(apart, translations), strict=True)
        tokens = tf.ragged.constant(tokens, tf.int32, ragged_rank=1).to_tensor()
        return checked_search.Contrasted(tokens, tf.ragged.constant(list(map(list, contrasts)), tf.float32).to_tensor())

    found = checked_search.mended(*map(padded, zip(*sentences, strict=True)), STARTS).numpy()

    expected = [contrast.mended(*apart(misled), *apart(unaided), STARTS) for misled, unaided in sentences]
    assert [row[row > 0].tolist() for row in found] == expected


@pytest.mark.slow
def test_the_engine_searches_sentences_with_matches_itself_and_gives_the_graphs_answers(
    exported, generated, tmp_path, monkeypatch
):
    monkeypatch.setattr("serving.engines.answering.ATTEMPTS", 1)  # A second one has a wider beam than the graph's.
    plain, pairs = VersionFolder(exported), {pair.chinese: pair.english for pair in generated[:200]}
    weights = plain.model().weights | {"decoder_norm/gamma": np.float32([4, -4] * 16)}
    model = plain.model().trained(weights, {"reads_matches": True})
    manifest = replace(plain.manifest(), decoding=replace(SETTINGS, beam_size=1), max_length=64)
    memory = TranslationMemory(list(pairs), list(pairs.values()), {}, is_fuzzy=True, answering=[])
    version = export_model(model, manifest, tmp_path, memory=memory).path
    engine, texts = load_model(version, warm_up=False), [pair.chinese for pair in generated[190:240]]

    found = list(client.translate(engine, texts))

    assert found == list(client.translate(LoadedModel(version, warm_up=False), texts))
    assert (engine.searched["guided"], engine.searched["engine"] > 0) == (0, True)
    assert sum(bool(lookup.digest) for lookup in client.look_up(engine, texts)) > 20
    assert engine.predict("attention", {"text": texts[:16]})["translation"] == found[:16]
