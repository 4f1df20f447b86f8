"""The re-laid network, the graph's search and the CTranslate2 model against the plain Keras ones."""

import ctranslate2
import numpy as np
import pytest
import sentencepiece
import tensorflow as tf

from model.search import BeamSearch
from model.settings import Shape
from model.tokens import END, FIRST_RESERVED, START
from model.transformer import Transformer
from model.weights import assign_weights, save_weights, weights_of
from serving.graph_search import GraphSearch
from serving.network import ServedNetwork
from serving.settings import DecodingSettings, Languages
from serving.to_ctranslate2 import convert
from serving.version import Manifest, VersionFolder

pytestmark = pytest.mark.filterwarnings("ignore:You are using a softmax")

SOURCES = np.array([[400, 401, FIRST_RESERVED, END], [402, END, 0, 0], [403, 404, END, 0]], "int32")


@pytest.fixture(scope="module", params=["pre", "post"])
def model(request, vocabulary):
    """Every weight is random, so that no gain or bias can be left out unnoticed."""
    size = sentencepiece.SentencePieceProcessor(model_proto=vocabulary).vocab_size()
    model, random = Transformer(Shape(1, 2, 16, 24, 2, request.param), size), np.random.default_rng(0)
    assign_weights(model, {name: random.normal(0, 0.5, array.shape) for name, array in weights_of(model).items()})
    return model


def test_the_served_search_finds_what_the_plain_one_finds(model):
    options = [np.array(each, "int32") for each in ([3, 1, 4], [3, 1, 4], [7, 3, 5])]
    network = ServedNetwork(weights_of(model), model.shape, 8)

    expected = BeamSearch(model, SOURCES, *options, 1.0).run()
    found = GraphSearch(network, tf.constant(SOURCES), *options, 1.0).results(7)

    present = expected.scores.numpy() > -1e8
    assert found.scores.numpy() == pytest.approx(expected.scores.numpy(), abs=1e-3)
    assert (found.tokens.numpy()[present] == expected.tokens.numpy()[present]).all()


@pytest.mark.parametrize(("quantization", "tolerance"), [("float32", 1e-3), ("int8", 0.5)])
def test_ctranslate2_gives_the_same_probabilities(model, vocabulary, tmp_path, quantization, tolerance):
    folder, pieces = VersionFolder(tmp_path), sentencepiece.SentencePieceProcessor(model_proto=vocabulary)
    folder.write_manifest(Manifest("m", 1, Languages("zh", "en"), model.shape, 16, 700, DecodingSettings()))
    folder.vocabulary.write_bytes(vocabulary)
    with folder.weights.open("wb") as file:
        save_weights(weights_of(model), file)
    source, target = pieces.encode(["我爱数学", "I love mathematics."])

    convert(folder, tmp_path / "out", quantization)

    translator = ctranslate2.Translator(str(tmp_path / "out"))
    (found,) = translator.score_batch([pieces.id_to_piece(source)], [pieces.id_to_piece(target)])
    scores = tf.nn.log_softmax(model(np.array([[*source, END]]), np.array([[START, *target]]))[0]).numpy()
    assert translator.compute_type.startswith(quantization)
    assert found.log_probs == pytest.approx(scores[range(len(target) + 1), [*target, END]], abs=tolerance)
