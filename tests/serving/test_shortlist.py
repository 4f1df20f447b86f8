"""The shortlist, from its learning to an export that also has two head partitions and protects every number."""

import re

import ctranslate2
import keras
import numpy as np
import pyarrow as pa
import pytest
import sentencepiece
import tensorflow as tf

from components.steps.export.shortlisting import learn_shortlist
from model.architecture import Architecture
from model.bundle import ModelBundle
from model.data.batching import TokenPairs
from model.tokenizer import Tokenizer
from model.tokens import END, FIRST_BYTE, FIRST_TEXT, START, UNKNOWN
from model.transformer import Transformer
from model.weights import weights_of
from serving.client import alternatives
from serving.engines.session import LoadedModel
from serving.savedmodel.export import export_model
from serving.savedmodel.fused_weights import Fusing
from serving.savedmodel.network import ServedNetwork
from serving.savedmodel.shortlist import Shortlist
from serving.savedmodel.shortlisted_network import ShortlistedNetwork
from serving.savedmodel.threads import NARROWEST_WORTH_TWO_CORES
from serving.savedmodel.to_ctranslate2 import convert
from serving.settings import DecodingSettings, Languages
from serving.version import Manifest

SHAPE = Architecture(1, 1, NARROWEST_WORTH_TWO_CORES, 16, 2)
TEXTS = ["我爱数学", "她昨天没有在学校喝咖啡。", "你"]


def pairs(count, seed, related=True):
    """Returns pairs in which piece p is translated as p + 4,000, or at random if they are not `related`."""
    source, other = np.random.default_rng(seed).integers(FIRST_TEXT, 4_000, (2, count, 6))
    target = (source if related else other) + 4_000
    return TokenPairs.from_arrow(pa.table({"source": source.tolist(), "target": target.tolist()}))


def test_a_piece_brings_itself_and_its_translation():
    shortlist = learn_shortlist(pairs(9_000, 0), pairs(100, 1), 8_000)

    lists = shortlist.by_source_piece
    assert len(shortlist.always) == FIRST_BYTE + 2_048
    assert all({piece, piece + 4_000} <= {*lists[piece], *shortlist.always} for piece in range(FIRST_TEXT, 500))


def test_there_is_none_unless_the_dev_pairs_show_that_it_is_enough():
    assert learn_shortlist(pairs(9_000, 0), pairs(100, 1, related=False), 8_000) is None
    assert learn_shortlist(pairs(9_000, 0), pairs(10, 1), 8_000) is None


@pytest.fixture(scope="module")
def pieces(vocabulary):
    return sentencepiece.SentencePieceProcessor(model_proto=vocabulary)


@pytest.fixture(scope="module")
def weights(pieces):
    keras.utils.set_random_seed(0)
    return weights_of(Transformer(SHAPE, pieces.vocab_size()))


@pytest.fixture(scope="module")
def shortlist(pieces):
    """Digits are common, so that only `protect_numbers` keeps them out."""
    size = pieces.vocab_size()
    common = np.array([FIRST_BYTE + digit for digit in b"0123456789"], "int32")
    return Shortlist(common, np.random.default_rng(0).integers(FIRST_TEXT, size, (size, 3), "int32"))


@pytest.fixture(scope="module")
def version(weights, vocabulary, shortlist, tmp_path_factory):
    manifest = Manifest("m", 1, Languages("zh", "en"), SHAPE, 16, 700, DecodingSettings(3, protect_numbers=True))
    return export_model(
        ModelBundle(manifest.shape, Tokenizer.joint(vocabulary), weights),
        manifest,
        tmp_path_factory.mktemp("shortlisted"),
        shortlist,
    )


@pytest.fixture(scope="module")
def model(version):
    return LoadedModel(version.path, warm_up=False)


def test_a_sentence_gets_the_whole_layers_logits_for_its_own_list_only(weights, shortlist):
    source, start = np.array([[400, 401, END], [402, END, 0]], "int32"), tf.fill((2, 1), START)
    whole, by_piece = (
        ServedNetwork(weights, SHAPE, 4, Fusing()),
        ServedNetwork(weights, SHAPE, 4, Fusing(2, shortlist.always)),
    )
    narrow = ShortlistedNetwork(by_piece, source, shortlist.always, shortlist.by_source_piece)

    expected, unnarrowed, found = (
        network.extend(start, 0, network.begin(source, 1))[0].numpy()[:, 0] for network in (whole, by_piece, narrow)
    )

    assert unnarrowed == pytest.approx(expected, abs=1e-4)
    for row, tokens in enumerate(source):
        kept = (found[row] > -1e8) & (narrow.pieces.numpy() != UNKNOWN)
        ids = narrow.pieces.numpy()[kept]
        assert {*ids, UNKNOWN} == {*shortlist.always, *shortlist.by_source_piece[tokens[tokens > 0]].flat}
        assert found[row, kept] == pytest.approx(expected[row, ids], abs=1e-4)


def test_a_sentence_is_the_same_alone_and_beside_other_lists(model, generated):
    texts = [source for source, _ in generated[:20]]

    together = list(alternatives(model, texts, 3, 1))

    for text, (found,) in zip(texts[::4], together[::4], strict=True):
        ((alone,),) = alternatives(model, [text], 3, 1)
        assert (found.translation, found.score) == (alone.translation, pytest.approx(alone.score, abs=1e-3))


def test_with_protect_numbers_every_number_is_kept_and_none_is_made_up(model):
    texts = ["我有3个苹果和12.5元。", "她7点喝咖啡", *TEXTS]

    for text, found in zip(texts, alternatives(model, texts, 8, 8), strict=True):
        numbers = [sorted(re.findall(r"\d+(?:\.\d+)?", sentence)) for sentence in (text, *dict(found))]
        assert numbers[1:] == numbers[:1] * (len(numbers) - 1)


def test_ctranslate2_gets_the_same_lists_from_the_folder(version, shortlist, pieces, tmp_path):
    convert(version, tmp_path)
    source = pieces.encode(TEXTS[1])

    (found,) = ctranslate2.Translator(str(tmp_path)).translate_batch(
        [pieces.id_to_piece(source)], beam_size=4, num_hypotheses=4, max_decoding_length=6, use_vmap=True
    )

    written = {pieces.piece_to_id(piece) for hypothesis in found.hypotheses for piece in hypothesis}
    assert written
    assert written <= {*shortlist.always, *shortlist.by_source_piece[[*source, END]].flat}
