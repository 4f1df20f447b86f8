"""Compares the served network, the graph's search and the CTranslate2 model with the plain Keras ones."""

import os
import subprocess
import sys

import ctranslate2
import numpy as np
import pytest
import sentencepiece
import tensorflow as tf

from model.architecture import Architecture
from model.layers.positions import sinusoids
from model.search.beam import BeamSearch
from model.tokens import END, FIRST_RESERVED, START
from model.transformer import Transformer
from model.weights import assign_weights, save_weights, weights_of
from serving.savedmodel.fused_weights import Fusing
from serving.savedmodel.graph_search import GraphSearch
from serving.savedmodel.network import ServedNetwork, mask_of
from serving.savedmodel.to_ctranslate2 import convert
from serving.settings import DecodingSettings, Languages
from serving.version import Manifest, VersionFolder

pytestmark = pytest.mark.filterwarnings("ignore:You are using a softmax")

SOURCES = np.array([[400, 401, FIRST_RESERVED, END], [402, END, 0, 0], [403, 404, END, 0]], "int32")


@pytest.fixture(scope="module", params=["pre", "post"])
def model(request, vocabulary):
    """Every weight is random, so that no gain or bias can be left out unnoticed."""
    size = sentencepiece.SentencePieceProcessor(model_proto=vocabulary).vocab_size()
    shape = Architecture(1, 2, 16, 24, 2, request.param, output_bias=request.param == "post")
    model, random = Transformer(shape, size), np.random.default_rng(0)
    assign_weights(model, {name: random.normal(0, 0.5, array.shape) for name, array in weights_of(model).items()})
    return model


@pytest.mark.parametrize("fusing", [None, Fusing(1), Fusing(2)])
def test_the_served_search_finds_what_the_plain_one_finds(model, fusing):
    options = [np.array(values, "int32") for values in ([3, 1, 4], [3, 1, 4], [7, 3, 5])]
    network = ServedNetwork(weights_of(model), model.shape, 8, fusing)

    expected = BeamSearch(model, SOURCES, *options, 1.0).run()
    found = GraphSearch(network, tf.constant(SOURCES), *options, 1.0).results(7)

    present = expected.scores.numpy() > -1e8
    assert found.scores.numpy() == pytest.approx(expected.scores.numpy(), abs=1e-3)
    assert (found.tokens.numpy()[present] == expected.tokens.numpy()[present]).all()


def in_ctranslate2(weights, shape, vocabulary, path, quantization="float32"):
    folder = VersionFolder(path)
    folder.write_manifest(Manifest("m", 1, Languages("zh", "en"), shape, 16, 700, DecodingSettings()))
    folder.vocabulary.write_bytes(vocabulary)
    with folder.weights.open("wb") as file:
        save_weights(weights, file)
    convert(folder, path / "out", quantization)
    return ctranslate2.Translator(str(path / "out"))


@pytest.mark.parametrize(("quantization", "tolerance"), [("float32", 1e-3), ("int8", 0.5)])
def test_ctranslate2_gives_the_same_probabilities(model, vocabulary, tmp_path, quantization, tolerance):
    pieces = sentencepiece.SentencePieceProcessor(model_proto=vocabulary)
    source, target = pieces.encode(["我爱数学", "I love mathematics."])

    translator = in_ctranslate2(weights_of(model), model.shape, vocabulary, tmp_path, quantization)

    (found,) = translator.score_batch([pieces.id_to_piece(source)], [pieces.id_to_piece(target)])
    scores = tf.nn.log_softmax(model(np.array([[*source, END]]), np.array([[START, *target]]))[0]).numpy()
    assert translator.compute_type.startswith(quantization)
    assert found.log_probs == pytest.approx(scores[range(len(target) + 1), [*target, END]], abs=tolerance)


def test_int8_sums_do_not_overflow_on_a_processor_without_vnni(vocabulary, tmp_path):
    """The logit of a piece that the model is sure of is a long sum of large products of one sign."""
    pieces, shape = sentencepiece.SentencePieceProcessor(model_proto=vocabulary), Architecture(1, 1, 64, 16, 2)
    table = np.zeros((pieces.vocab_size(), 64), "float32")
    table[400] = [0.1, *[0.07] * 63]
    same_state = {"decoder_norm/gamma": np.zeros(64, "float32"), "decoder_norm/beta": np.ones(64, "float32")}
    weights = weights_of(Transformer(shape, len(table))) | {"embedding/table": table, **same_state}
    in_ctranslate2(weights, shape, vocabulary, tmp_path, "int8")
    scoring = (
        "import sys, ctranslate2; pair = [sys.argv[2:]];"
        "print(ctranslate2.Translator(sys.argv[1]).score_batch(pair, pair)[0].log_probs[0])"
    )

    found = subprocess.check_output(
        [sys.executable, "-c", scoring, tmp_path / "out", pieces.id_to_piece(400)],
        env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "CT2_USE_MKL": "0"},  # The library reads these only once.
    )

    assert float(found) == pytest.approx(tf.nn.log_softmax(table.sum(axis=1)).numpy()[400], abs=0.05)


@pytest.mark.parametrize("fusing", [None, Fusing()])
def test_learned_positions_replace_the_sinusoids_and_go_on_with_their_last_row(model, fusing, vocabulary, tmp_path):
    pieces, ids, steps = sentencepiece.SentencePieceProcessor(model_proto=vocabulary), [400, 401, 402], tf.range(4)
    table = np.random.default_rng(1).normal(size=(2, 16)).astype("float32")

    def served(positions):
        network = ServedNetwork(weights_of(model) | positions, model.shape, 4, fusing)
        attended, _ = network.encode(tf.constant([[*ids, END]]), steps, 0.0)
        states, _, _ = network.decode(
            tf.constant([[START, *ids]]), steps, mask_of(steps[:, None] >= steps), attended, 0
        )
        return tf.nn.log_softmax(network.logits(states, [1, 4])[0]).numpy()[range(4), [*ids, END]]

    plain, learned = served({}), served({"positions/table": table})
    translator = in_ctranslate2(weights_of(model) | {"positions/table": table}, model.shape, vocabulary, tmp_path)

    assert served({"positions/table": sinusoids(9, 16)}) == pytest.approx(plain)
    assert served({"positions/table": table[[0, 1, 1, 1]]}) == pytest.approx(learned)
    assert learned != pytest.approx(plain, abs=0.01)
    assert translator.score_batch(*[[pieces.id_to_piece(ids)]] * 2)[0].log_probs == pytest.approx(learned, abs=1e-3)
