from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.data.batching import TokenPairs, one_pass
from model.data.packing import Layout
from model.data.stream import BatchStream, Source
from model.settings import TrainingSettings
from model.tokens import END, START
from model.training.averaging import WeightAverage
from model.training.finetuning import finetuning_recipe, replay_weights
from model.training.recipes import PRESETS

sentences = st.lists(st.integers(4, 99), max_size=30)


def token_pairs(pairs):
    sources, targets = zip(*pairs, strict=True)
    return TokenPairs.from_arrow(pa.table({"source": list(sources), "target": list(targets)}))


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=40), st.integers(16, 100))
def test_a_pass_has_every_pair_once_within_the_token_budget(pairs, budget):
    seen = []
    for batch in one_pass(token_pairs(pairs), budget):
        assert batch.labels.size <= budget or len(batch.labels) == 1
        for source, prefix, labels in zip(*batch, strict=True):
            source, prefix, labels = (np.trim_zeros(ids).tolist() for ids in (source, prefix, labels))
            assert (source[-1], labels[-1], prefix) == (END, END, [START, *labels[:-1]])
            seen.append((source[:-1], labels[:-1]))

    assert sorted(seen) == sorted(pairs)


def test_batches_are_of_like_length():
    lengths = np.random.default_rng(0).integers(3, 30, 3_000)
    batches = list(one_pass(token_pairs([([5] * length, [5] * length) for length in lengths]), 512))

    assert sum(batch.target_tokens for batch in batches) > 0.95 * sum(batch.labels.size for batch in batches)


def test_pairs_occur_in_proportion_to_their_weights(tmp_path):
    sources = []
    for token, weight in {4: 0.5, 5: 1, 6: 3}.items():
        pq.write_table(pa.table({"source": [[token]] * 50, "target": [[token]] * 50}), tmp_path / str(token))
        sources.append(Source.measured(tmp_path / str(token), weight))
    batches = BatchStream(sources, Layout(64), seed=1)

    counts = Counter(token for _ in range(200) for token in next(batches).source.ravel())

    assert [counts[token] / counts[5] for token in (4, 6)] == pytest.approx([0.5, 3], rel=0.1)


def test_the_average_leans_to_the_last_tenth():
    average = WeightAverage()
    for step in range(1, 301):
        average.add({"weight": np.array(step / 300)})

    assert average.weights["weight"] == pytest.approx(0.9, abs=0.02)


def test_a_small_drop_gets_a_shorter_and_gentler_training_than_a_large_one():
    small, small_share = finetuning_recipe(TrainingSettings(), PRESETS["tiny"], 500, 300_000)
    large, large_share = finetuning_recipe(TrainingSettings(), PRESETS["tiny"], 300_000, 300_000)

    assert small.steps < large.steps / 10
    assert small.learning_rate < large.learning_rate / 2
    assert 500 / 300_500 < small_share < 0.1
    assert large_share == 0.5


def test_replay_gives_new_pairs_their_share():
    is_new = np.arange(100) < 4

    weights = replay_weights(is_new, new_tokens=40, old_tokens=960, new_share=0.25)

    assert weights[is_new].sum() / weights.sum() == pytest.approx(0.25)
