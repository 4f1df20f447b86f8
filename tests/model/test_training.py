import subprocess
import sys

import pytest

from model.errors import InputError
from model.settings import Recipe
from tests.model import toy_task

pytestmark = pytest.mark.filterwarnings("ignore:You are using a softmax")


@pytest.mark.parametrize("direction", [1, -1], ids=["copy", "reverse"])
def test_the_model_learns(direction):
    assert toy_task.share_right(direction) >= 0.9


def test_the_model_learns_on_jax_without_tensorflow():
    done = subprocess.run([sys.executable, "-P", toy_task.__file__], capture_output=True, text=True, timeout=600)

    assert done.returncode == 0, done.stderr
    assert float(done.stdout) >= 0.9


def test_patience_stops_when_the_dev_loss_rises_and_keeps_the_best_weights():
    reversed_dev = toy_task.toy_pairs(100, direction=-1, seed=2)  # Gets worse as the model learns to copy.

    trained = toy_task.train_toy(1, Recipe(480, 384, 1e-2, 100, 0.0, patience=2), dev_sets=[reversed_dev])

    assert trained.step == min(trained.checks, key=lambda check: check.dev_loss).step
    assert trained.checks[-1].step == trained.step + 2 * 40 < 480


def test_a_diverging_training_stops_and_names_the_setting():
    with pytest.raises(InputError, match=r"training\.learning_rate"):
        toy_task.train_toy(1, Recipe(50, 64, 1e30, 1, 0.0))
