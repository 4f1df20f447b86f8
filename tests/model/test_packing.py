from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.data.batching import TokenPairs
from model.data.packing import Layout, packed_batches
from model.data.stream import BatchStream, Source
from model.tokens import END, START
from model.training.checkpoint import Checkpoint

sentences = st.lists(st.integers(4, 99), max_size=12) | st.lists(st.integers(4, 99), min_size=60, max_size=90)


def table_of(pairs):
    sources, targets = zip(*pairs, strict=True)
    return pa.table({"source": list(sources), "target": list(targets)}).cast(
        pa.schema(dict.fromkeys(("source", "target"), pa.list_(pa.int32())))
    )


def unpacked(batch):
    def split(row):
        return [part[:-1].tolist() for part in np.split(row, np.flatnonzero(row == END) + 1)[:-1]]

    for source, prefix, labels in zip(*batch, strict=True):
        targets = split(labels)
        assert np.trim_zeros(prefix).tolist() == [token for ids in targets for token in (START, *ids)]
        yield from zip(split(source), targets, strict=True)


def written(path, pairs, weight=1.0):
    pq.write_table(table_of(pairs), path, row_group_size=70)
    return Source.measured(path, weight)


def varied(count, first=4):
    random = np.random.default_rng(0)
    lengths = random.lognormal(2.5, 0.5, count).astype(int) + 1
    return [([first + n] * size, [5] * max(1, size + random.integers(-3, 4))) for n, size in enumerate(lengths)]


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=40), st.integers(16, 400), st.booleans())
def test_packing_keeps_every_pair_whole_and_with_its_partner(pairs, tokens, fixed):
    lengths = np.array([[len(side) + 1 for side in pair] for pair in pairs])
    shapes = Layout(tokens, fixed=fixed).shapes(lengths.mean(axis=0), lengths.max(axis=0))

    batches = packed_batches(TokenPairs.from_arrow(table_of(pairs)), shapes, np.random.default_rng(0))

    assert sorted(pair for batch in batches for pair in unpacked(batch)) == sorted(pairs)


def test_a_compiler_sees_two_shapes_at_most_and_little_padding(tmp_path):
    source = written(tmp_path / "a", [*varied(3_000), ([4] * 250, [4] * 250)])
    stream = BatchStream([source], Layout(2_048, 64, parts=4, fixed=True), seed=1)

    batches = [next(stream) for _ in range(200)]

    assert len({(batch.source.shape, batch.labels.shape) for batch in batches}) == 2
    assert all(len(batch.labels) % 4 == 0 for batch in batches)
    assert sum(batch.target_tokens for batch in batches) > 0.93 * sum(batch.labels.size for batch in batches)


@pytest.mark.parametrize("tokens", [512, 700, 2_048])
def test_a_cpu_gets_the_tokens_that_were_asked_for_with_little_padding(tmp_path, tokens):
    stream = BatchStream([written(tmp_path / "a", varied(6_000))], Layout(tokens, parts=2), seed=1)
    shortest = stream.shapes[0]

    batches = [next(stream) for _ in range(100)]

    assert shortest.rows * shortest.target == pytest.approx(tokens, rel=0.02)
    assert sum(batch.target_tokens for batch in batches) > 0.95 * sum(batch.labels.size for batch in batches)


def test_a_checkpoint_of_the_first_release_goes_on_with_the_rows_that_its_position_counts():
    arrays = Checkpoint().to_arrays()
    released = Checkpoint.from_arrays({"numbers": arrays["numbers"]})
    layout = Layout(2_048, parts=2, allows_short_rows=released.allows_short_rows)

    assert Checkpoint.from_arrays(arrays).allows_short_rows
    assert layout.shapes(np.array([30, 40]), np.array([50, 50])) == [(12, 120, 160)]


def test_a_stream_goes_straight_to_any_position(tmp_path):
    def stream():
        return BatchStream([written(tmp_path / "a", varied(300))], Layout(512), seed=1)

    unbroken, resumed = stream(), stream()
    for _ in range(37):
        next(unbroken)
    resumed.position = unbroken.position

    assert resumed.position[0] > 1
    for _ in range(20):
        np.testing.assert_array_equal(next(resumed).source, next(unbroken).source)


def test_an_opening_is_read_once_and_before_all_other_pairs(tmp_path, monkeypatch):
    monkeypatch.setattr("model.data.stream.POOL_TOKENS", 1_024)
    opening, pairs = written(tmp_path / "a", varied(300, first=100)), written(tmp_path / "b", varied(10))
    stream = BatchStream([pairs], Layout(512), seed=1, opening=opening)

    firsts = [source[0] for _ in range(40) for source, _ in unpacked(next(stream))]

    assert sorted(firsts[:300]) == list(range(100, 400))
    assert max(firsts[300:]) < 100


def test_each_pool_has_its_share_of_every_file_and_the_pools_cover_them_all(tmp_path, monkeypatch):
    monkeypatch.setattr("model.data.stream.POOL_TOKENS", 4_096)
    large, small = written(tmp_path / "a", varied(3_000, first=100)), written(tmp_path / "b", varied(10), weight=100)
    stream, pools = BatchStream([large, small], Layout(512), seed=1), {}
    while (pool := stream.position[0]) < 16:
        pools.setdefault(pool, []).extend(source[0] for source, _ in unpacked(next(stream)))

    assert max(map(len, pools.values())) < 400
    assert [np.mean(np.array(ids) < 100) for ids in pools.values()] == pytest.approx([0.25] * 16, abs=0.01)
    counts = Counter(token for ids in pools.values() for token in ids if token >= 100)
    assert (len(counts), max(counts.values())) == (3_000, 2)
