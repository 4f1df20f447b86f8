import keras
import keras_nlp
import numpy as np
import pytest

from model.architecture import Architecture
from model.layers.decoder import DecoderLayer
from model.layers.embedding import TiedEmbedding
from model.layers.encoder import EncoderLayer
from model.layers.output import OutputLayer
from model.layers.positions import SinusoidalPositions

RANDOM = np.random.default_rng(0)
SOURCE = RANDOM.normal(size=(2, 5, 16)).astype("float32")
TARGET = RANDOM.normal(size=(2, 4, 16)).astype("float32")
VISIBLE = np.array([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]], bool)


def randomize(layer):
    """Gives every weight a random value. Biases start at zero and scales at one, which would hide a mix-up."""
    for variable in layer.weights:
        variable.assign(RANDOM.normal(scale=0.3, size=variable.shape))


def copy_weights(*pairs):
    for ours, theirs in pairs:
        for source, destination in zip(ours.weights, theirs.weights, strict=True):
            destination.assign(source.numpy().reshape(destination.shape))


def feed_forward_parts(ours, theirs):
    return [
        (ours.feed_forward.inner, theirs._feedforward_intermediate_dense),
        (ours.feed_forward.outer, theirs._feedforward_output_dense),
        (ours.around_feed_forward.norm, theirs._feedforward_layer_norm),
    ]


@pytest.mark.parametrize("norm", ["pre", "post"])
def test_encoder_layer_agrees_with_keras_nlp(norm):
    ours = EncoderLayer(Architecture(1, 1, 16, 24, 4, norm), dropout=0.0)
    theirs = keras_nlp.layers.TransformerEncoder(24, 4, normalize_first=norm == "pre")
    ours(SOURCE, VISIBLE[:, None, None])
    theirs(SOURCE)
    randomize(ours)
    copy_weights(
        (ours.attention, theirs._self_attention_layer),
        (ours.around_attention.norm, theirs._self_attention_layer_norm),
        *feed_forward_parts(ours, theirs),
    )

    actual, expected = ours(SOURCE, VISIBLE[:, None, None]), theirs(SOURCE, padding_mask=VISIBLE)

    np.testing.assert_allclose(actual.numpy()[VISIBLE], expected.numpy()[VISIBLE], atol=1e-4)


@pytest.mark.parametrize("norm", ["pre", "post"])
def test_decoder_layer_agrees_with_keras_nlp(norm):
    ours = DecoderLayer(Architecture(1, 1, 16, 24, 4, norm), dropout=0.0)
    theirs = keras_nlp.layers.TransformerDecoder(24, 4, normalize_first=norm == "pre")

    def run_ours():
        return ours(keras.ops.convert_to_tensor(TARGET), ours.cross_attention.project(SOURCE), VISIBLE[:, None, None])

    run_ours()
    theirs(TARGET, SOURCE)
    randomize(ours)
    copy_weights(
        (ours.self_attention, theirs._self_attention_layer),
        (ours.around_self_attention.norm, theirs._self_attention_layer_norm),
        (ours.cross_attention, theirs._cross_attention_layer),
        (ours.around_cross_attention.norm, theirs._cross_attention_layer_norm),
        *feed_forward_parts(ours, theirs),
    )

    np.testing.assert_allclose(run_ours(), theirs(TARGET, SOURCE, encoder_padding_mask=VISIBLE), atol=1e-4)


def test_positions_agree_with_keras_nlp():
    expected = SOURCE + keras_nlp.layers.SinePositionEncoding()(SOURCE)

    np.testing.assert_allclose(SinusoidalPositions()(SOURCE, np.arange(5)), expected, atol=1e-5)


def test_embedding_is_scaled_by_root_width_and_tied_to_the_output():
    embedding = TiedEmbedding(10, 16)
    looked_up = embedding(np.array([[3, 7]]))
    table = embedding.table.numpy()

    np.testing.assert_allclose(looked_up[0], 4 * table[[3, 7]], rtol=1e-6)
    np.testing.assert_allclose(OutputLayer(embedding.table).logits(SOURCE), SOURCE @ table.T, atol=1e-5)
    assert len(embedding.weights) == 1
