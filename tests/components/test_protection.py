"""The training side of protected spans."""

import pyarrow as pa
import pytest
import sentencepiece

from components.steps.train.span_augmentation import SHARE, span_examples
from components.steps.vocabulary.learn import learn_vocabulary
from model.tokenizer import Tokenizer
from model.tokens import FIRST_BYTE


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
