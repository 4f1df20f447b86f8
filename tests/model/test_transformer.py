import io

import keras
import numpy as np
import pytest
import tensorflow as tf

from model.architecture import Architecture
from model.data.batching import Batch
from model.layers.dropout import Dropout
from model.layers.output import OutputLayer
from model.training.loss import batch_loss, disagreement, smoothed_cross_entropy
from model.training.schedule import WarmupSchedule
from model.transformer import Transformer
from model.weights import assign_weights, load_weights, save_weights, weights_of

SOURCE = np.array([[5, 6, 7, 8, 3], [9, 4, 3, 0, 0]], "int32")
PREFIX = np.array([[2, 9, 8, 7], [2, 4, 5, 6]], "int32")


@pytest.fixture(scope="module", params=["pre", "post"])
def model(request):
    """A small model. The post-norm one has an output bias, which the loss must see as the logits do."""
    keras.utils.set_random_seed(0)
    model = Transformer(Architecture(2, 2, 16, 32, 4, request.param, output_bias=request.param == "post"), 12, 0.1)
    if model.shape.output_bias:
        model.output_weights.bias.assign(np.linspace(-1, 1, 12))
    return model


@pytest.mark.filterwarnings("ignore:You are using a softmax")
def test_cached_decoding_equals_the_full_pass(model):
    encoded, cache = model.encode(SOURCE), model.empty_cache(2)
    stepwise = []
    for position in range(PREFIX.shape[1]):
        logits, cache = model.step(PREFIX[:, position, None], np.int32(position), cache, encoded)
        stepwise.append(logits)

    np.testing.assert_allclose(np.concatenate(stepwise, axis=1), model(SOURCE, PREFIX), atol=1e-4)


def test_no_position_sees_the_future(model):
    other = PREFIX.copy()
    other[:, 2] = 11

    before, after = model(SOURCE, PREFIX).numpy(), model(SOURCE, other).numpy()

    np.testing.assert_allclose(after[:, :2], before[:, :2], atol=1e-6)
    assert not np.allclose(after[:, 3], before[:, 3], atol=1e-3)


def test_no_position_sees_the_padding(model):
    unpadded = model(SOURCE[1:, :3], PREFIX[1:])

    np.testing.assert_allclose(model(SOURCE, PREFIX)[1:], unpadded, atol=1e-4)
    assert not np.allclose(model(np.where(SOURCE, SOURCE, 5), PREFIX)[1:], unpadded, atol=1e-3)


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
def test_loss_is_smoothed_cross_entropy_over_the_real_tokens(model, smoothing):
    labels = np.array([[9, 8, 7, 3], [4, 3, 0, 0]], "int32")
    per_token = keras.losses.categorical_crossentropy(np.eye(12)[labels], model(SOURCE, PREFIX), True, smoothing)

    loss = batch_loss(model, Batch(SOURCE, PREFIX, labels), smoothing)

    assert float(loss) == pytest.approx(per_token.numpy()[labels != 0].mean(), rel=1e-5)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("bfloat16", 0.02)])
def test_the_loss_and_its_gradients_are_the_plain_formulas_in_each_precision(dtype, tolerance):
    random, labels = np.random.default_rng(0), np.int32([[9, 8, 7, 3], [4, 3, 1, 2]])
    given = [tf.constant(random.normal(size=shape), "float32") for shape in ((2, 4, 6), (12, 6), (12,))]
    states, table, bias = given

    with tf.GradientTape(persistent=True) as tape:
        tape.watch(given)
        ours = smoothed_cross_entropy(tf.cast(states, dtype), OutputLayer(table, bias), labels, 0.1)
        logits = tf.einsum("btw,vw->btv", states, table) + bias
        plain = tf.reduce_mean(keras.losses.categorical_crossentropy(np.eye(12)[labels], logits, True, 0.1))

    for actual, expected in zip(*([loss, *tape.gradient(loss, given)] for loss in (ours, plain)), strict=True):
        np.testing.assert_allclose(tf.convert_to_tensor(actual), expected, atol=tolerance)


