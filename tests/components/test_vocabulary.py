import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sentencepiece import SentencePieceProcessor

from components.steps.tokenize.words import encode_by_word
from components.steps.vocabulary.learn import learn_vocabulary
from model.tokenizer import TokenizerSide
from model.tokens import FIRST_BYTE, FIRST_RESERVED, RESERVED_PIECES, UNKNOWN


@pytest.fixture(scope="module")
def pieces(generated):
    return SentencePieceProcessor(model_proto=learn_vocabulary([side for pair in generated for side in pair], 700))


@given(st.text(st.characters(categories=["Lu", "Ll", "Nd", "P", "Sc"]) | st.sampled_from("我𠀀，？Ａ😀"), min_size=1))
def test_no_character_is_lost_or_folded(pieces, text):
    ids = pieces.encode(text)

    assert UNKNOWN not in ids
    assert pieces.decode(ids) == unicodedata.normalize("NFC", text)


def test_decomposed_letters_and_odd_spaces_are_the_plain_ones(pieces):
    assert pieces.encode("cafe\u0301\u3000\t한".replace("한", "\u1112\u1161\u11ab")) == pieces.encode("café 한")


@given(st.lists(st.text("I love我▁  \u3000\te\u0301" + RESERVED_PIECES[0], max_size=12), max_size=3))
def test_encoding_word_by_word_gives_the_same_ids(pieces, texts):
    assert encode_by_word(texts, TokenizerSide(pieces.serialized_model_proto())).to_pylist() == list(
        map(pieces.encode, texts)
    )


def test_the_fixed_ids_are_where_the_model_expects_them(pieces):
    assert pieces.id_to_piece(list(range(FIRST_RESERVED, FIRST_BYTE + 1))) == [*RESERVED_PIECES, "<0x00>"]


@pytest.mark.parametrize("sentences", [["a", "b"], ["".join(map(chr, range(0x4E00, 0x5E00)))] * 2], ids=["few", "many"])
def test_the_size_is_a_ceiling_whatever_the_alphabet(sentences):
    assert SentencePieceProcessor(model_proto=learn_vocabulary(sentences, 400)).vocab_size() <= 400
