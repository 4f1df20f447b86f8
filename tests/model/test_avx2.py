"""The arithmetic for AVX2 gives what the plain arithmetic gives, on any processor."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from model.architecture import Architecture
from model.data.batching import Batch
from model.layers.arithmetic import Arithmetic, computing_with
from model.training.avx2 import NEGLIGIBLE_SHARE, Avx2Arithmetic, SparseArithmetic
from model.training.loss import batch_loss
from model.transformer import Transformer


def assert_all_close(actual, expected):
    for ours, plain in zip(actual, expected, strict=True):
        np.testing.assert_allclose(tf.convert_to_tensor(ours), tf.convert_to_tensor(plain), atol=1e-5)


@pytest.mark.parametrize("arithmetic", [Avx2Arithmetic(), SparseArithmetic()])
@pytest.mark.parametrize("norm", ["pre", "post"])
def test_a_model_has_the_same_loss_and_gradients(arithmetic, norm):
    keras.utils.set_random_seed(0)
    model, random = Transformer(Architecture(1, 1, 16, 32, 4, norm), 12), np.random.default_rng(0)
    for weight in model.trainable_variables:  # Norms start as ones and zeros, which would hide a wrong gradient.
        weight.assign_add(random.normal(0, 0.1, weight.shape))
    batch = Batch.of(np.int32([[9, 8, 7, 3], [4, 3, 0, 0]]), np.int32([[5, 6, 3], [7, 3, 0]]))

    def loss_and_gradients(chosen):
        with computing_with(chosen), tf.GradientTape() as tape:
            loss = batch_loss(model, batch, 0.1)
        return [loss, *tape.gradient(loss, model.trainable_variables)]

    assert_all_close(loss_and_gradients(arithmetic), loss_and_gradients(Arithmetic()))


@pytest.mark.parametrize("bias", [-100.0, -1.5, 0.0], ids=["all zeros", "sparse", "dense"])
def test_layers_around_a_relu_have_the_same_gradients_however_many_values_it_lets_through(bias):
    random = np.random.default_rng(0)
    weights = [tf.constant(random.normal(0, 0.25, shape), "float32") for shape in ((16, 64), (64, 16))]

    def outputs_and_gradients(chosen, rows):
        with tf.GradientTape() as tape:
            tape.watch([rows, *weights])
            inner = tf.nn.relu(chosen.affine(rows, weights[0], tf.fill([64], bias), "after"))
            outputs = tf.sin(chosen.affine(inner, weights[1], None, "before"))
        return [outputs, *tape.gradient(outputs, [rows, *weights])]

    traced = tf.function(
        lambda rows: outputs_and_gradients(SparseArithmetic(), rows), [tf.TensorSpec([None, 16])], autograph=False
    )
    for tokens in (1, 6, 20, 48):
        rows = tf.constant(random.normal(size=(tokens, 16)), "float32")
        assert_all_close(traced(rows), outputs_and_gradients(Arithmetic(), rows))


@pytest.mark.parametrize(("likely", "is_skipped"), [(1, True), (50, False)])
def test_negligible_shares_are_skipped_only_where_most_are(likely, is_skipped):
    shares = tf.constant([[0.01] * likely + [NEGLIGIBLE_SHARE] * (100 - likely)])

    total = SparseArithmetic().weighted_sum(shares, tf.ones((100, 1)))

    rest = 0 if is_skipped else (100 - likely) * NEGLIGIBLE_SHARE
    assert float(total[0, 0]) == pytest.approx(0.01 * likely + rest, abs=2e-6)
