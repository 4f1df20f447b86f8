import subprocess
import sys

import numpy as np
import pytest

from model.errors import InputError
from model.training.checkpoint import Checkpoint
from model.training.copying import GAIN
from model.training.recipes import Recipe
from model.weights import weights_of
from tests.model import toy_task

pytestmark = pytest.mark.filterwarnings("ignore:You are using a softmax")


@pytest.mark.parametrize("direction", [pytest.param(1, marks=pytest.mark.slow), -1], ids=["copy", "reverse"])
def test_the_model_learns(direction):
    assert toy_task.share_right(direction) >= 0.9


@pytest.mark.slow
def test_the_model_learns_on_jax_without_tensorflow():
    done = subprocess.run([sys.executable, "-P", toy_task.__file__], capture_output=True, text=True, timeout=600)

    assert done.returncode == 0, done.stderr
    assert float(done.stdout) >= 0.9


def test_a_new_model_that_reads_matches_starts_by_passing_on_what_it_attends_to():
    def product(reads_matches):
        weights = weights_of(toy_task.toy_training(Recipe(1, 64, 1e-3, 1, 0.0, reads_matches=reads_matches))._model)
        return weights["decoder_0_cross_value/kernel"] @ weights["decoder_0_cross_output/kernel"]

    identity = GAIN * np.eye(toy_task.SHAPE.width)
    assert [np.allclose(product(reads), identity, atol=1e-4) for reads in (True, False)] == [True, False]


def test_patience_stops_when_the_dev_loss_rises_and_keeps_the_best_weights():
    reversed_dev = toy_task.toy_pairs(100, direction=-1, seed=2)  # Gets worse as the model learns to copy.

    training = toy_task.toy_training(Recipe(480, 384, 1e-2, 100, 0.0, patience=2), [reversed_dev])

    toy_task.train_on_stream(training, 1)

    state = training.state
    assert state.best_step == min(state.checks, key=lambda check: check.dev_loss).step
    assert state.step == state.best_step + 2 * 40 < 480


def test_a_resumed_training_ends_where_an_unbroken_one_does():
    recipe, saved = Recipe(24, 384, 1e-2, 10, dropout=0.3), {}
    unbroken = toy_task.toy_training(recipe)
    expected = toy_task.train_on_stream(
        unbroken, 1, lambda at: saved.update({at.step: unbroken.checkpoint().to_arrays()})
    )

    resumed, steps = toy_task.toy_training(recipe), []
    resumed.resume(Checkpoint.from_arrays(saved[11]))
    actual = toy_task.train_on_stream(resumed, 1, lambda at: steps.append(at.step))

    assert steps == list(range(12, 25))
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], atol=1e-5)


def test_a_diverging_training_stops_and_names_the_setting():
    with pytest.raises(InputError, match=r"training\.learning_rate"):
        toy_task.train_on_stream(toy_task.toy_training(Recipe(50, 384, 1e30, 1, 0.0)), 1)
