"""Sentences of different lengths are searched together, and each still gets the result that it gets alone."""

import ctranslate2
import numpy as np
import pytest

from model.tokens import END
from model.weights import OUTPUT_BIAS
from serving.engines.searching import PADDED_LENGTHS, Beam, Searcher, contrasts, padded_lengths
from serving.savedmodel.to_ctranslate2 import write_for_the_engine
from serving.settings import DecodingSettings
from serving.version import VersionFolder

SOURCES = dict(enumerate(np.random.default_rng(0).integers(400, 700, length).tolist() for length in range(2, 130, 3)))
BEAMS = dict.fromkeys(SOURCES, Beam(2))


class Watched:
    """A real translator that notes the longest source of each search."""

    def __init__(self, exported, folder, eagerness_to_end):
        model = VersionFolder(exported).model()
        bias = np.zeros(model.tokenizer.size, "float32")
        bias[END] = eagerness_to_end
        write_for_the_engine(model.trained(model.weights | {OUTPUT_BIAS: bias}, {}), DecodingSettings(), folder)
        self.translator, self.lengths = ctranslate2.Translator(str(folder), compute_type="int8"), []

    def translate_batch(self, sources, **options):
        self.lengths.append(max(map(len, sources)))
        return self.translator.translate_batch(sources, **options)


@pytest.mark.parametrize(
    ("eagerness_to_end", "lengths"),
    [(30, [*PADDED_LENGTHS, *range(113, 130, 3)]), (-30, list(range(2, 130, 3)))],
    ids=["a model that is soon done with a filler", "one that rambles on"],
)
def test_a_sentence_is_padded_alike_and_scored_alike_in_any_company(exported, tmp_path, eagerness_to_end, lengths):
    translator = Watched(exported, tmp_path, eagerness_to_end)
    searcher = Searcher(padded_lengths(translator, 0), 6)

    def searched(sources):
        translator.lengths.clear()
        return {row: (one.hypotheses, one.scores) for row, one in searcher.search(translator, sources, BEAMS).items()}

    together = searched(SOURCES)

    assert sorted(translator.lengths) == lengths
    for row, source in SOURCES.items():
        assert searched({row: source}) == {row: together[row]}
        assert translator.lengths == [min(length for length in lengths if length >= len(source))]


def test_sentences_of_one_length_are_shared_out_among_the_cores():
    searcher = Searcher(PADDED_LENGTHS, 6)

    def sizes(sources):
        return [len(rows) for _, rows in searcher.batches(sources, dict.fromkeys(sources, Beam(2)), cores=2)]

    assert sizes(short := dict.fromkeys(range(10), (400,))) == [5, 5]
    assert sizes(short | {10: [400] * 20}) == [1, 10]
    assert sizes(dict.fromkeys(range(70), (400,))) == [24, 23, 23]
    assert sizes({}) == []


def test_a_contrast_is_the_difference_of_two_scores(exported, tmp_path):
    translator, (ours, theirs, target) = Watched(exported, tmp_path, 0).translator, (SOURCES[row] for row in (1, 4, 2))

    def score(source):
        return np.array(translator.score_batch([list(map(str, source))], [list(map(str, target))])[0].log_probs)

    (alone,), together = (
        contrasts(translator, [(ours, theirs, target)]),
        contrasts(translator, [(SOURCES[9], ours, theirs), (ours, theirs, target)]),
    )

    assert alone.tolist() == together[1].tolist() == pytest.approx(score(ours) - score(theirs), abs=0.02)
    assert abs(alone).max() > 0.05
