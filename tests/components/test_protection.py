"""The training side of protected spans, and the glossary file."""

import pyarrow as pa
import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st

from components.corpus.masking import mask_pair, mask_sides
from components.steps.plan.glossary import read_glossary
from components.steps.train.span_augmentation import SHARE, with_span_examples
from components.steps.vocabulary.learn import learn_vocabulary
from model.errors import InputError
from model.tokenizer import Tokenizer
from model.tokens import FIRST_BYTE, RESERVED_PIECES
from serving.settings import DecodingSettings
from serving.text.glossary import MAX_TERMS


def test_only_spans_on_both_sides_are_masked_and_in_the_sources_order():
    first, second = RESERVED_PIECES[:2]

    assert mask_pair("%s见{a}和12345", "{a} sees %s, %s") == (f"{first}见{second}和12345", f"{second} sees {first}, %s")


def test_a_corpus_without_spans_gets_span_examples_that_put_them_in_the_place_of_words(generated):
    pairs = generated[:1_000]
    processor = sentencepiece.SentencePieceProcessor(
        model_proto=learn_vocabulary([s for p in generated for s in p], 700)
    )
    source, target = (processor.encode(list(side)) for side in zip(*pairs, strict=True))
    table = pa.table({"source": source, "target": target, "weight": [1.0] * 1_000, "new": [False] * 1_000})

    examples = (
        with_span_examples(table, Tokenizer.joint(processor.serialized_model_proto()), seed=1).slice(1_000).to_pylist()
    )

    assert sum(example["weight"] for example in examples) == pytest.approx(1_000 * SHARE / (1 - SHARE))
    replaced = 0
    for example, pair in zip(examples, pairs, strict=True):
        ours, theirs = ([token for token in example[side] if token < FIRST_BYTE] for side in ("source", "target"))
        assert ours == sorted(theirs) != []
        if "咖啡" in pair.chinese and "咖啡" not in processor.decode(example["source"]):
            replaced += "coffee" not in processor.decode(example["target"])
    assert replaced > 3


def test_a_glossary_reads_the_same_as_windows_saves_it(tmp_path):
    (tmp_path / "terms.tsv").write_text("\ufeffcat\tKatze \r\n\r\ncat\tKatze\r\n猫\tC++ (x)\r\n", newline="")

    assert read_glossary(str(tmp_path / "terms.tsv")) == {"cat": "Katze", "猫": "C++ (x)"}


def test_a_glossary_whose_every_field_is_quoted_loses_the_quotes(tmp_path):
    (tmp_path / "terms.tsv").write_text('"a"\t"b"\n"c"\t"d"')

    assert read_glossary(str(tmp_path / "terms.tsv")) == {"a": "b", "c": "d"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tb\na\tc", "terms.tsv:2: 'a' is already translated"),
        ("a\tb\nc\t", "terms.tsv:2: one side is empty"),
        ("a,b", "terms.tsv:1: found 1 tab-separated"),
        pytest.param("".join(f"t{n}\tx\n" for n in range(MAX_TERMS + 1)), "holds up to 10,000", id="too many"),
    ],
)
def test_a_faulty_glossary_is_explained(tmp_path, text, message):
    (tmp_path / "terms.tsv").write_text(text)

    with pytest.raises(InputError, match=message):
        read_glossary(str(tmp_path / "terms.tsv"))


_WORDS = st.sampled_from(
    ["a", " ", "ü", "%s", "%d", "1234", "<b>", "XJ-20", "www.a.de", "\uffff", "中", "\n", "%s " * 40]
)
_TEXTS = st.lists(_WORDS, max_size=8).map("".join)


@given(st.lists(st.tuples(_TEXTS, _TEXTS), min_size=1, max_size=6))
def test_masking_a_column_gives_what_masking_each_pair_does(pairs):
    pattern = DecodingSettings().span_pattern

    source, target = mask_sides(*(pa.array(side) for side in zip(*pairs, strict=True)), pattern)

    assert list(zip(source.to_pylist(), target.to_pylist(), strict=True)) == [mask_pair(*p, pattern) for p in pairs]