def test_saved_weights_rebuild_the_model(model):
    save_weights(weights_of(model), file := io.BytesIO())
    rebuilt = Transformer(model.shape, model.vocabulary_size)
    assign_weights(rebuilt, load_weights(io.BytesIO(file.getvalue())))

    assert len(weights_of(model)) == len(model.weights)  # No two share a name.
    np.testing.assert_array_equal(rebuilt(SOURCE, PREFIX), model(SOURCE, PREFIX))


@pytest.mark.parametrize("step", [1, 100, 3_999, 4_000, 4_001, 100_000])
def test_schedule_is_the_papers_formula_also_after_serialising(step):
    schedules = keras.optimizers.schedules
    schedule = schedules.deserialize(schedules.serialize(WarmupSchedule((512 * 4_000) ** -0.5, 4_000)))

    assert float(schedule(step - 1)) == pytest.approx(512**-0.5 * min(step**-0.5, step * 4_000**-1.5), rel=1e-5)


@pytest.mark.parametrize("positions", ["sinusoidal", "learned"])
def test_a_packed_batch_has_the_loss_of_the_unpacked_one(positions):
    model = Transformer(Architecture(2, 2, 16, 32, 4, positions=positions), 12)
    apart = Batch.of(SOURCE, np.array([[9, 8, 7, 3], [4, 3, 0, 0]], "int32"))
    packed = Batch.of(np.array([[9, 4, 3, 5, 6, 7, 8, 3]], "int32"), np.array([[4, 3, 9, 8, 7, 3, 0]], "int32"))

    assert float(batch_loss(model, packed.padded(2), 0.1)) == pytest.approx(float(batch_loss(model, apart, 0.1)), 1e-5)


def test_the_losss_own_gradient_is_the_true_one(model):
    batch = Batch.of(SOURCE, np.array([[9, 8, 7, 3], [4, 5, 6, 3]], "int32"))
    with tf.GradientTape(persistent=True) as tape:
        plain = keras.losses.categorical_crossentropy(np.eye(12)[batch.labels], model(SOURCE, batch.prefix), True, 0.2)
        losses = batch_loss(model, batch, 0.2), tf.reduce_mean(plain)

    for ours, true in zip(*(tape.gradient(loss, model.trainable_variables) for loss in losses), strict=True):
        np.testing.assert_allclose(tf.convert_to_tensor(ours), tf.convert_to_tensor(true), atol=1e-5)


def test_rdrop_adds_the_divergence_between_two_passes(model):
    batch = Batch.of(SOURCE, np.array([[9, 8, 7, 3], [4, 3, 0, 0]], "int32"))
    states = np.random.default_rng(0).normal(size=(2, 2, 4, 16)).astype("float32")
    p, q = (tf.nn.softmax(model.output_layer.logits(one_pass)).numpy() for one_pass in states)
    both_ways = (p * np.log(p / q) + q * np.log(q / p)).sum(axis=2)[batch.labels != 0].mean()

    assert float(disagreement(*states, model.output_layer, batch.labels)) == pytest.approx(both_ways, rel=1e-4)
    assert float(batch_loss(model, batch, rdrop=1e3)) == pytest.approx(float(batch_loss(model, batch)), rel=1e-4)
    assert float(batch_loss(model, batch, training=True, rdrop=1e3)) > 2 * float(batch_loss(model, batch))


def test_dropout_keeps_its_share_of_each_column_and_never_repeats_a_mask():
    layer = Dropout(0.3, seed=1)

    first, second = (layer(np.ones((20_000, 16), "float32"), training=True).numpy() for _ in range(2))

    assert np.unique(first) == pytest.approx([0, 1 / 0.7])
    assert (first == 0).mean(axis=0) == pytest.approx([0.3] * 16, abs=0.015)
    for other in (second, np.roll(first, 1), np.roll(first, 1, axis=0), np.roll(second, 1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.01
