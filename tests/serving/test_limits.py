"""What the graph refuses by itself, under a server that has no limits."""

import pytest
import tensorflow as tf

from serving.savedmodel.limits import MOST_ROWS_FOR_ATTENTION


def test_attention_refuses_a_batch_of_too_many_rows(loaded):
    rows = ["你"] * MOST_ROWS_FOR_ATTENTION

    assert len(loaded.run("attention", {"text": rows})["translation"]) == len(rows)
    with pytest.raises(tf.errors.InvalidArgumentError, match="attention takes up to 16 rows"):
        loaded.run("attention", {"text": [*rows, "我"]})


@pytest.mark.parametrize("row", ["我\n" + "1\n" * 16_000, "- " * 1_100_000], ids=["parts", "bytes"])
def test_n_best_refuses_to_multiply_a_large_batch(loaded, row):
    def run(n_best):
        return loaded.run("n_best", {"text": ["我", row], "beam_size": [0, 0], "n_best": [n_best, 1]})

    assert run(2)["translations"].shape == (2, 2)
    with pytest.raises(tf.errors.InvalidArgumentError, match="lower n_best"):
        run(32)
