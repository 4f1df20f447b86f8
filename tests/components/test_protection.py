"""The training side of protected spans, and the glossary file."""

import pyarrow as pa
import pytest
import sentencepiece

from components.steps.plan.glossary import read_glossary
from components.steps.train.span_augmentation import SHARE, span_examples
from components.steps.vocabulary.learn import learn_vocabulary
from model.errors import InputError
from model.tokenizer import Tokenizer
from model.tokens import FIRST_BYTE
from serving.text.glossary import MAX_TERMS


def test_a_corpus_without_spans_gets_span_examples_that_put_them_in_the_place_of_words(generated):
    pairs = generated[:1_000]
    processor = sentencepiece.SentencePieceProcessor(
        model_proto=learn_vocabulary([s for p in generated for s in p], 700)
    )
    source, target = (processor.encode(list(side)) for side in zip(*pairs, strict=True))
    table = pa.table({"source": source, "target": target, "weight": [1.0] * 1_000, "new": [False] * 1_000})

    examples = span_examples(table, Tokenizer.joint(processor.serialized_model_proto()), seed=1).to_pylist()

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
