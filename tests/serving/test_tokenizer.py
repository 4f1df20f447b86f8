"""The Python tokenizer against the graph's, and a model with two vocabularies and a prefix."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from components.steps.vocabulary.learn import learn_vocabulary
from model.architecture import Architecture
from model.bundle import ModelBundle
from model.origin import Origin
from model.search.beam import BeamSearch
from model.tokenizer import Tokenizer, TokenizerSide
from model.tokens import END, FIRST_TEXT, START
from model.transformer import Transformer
from model.weights import assign_weights, weights_of
from serving.savedmodel.graph import TranslationGraph
from serving.savedmodel.scoring import score
from serving.settings import DecodingSettings, Languages
from serving.text.tokenizer import GraphTokenizer
from serving.version import NEWEST_FORMAT_VERSION, Manifest, VersionFolder

WORDS = ["我爱", "数学", "I love", " ", "  ", "é", "e\u0301", "%s", "{x}", "XJ-20", "3.14", "@@own", "<b>", "🙂", "\t"]
texts = st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=8).map("".join)


@pytest.fixture(scope="module")
def two_sided(generated):
    """The target's own pieces come after the source's, in reverse order."""
    source, target = (TokenizerSide(learn_vocabulary(side, 450)) for side in zip(*generated[:500], strict=True))
    first, count = len(source.id_of_piece), len(target.id_of_piece) - FIRST_TEXT
    ids = (*range(FIRST_TEXT), *reversed(range(first, first + count)))
    return Tokenizer(source, TokenizerSide(target.sentencepiece, ids), prefix="你好")


@pytest.fixture(scope="module", params=["joint", "two-sided"])
def tokenizers(request, vocabulary, two_sided):
    tokenizer = Tokenizer.joint(vocabulary) if request.param == "joint" else two_sided
    graph = GraphTokenizer(tokenizer)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def there_and_back(text):
        return [(ids := side.encode(text), side.decode(ids)) for side in (graph.source, graph.target)]

    return tokenizer, there_and_back


@given(rows=st.lists(texts, min_size=1, max_size=4))
def test_the_graph_encodes_and_decodes_as_python_does(tokenizers, rows):
    tokenizer, there_and_back = tokenizers
    for side, (ids, decoded) in zip(tokenizer.sides, there_and_back(rows), strict=True):
        assert ids.to_list() == side.encode(rows)
        assert [text.decode() for text in decoded.numpy()] == list(map(side.decode, ids.to_list()))


@pytest.mark.filterwarnings("ignore:You are using a softmax")
def test_a_model_with_two_vocabularies_and_a_prefix_is_stored_whole_and_translates_as_in_keras(two_sided, tmp_path):
    network, random = (
        Transformer(Architecture(1, 1, 16, 16, 2, output_bias=True), two_sided.size),
        np.random.default_rng(0),
    )
    assign_weights(network, {name: random.normal(0, 0.5, array.shape) for name, array in weights_of(network).items()})
    folder, decoding = VersionFolder(tmp_path), DecodingSettings(beam_size=2, max_output_length=6)
    manifest = Manifest("m", 1, Languages("zh", "en"), network.shape, 16, 450, decoding)
    folder.write_model(ModelBundle(network.shape, two_sided, weights_of(network), Origin(3, {"steps": 1})), manifest)

    model = folder.model()
    graph = TranslationGraph(model, folder.manifest())
    translate = tf.function(graph.with_provenance, autograph=False)
    found, _ = translate(tf.constant(["我爱数学"]), tf.constant([0]), tf.constant([1]))
    scored = tf.function(score, autograph=False)(graph, tf.constant(["我爱数学"]), tf.constant(["I love"]))

    assert (model.tokenizer, model.origin, folder.manifest().format_version) == (
        two_sided,
        Origin(3, {"steps": 1}),
        NEWEST_FORMAT_VERSION,
    )
    source = np.array([[*two_sided.prefix_ids, *two_sided.source.encode(["我爱数学"])[0], END]], "int32")
    source_only = range(FIRST_TEXT, len(two_sided.source.id_of_piece))
    options = (np.array([value], "int32") for value in (2, 1, 6))
    expected = BeamSearch(network, source, *options, 1.0, barred=source_only).run()
    assert found.best.numpy()[0].tolist() == np.trim_zeros(expected.tokens.numpy()[0, 0]).tolist()
    labels = [*two_sided.target.encode(["I love"])[0], END]
    scores = tf.nn.log_softmax(network(source, np.array([[START, *labels[:-1]]]))[0]).numpy()
    assert float(scored["log_probability"][0]) == pytest.approx(scores[range(len(labels)), labels].sum(), abs=1e-3)
