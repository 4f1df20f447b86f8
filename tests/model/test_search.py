import itertools

import keras
import numpy as np
import pytest

from model.architecture import Architecture
from model.search.beam import ABSENT, BeamSearch
from model.tokens import END, FIRST_RESERVED, FIRST_TEXT, START
from model.transformer import Transformer

pytestmark = pytest.mark.filterwarnings("ignore:You are using a softmax")

WORDS = [FIRST_TEXT, FIRST_TEXT + 1, FIRST_TEXT + 2]
SOURCES = np.array([[*WORDS, END], [WORDS[1], END, 0, 0], [WORDS[2], WORDS[2], END, 0]], "int32")


class ToyModel(Transformer):
    """Writes only WORDS and END, so that all its sentences can be listed."""

    def __init__(self):
        super().__init__(Architecture(1, 1, 16, 16, 2), FIRST_TEXT + len(WORDS))

    def _narrowed(self, logits):
        return logits + np.where(np.isin(np.arange(self.vocabulary_size), [END, *WORDS]), 0, -1e9).astype("float32")

    def call(self, source, prefix):
        return self._narrowed(super().call(source, prefix))

    def step(self, *arguments):
        logits, cache = super().step(*arguments)
        return self._narrowed(logits), cache


@pytest.fixture(scope="module")
def model():
    keras.utils.set_random_seed(3)
    return ToyModel()


def search(model, sources, beam_size, n_best, limit, alpha=1.0):
    options = (np.broadcast_to(option, len(sources)).astype("int32") for option in (beam_size, n_best, limit))
    found = BeamSearch(model, sources, *options, alpha).run()
    return [
        [(tuple(np.trim_zeros(tokens, "b")), score) for tokens, score in zip(*row, strict=True) if score > ABSENT]
        for row in zip(found.tokens.numpy(), found.scores.numpy(), strict=True)
    ]


def loops(tokens):
    """Returns whether the tokens have a short phrase three times in a row and then start on it again."""
    return any(
        tokens[start : start + 2 * size + 1] == tokens[start + size : start + 3 * size + 1]
        for size in range(1, 5)
        for start in range(len(tokens) - 3 * size)
    )


def every_sentence(model, source, limit, alpha):
    scored = []
    for length in range(1, limit):
        sentences = np.array(
            [tokens for tokens in itertools.product(WORDS, repeat=length) if not loops(tokens)], "int32"
        )
        logits = model(np.tile(source, (len(sentences), 1)), np.insert(sentences, 0, START, axis=1))
        labels = np.insert(sentences, length, END, axis=1)[:, :, None]
        totals = np.take_along_axis(keras.ops.log_softmax(logits).numpy(), labels, axis=2).sum(axis=(1, 2))
        scored += zip(map(tuple, sentences), totals / ((5 + length + 1) / 6) ** alpha, strict=True)
    return sorted(scored, key=lambda entry: -entry[1])


def assert_same(actual, expected):
    assert [tokens for tokens, _ in actual] == [tokens for tokens, _ in expected]
    assert [score for _, score in actual] == pytest.approx([score for _, score in expected], abs=1e-4)


@pytest.mark.parametrize("alpha", [0.0, 1.0, 3.0])
def test_a_wide_beam_finds_what_exhaustive_search_finds(model, alpha):
    found = search(model, SOURCES, beam_size=120, n_best=8, limit=5, alpha=alpha)

    for source, hypotheses in zip(SOURCES, found, strict=True):
        assert_same(hypotheses[:8], every_sentence(model, source, 5, alpha)[:8])


def test_a_beam_of_one_is_greedy(model):
    for source, ((tokens, _),) in zip(SOURCES, search(model, SOURCES, beam_size=1, n_best=1, limit=6), strict=True):
        prefix = [START]
        while len(prefix) < 6:
            logits = model(source[None], np.array([prefix], "int32")).numpy()[0, -1]
            allowed = [word for word in WORDS if not loops([*prefix, word])] + [END] * (len(prefix) > 1)
            if (best := max(allowed, key=logits.__getitem__)) == END:
                break
            prefix.append(best)

        assert list(tokens) == prefix[1:]


def test_a_sentence_is_the_same_alone_and_beside_others_with_other_options(model):
    options = [(2, 2, 7), (5, 3, 3), (1, 1, 9)]

    together = search(model, SOURCES, *zip(*options, strict=True))

    for source, (beam_size, n_best, limit), hypotheses in zip(SOURCES, options, together, strict=True):
        (alone,) = search(model, np.trim_zeros(source)[None], beam_size, n_best, limit)
        assert_same(hypotheses[:n_best], alone[:n_best])
        assert all(0 < len(tokens) < limit for tokens, _ in hypotheses)


def endless(seed):
    """Returns an untrained model, which would rather repeat itself than end or place a span."""
    keras.utils.set_random_seed(seed)
    return Transformer(Architecture(1, 1, 16, 16, 2), FIRST_TEXT + len(WORDS))


def test_no_phrase_loops_but_digits_may_repeat():
    options = [np.full(len(SOURCES), value, "int32") for value in (2, 2, 14)]
    plain = BeamSearch(endless(0), SOURCES, *options, 1.0).run()
    lenient = BeamSearch(endless(0), SOURCES, *options, 1.0, digits=range(FIRST_TEXT + len(WORDS))).run()

    assert not any(loops(list(np.trim_zeros(tokens))) for tokens in plain.tokens.numpy().reshape(6, -1))
    assert any(loops(list(np.trim_zeros(tokens))) for tokens in lenient.tokens.numpy().reshape(6, -1))


@pytest.mark.parametrize("limit", [2, 9])
def test_every_span_is_placed_once_and_the_ordered_ones_in_order(limit):
    spans = list(range(FIRST_RESERVED, FIRST_RESERVED + 4))
    sources = np.array([[*spans, END], [WORDS[0], END, 0, 0, 0]], "int32")
    options = [np.full(2, value, "int32") for value in (12, 12, limit)]

    found = BeamSearch(endless(1), sources, *options, 1.0, ordered=np.isin(sources, spans[1:])).run()

    placed = [[[token for token in tokens if token in spans] for tokens in row] for row in found.tokens.numpy()]
    with_spans = [order for order, score in zip(placed[0], found.scores[0], strict=True) if score > ABSENT]
    assert len(with_spans) >= 4
    assert all(
        sorted(order) == spans and [span for span in order if span != spans[0]] == spans[1:] for order in with_spans
    )
    assert not any(placed[1])
